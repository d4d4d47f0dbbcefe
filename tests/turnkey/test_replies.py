"""Replies that the stand-in never gives, from a scripted server."""

import asyncio
import json

import pytest
from starlette.requests import Request
from starlette.responses import Response

from adminui.clients.turnkey import Turnkey, require_completed, transport, writes
from adminui.clients.turnkey.models import Activity
from adminui.demo.standins.server import LoopbackServer
from adminui.reasons import turnkey as reasons
from agenthost.wire.stamp import Key

TIMES = dict.fromkeys(("createdAt", "updatedAt"), {"seconds": "1800000000", "nanos": "0"})  # noqa: RUF024
ACTIVITY = {"id": "a", "organizationId": "o", "type": "T", "status": "NEW", "fingerprint": "f", "result": None, **TIMES}


@pytest.fixture(scope="module")
def server():
    async def app(scope, receive, send):
        status, body = served.script.pop(0)
        if status is None:
            return await asyncio.sleep(0.1)
        text = body if isinstance(body, str) else json.dumps(body)
        text = text.replace("STAMP", Request(scope).headers["X-Stamp"])
        return await Response(text, status, {"Location": served.url})(scope, receive, send)

    with LoopbackServer(app) as served:
        yield served


@pytest.fixture
def answering(server):
    def client(*script, **options):
        server.script = list(script)
        return Turnkey(server.url, "o", Key.generate(), **{"retry_waits": (), **options})

    return client


def error(message, code=""):
    return {"code": 3, "message": message, "details": [{"turnkeyErrorCode": code}] if code else []}


@pytest.mark.parametrize(
    ("status", "body", "reason"),
    [
        (400, error("bad request body"), reasons.BAD_REQUEST),
        (400, error("reworded", "ORGANIZATION_MISMATCH"), reasons.ORGANIZATION_MISMATCH),
        (400, error("invalid request body: missing field `timestampMs`"), reasons.BAD_REQUEST),
        (400, error("invalid request body: duplicate field `userId`"), reasons.BAD_REQUEST),
        (401, error("malformed activity stamp"), reasons.STAMP_MISSING),
        (401, error("could not verify api key signature"), reasons.STAMP_INVALID),
        (403, error("authentication failed"), reasons.NOT_AUTHORIZED),
        (403, error("api operations disabled"), reasons.API_DISABLED),
        (403, "<h1>Forbidden</h1>", reasons.WRONG_SERVICE),
        (404, {"detail": "Not Found"}, reasons.WRONG_SERVICE),
        (429, "Too many requests. Please wait and try again in a few seconds", reasons.RATE_LIMITED),
        (429, error("organization is over its allotted quota", "RATE_LIMIT_EXCEEDED"), reasons.QUOTA_EXCEEDED),
        (500, error("internal server error"), reasons.UNAVAILABLE),
        (307, "", reasons.WRONG_SERVICE),
        (200, "<html>", reasons.WRONG_SERVICE),
        (200, {}, reasons.MALFORMED_REPLY),
        (
            200,
            {"users": [{"userId": "u", "userName": "n", "userTags": [], "apiKeys": [], **TIMES}]},
            reasons.MALFORMED_REPLY,
        ),
    ],
)
def test_each_reply_has_its_reason(answering, refusal, status, body, reason):
    assert refusal(answering((status, body)).users).reason is reason


def test_an_echoed_stamp_stays_out_of_the_refusal(answering, refusal):
    assert refusal(answering((400, error("bad STAMP\n"))).whoami).detail == "Turnkey said: bad [stamp] "


def test_a_silent_server_times_out(answering, refusal):
    assert refusal(answering((None, ""), timeout=0.03).whoami).reason is reasons.REPLY_LOST


def test_an_oversized_reply_is_refused(answering, refusal, monkeypatch):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 10)
    assert refusal(answering((200, {"users": []})).users).detail == "The reply is too large."


def test_a_write_stays_in_doubt_when_its_retry_is_refused(answering, refusal):
    client = answering((502, ""), (429, ""), retry_waits=(0,))
    assert refusal(client.submit, writes.create_user_tag("agent")).uncertain


def test_an_unknown_status_is_never_success(answering, refusal):
    activity = answering((200, {"activity": ACTIVITY})).activity("a")
    assert not activity.pending
    assert refusal(require_completed, activity).reason is reasons.ACTIVITY_UNKNOWN_STATUS


def test_a_vote_answered_with_another_activity_fetches_its_target(answering):
    client = answering((200, {"activity": {**ACTIVITY, "id": "vote"}}), (200, {"activity": ACTIVITY}))
    assert client.vote(Activity.model_validate(ACTIVITY), approve=True).id == "a"


def test_a_200_without_the_object_reads_as_none(answering):
    assert answering((200, {"user": None})).user("u") is None


def test_paging_that_does_not_advance_stops(answering, refusal):
    client = answering(*[(200, {"activities": [ACTIVITY]})] * 2)
    assert refusal(list, client.activities(page_size=1)).reason is reasons.MALFORMED_REPLY
