"""A credential opens one door, for one run, and goes nowhere else."""

from itertools import product

from adminui.accounts import tokens as api_tokens
from adminui.clients.http import session
from adminui.runs import credentials
from tests.fixtures.people import person
from tests.leaks import errands


def test_each_of_a_runs_tokens_opens_only_its_own_doors_and_none_after_release(world):
    runs = [world.launch(purpose="OperatorAssistant") for _ in range(2)]
    tokens = {"a person's": api_tokens.create(person("admin")).get_secret_value()}
    for number, run in enumerate(runs):
        handed = [secret.get_secret_value() for secret in credentials.handed(run.pk)]
        tokens[f"turn {number}"] = credentials.turn_token(run.pk).get_secret_value()
        tokens[f"preview {number}"] = credentials.preview_credential(run.pk).get_secret_value()
        tokens[f"broker {number}"] = next(value for value in handed if value.startswith("wgb_"))
    run, origin = runs[0], world.fixture("origin")
    doors = {
        "callback": ("POST", f"{origin}/api/runs/{run.pk}/model-provider/validate"),
        "tool policy": ("GET", f"{origin}/api/runs/{run.pk}/tool-approval-policies/x"),
        "MCP": ("POST", f"{origin}/mcp"),
        "API": ("GET", f"{origin}/api/v1/runs"),
        "metrics": ("GET", f"{origin}/metrics"),
    }
    in_pod = {
        "turns": ("POST", f"{run.endpoint}/a2a/agent/message:stream"),
        "renewal": ("POST", f"{run.endpoint}/configure/mcp-token"),
        "previews": ("GET", f"{run.endpoint}/preview-runner/none"),
        "configure": ("POST", f"{run.endpoint}/configure"),
    }

    def opened(doors):
        http = session()
        return {
            f"{token}: {door}"
            for token, door in product(tokens, doors)
            if http.request(*doors[door], headers={"Authorization": f"Bearer {tokens[token]}"}).status_code != 401
        }

    others = {"a person's: API", "a person's: metrics", "broker 1: MCP"}
    own = {f"turn 0: {door}" for door in ("callback", "tool policy", "turns", "renewal")}
    assert opened(doors | in_pod) == others | own | {"preview 0: previews", "broker 0: MCP"}
    world.release(run)
    assert opened(doors) == others


def test_netrc_and_proxy_variables_neither_replace_nor_receive_a_credential(world, monkeypatch, tmp_path):
    (netrc := tmp_path / ".netrc").write_text("default login someone password from-netrc\n")
    monkeypatch.setenv("NETRC", str(netrc))
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        for spelling in (name, name.upper()):
            monkeypatch.setenv(spelling, "" if name == "no_proxy" else world.bystander.url)
    for errand in (errands.try_provider, errands.report, errands.read_back):
        errand(world)
    run = world.launch(repository="acme/website")
    assert (run.state, run.turns.get().state, world.bystander.requests) == ("ready", "completed", [])
    sent = [headers for remote in world.remotes.values() for headers, _ in remote.received]
    assert [headers for headers in sent if "c29tZW9uZT" in headers.get("Authorization", "")] == []


def test_a_pod_that_redirects_is_not_followed(world, upstream, monkeypatch):
    pod = upstream.pods[0]

    def redirect(handler):
        handler.send_response(307)
        handler.send_header("Location", world.bystander.url)
        handler.end_headers()

    for step in ("configure", "turn"):
        upstream.claims.clear()
        with monkeypatch.context() as patch:
            patch.setattr(pod._server.RequestHandlerClass, step, redirect)
            assert (world.launch().reason_code, world.bystander.requests) == ("pod_bad_reply", [])
