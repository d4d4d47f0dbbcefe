"""Each provider format, from a pod to the stand-in."""

import json
import subprocess
import sys

import pytest

from adminui.clients.http import session
from adminui.clients.turnstream import Delta, Usage
from adminui.reasons import pod as reasons
from agenthost.models import check_provider
from agenthost.wire.failures import Failure
from tests.pod.support import refusal, spoken

VERSION = {"type": "azure", "azure_api_version": "2025-04-01-preview"}
FORMATS = {
    "/v1/chat/completions": {},
    "/v1/responses": {"wire_api": None},
    "/v1/messages": {"type": "anthropic"},
    "/openai/deployments/stand-in/chat/completions": VERSION,
    "/openai/responses": VERSION | {"wire_api": "responses"},
    "/openai/v1/chat/completions": {"type": "azure"},
    "/openai/v1/responses": {"type": "azure", "wire_api": "responses"},
}
each_api = pytest.mark.parametrize("path", list(FORMATS)[:3])


@pytest.mark.parametrize("path", FORMATS)
def test_a_conversation_streams_continues_and_starts_again(host, model, path):
    host.configure(byok_provider_configuration=model.provider(**FORMATS[path], headers={"X-Gateway": "marker"}))
    events = host.ask("First 完了", system_prompt_context="Be brief.")
    assert spoken(events) == events[-1].answer
    assert "> First 完了" in events[-1].answer
    [usage] = [event for event in events if isinstance(event, Usage)]
    assert (usage.input_tokens, usage.output_tokens) == (4, sum(isinstance(event, Delta) for event in events))

    host.ask("Second", is_revision=True, system_prompt_context="Be brief.")
    earlier = [("system", "Be brief."), ("user", "First 完了"), ("assistant", events[-1].answer)]
    assert model.requests[-1].messages == [*earlier, ("user", "Second")]
    host.ask("Third")
    assert model.requests[-1].messages == [("user", "Third")]
    assert {(seen.path, seen.headers["x-gateway"]) for seen in model.requests} == {(path, "marker")}


@each_api
def test_each_provider_failure_has_its_own_reason_and_is_not_retried(host, model, path):
    host.configure(byok_provider_configuration=model.provider(**FORMATS[path]))
    model.script("cut", "rate-limit", "overloaded")
    expected = [reasons.MODEL_STREAM_CUT, reasons.MODEL_RATE_LIMITED, reasons.MODEL_UNAVAILABLE]
    assert [refusal(host.ask).reason for _ in expected] == expected
    assert len(model.requests) == 3
    model.key = "rotated"
    assert refusal(host.ask).reason is reasons.MODEL_KEY_REJECTED


@each_api
def test_the_provider_check_tells_what_is_wrong(model, callback, dead_url, path):
    def failure(timeout=20, **changes):
        return check_provider(model.provider(**FORMATS[path] | changes), timeout=timeout).failure

    assert failure() is None
    assert failure(api_key="wrong") is Failure.KEY_REJECTED
    assert failure(model="absent") is failure(base_url=f"{model.origin}/wrong") is Failure.NOT_FOUND
    assert failure(base_url=dead_url) is Failure.UNREACHABLE
    callback.status, callback.headers = 200, {"Content-Type": "text/html"}
    assert failure(base_url=callback.url) is Failure.BAD_REPLY
    model.script("hold")
    assert failure(timeout=0.05) is Failure.UNREACHABLE


@each_api
def test_a_key_follows_no_redirect(model, callback, path):
    callback.status, callback.headers = 307, {"Location": model.origin + path}
    assert check_provider(model.provider(**FORMATS[path], base_url=callback.url)).failure is Failure.NOT_FOUND
    assert (len(callback.calls), len(model.requests)) == (1, 0)


@pytest.mark.parametrize("path", FORMATS)
def test_nothing_from_the_environment_is_sent_to_a_provider(model, monkeypatch, path):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_AUTH_TOKEN", "AZURE_OPENAI_AD_TOKEN"):
        monkeypatch.setenv(name, "ambient")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Secret: ambient\nAuthorization: Bearer ambient")
    assert check_provider(model.provider(**FORMATS[path])).failure is None
    assert "ambient" not in str(model.requests[-1].headers)


def test_the_stand_in_can_leak_its_key_in_pieces(host, model):
    host.configure()
    events = host.ask("[Stand-in: echo-key]")
    assert model.key in spoken(events)
    assert not any(model.key in spoken([event]) for event in events)


@pytest.mark.parametrize(
    ("path", "body", "usage"),
    [
        ("/chat/completions", {"messages": [{"role": "user", "content": "Hi"}]}, "prompt_tokens"),
        ("/responses", {"input": "Hi"}, "input_tokens"),
        ("/messages", {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 9}, "input_tokens"),
    ],
)
def test_the_stand_in_checks_requests_and_answers_plain_json(model, path, body, usage):
    def post(fields, key=model.key):
        headers = {"Authorization": f"Bearer {key}", "anthropic-version": "2023-06-01"}
        return session().post(model.url + path, json={"model": model.name, **fields}, headers=headers)

    assert "scripted answer from the stand-in" in post(body).text
    assert post(body).json()["usage"][usage] == 1
    assert post(body, key="wrong").status_code == 401
    assert post(dict(list(body.items())[:-1])).status_code == 400


def test_the_stand_in_command_prints_how_to_reach_it(model, tmp_path):
    command = [sys.executable, "-m", "adminui", "standin", "model", "--pace", "0"]
    with subprocess.Popen(command, env={"WARMGATE_HOME": str(tmp_path)}, stdout=subprocess.PIPE) as run:
        try:
            told = json.loads(run.stdout.readline())
            provider = model.provider(base_url=told["url"], model=told["model"], api_key=told["key"])
            assert check_provider(provider).failure is None
        finally:
            run.terminate()
