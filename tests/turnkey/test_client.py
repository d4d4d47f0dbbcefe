"""The client against the stand-in: resends, retries, paging and reasons."""

import json
from dataclasses import replace
from uuid import uuid4

import pytest

from adminui.clients.turnkey import Turnkey, require_completed, writes
from adminui.clients.turnkey.models import Effect
from adminui.reasons import turnkey as reasons
from agenthost.wire.stamp import Key, fingerprint


def test_a_lost_reply_is_resent_and_makes_one_activity(turnkey):
    turnkey.switches.lose_replies = 2
    assert turnkey.root.submit(writes.create_user_tag("agent")).completed
    assert turnkey.requests == {"create_user_tag": 3}
    assert len(list(turnkey.root.activities())) == 1


def test_stored_bytes_find_their_activity_after_every_reply_was_lost(turnkey, refusal):
    body = turnkey.root.body(writes.create_user_tag("agent"))
    assert turnkey.root.activity_of(body) is None
    turnkey.switches.lose_replies = 3
    lost = refusal(turnkey.root.send, body)
    assert (lost.reason, lost.transient, lost.uncertain, lost.__context__) == (reasons.REPLY_LOST, True, True, None)
    turnkey.switches.clock_offset = 7200
    found = turnkey.root.activity_of(body)
    assert found.fingerprint == fingerprint(body)
    assert found.output["userTagId"] == turnkey.root.tags()[0].tag_id


def test_every_try_is_paced_and_retries_are_bounded(turnkey, refusal):
    paced = []
    client = turnkey.client(turnkey.root_key, pace=lambda: paced.append(turnkey.requests.total()))
    turnkey.switches.rate_limit_next = 5
    limited = refusal(client.whoami)
    assert (limited.reason, limited.transient, limited.uncertain) == (reasons.RATE_LIMITED, True, False)
    assert client.whoami().username == "root"
    assert paced == [0, 1, 2, 3, 4, 5]


def test_a_429_that_waiting_cannot_help_is_not_retried(turnkey, refusal):
    keys = [writes.NewKey(f"key-{number}", Key.generate().public_key) for number in range(10)]
    full = refusal(turnkey.root.submit, writes.create_api_keys(turnkey.root.whoami().user_id, *keys))
    assert (full.reason, full.transient, turnkey.requests["create_api_keys"]) == (reasons.KEY_LIMIT, False, 1)


def test_an_outage_and_a_closed_port_are_transient(turnkey, refusal):
    turnkey.switches.outage = True
    assert refusal(turnkey.root.whoami).reason is reasons.UNAVAILABLE
    turnkey.stop()
    down = refusal(turnkey.client(turnkey.root_key).whoami)
    assert (down.reason, down.transient, down.uncertain) == (reasons.UNREACHABLE, True, False)


def test_a_pending_activity_is_returned_without_polling(turnkey, refusal):
    turnkey.switches.pending_first_reply = True
    activity = turnkey.root.submit(writes.create_user_tag("agent"))
    assert (activity.pending, activity.output, turnkey.requests.total()) == (True, {}, 1)
    assert refusal(require_completed, activity).reason is reasons.ACTIVITY_PENDING
    assert turnkey.root.activity(activity.id).completed


def test_activities_page_newest_first_and_only_as_far_as_they_are_read(turnkey):
    for number in range(5):
        turnkey.add_tag(str(number))
    assert [each.parameters["userTagName"] for each in turnkey.root.activities(page_size=2)] == list("43210")
    assert turnkey.requests["list_activities"] == 3
    next(turnkey.root.activities(page_size=2))
    assert turnkey.requests["list_activities"] == 4
    assert not list(turnkey.root.activities(types=["ACTIVITY_TYPE_DELETE_USERS"]))


def test_a_missing_object_reads_as_none(turnkey):
    assert turnkey.root.user(str(uuid4())) is None


def test_each_mistake_in_connecting_has_its_own_reason(turnkey, refusal):
    ours, stranger, organization = turnkey.root_key, Key.generate(), turnkey.organization_id
    for url, organization_id, key, reason in [
        (turnkey.url, organization, stranger, reasons.KEY_UNKNOWN),
        (turnkey.url, "acme", ours, reasons.ORGANIZATION_MALFORMED),
        (turnkey.url, str(uuid4()), ours, reasons.ORGANIZATION_MISMATCH),
        (turnkey.url, str(uuid4()), stranger, reasons.ORGANIZATION_UNKNOWN),
        (turnkey.url + "/public/v1", organization, ours, reasons.WRONG_SERVICE),
        (turnkey.url.removeprefix("http://"), organization, ours, reasons.BAD_URL),
        ("http://127.0.0.1:port", organization, ours, reasons.BAD_URL),
    ]:
        with Turnkey(url, organization_id, key) as client:
            assert refusal(client.whoami).reason is reason


def test_each_refused_write_has_its_own_reason_and_changes_nothing(turnkey, refusal):
    root = turnkey.root.users()[0]
    turnkey.add_tag("agent")
    turnkey.add_policy("taken", Effect.DENY, "false")
    key, policy = writes.NewKey("key", Key.generate().public_key), writes.NewPolicy("new", Effect.ALLOW)
    for write, reason in [
        (writes.create_user_tag("agent"), reasons.DUPLICATE_NAME),
        (writes.create_user_tag(""), reasons.BAD_REQUEST),
        (writes.create_policies(policy, replace(policy, name="taken")), reasons.DUPLICATE_NAME),
        (writes.create_policy(replace(policy, consensus="approvers.any(u, u.name == 'x')")), reasons.BAD_POLICY),
        (writes.create_policy(replace(policy, condition="approvers.count() > 1")), reasons.BAD_POLICY),
        (writes.create_policy(replace(policy, condition='activity.kind == "X"')), reasons.BAD_POLICY),
        (writes.create_policy(replace(policy, time="CronSpan('*/5 * * * *', '1h', 'UTC')")), reasons.BAD_POLICY),
        (writes.create_users(writes.NewUser("a", [key]), writes.NewUser("b", [key])), reasons.DUPLICATE_KEY),
        (writes.create_users(writes.NewUser("a", [replace(key, expiration_seconds=60)])), reasons.LAST_CREDENTIAL),
        (writes.create_users(writes.NewUser("a", [key], ["agent"])), reasons.NOT_FOUND),
        (writes.create_api_keys(root.user_id, replace(key, expiration_seconds=0)), reasons.BAD_EXPIRATION),
        (writes.delete_api_keys(root.user_id, root.api_keys[0].api_key_id), reasons.LAST_CREDENTIAL),
        (writes.delete_users(root.user_id), reasons.BAD_REQUEST),
        (writes.approve_activity("sha256:00"), reasons.NOT_FOUND),
    ]:
        refused = refusal(turnkey.root.submit, write)
        assert (refused.reason, refused.transient, refused.uncertain) == (reason, False, False), write
    assert (turnkey.root.users(), len(turnkey.root.policies()), len(turnkey.root.tags())) == ([root], 1, 1)


@pytest.mark.parametrize(("offset", "fresh"), [(3500, True), (3700, False), (-290, True), (-310, False)])
def test_a_new_activity_must_be_fresh(turnkey, offset, fresh):
    turnkey.switches.clock_offset = offset
    body = turnkey.root.body(writes.create_user_tag("agent"))
    reply = turnkey.root.relay(writes.path_of(json.loads(body)["type"]), body, turnkey.root_key.stamp(body))
    assert reply.reason is (None if fresh else reasons.STALE_REQUEST)


def test_a_key_stops_working_when_it_expires(turnkey, refusal):
    key = Key.generate()
    root = turnkey.root.whoami().user_id
    turnkey.add_api_key(root, key.public_key, "brief", 60)
    registered = turnkey.root.api_keys(root)[-1]
    assert (registered.expires_at - registered.created_at).total_seconds() == 60
    assert turnkey.client(key).whoami().username == "root"
    turnkey.switches.clock_offset = 61
    assert refusal(turnkey.client(key).whoami).reason is reasons.KEY_EXPIRED
