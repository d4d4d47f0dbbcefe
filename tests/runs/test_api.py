import pytest

from adminui.runs import credentials, release, turns
from adminui.runs.models import Run


@pytest.fixture
def body(agent):
    return {"agent": agent.name, "provider": "demo", "prompt": "A private question."}


def test_a_run_is_launched_continued_and_released_through_the_api(api, body, worker):
    operator = api("operator")
    created = operator.post("/api/v1/runs", {**body, "agent": f" {body['agent'].upper()} "})
    assert (created.status_code, created.json()["state"], created.json()["reason"]) == (201, "launching", None)
    url = f"/api/v1/runs/{created.json()['id']}"
    worker.drain()
    operator.post(f"{url}/turns", {"prompt": "Another."})
    worker.drain()
    run = operator.get(url).json()
    assert (run["state"], run["launched_by"], len(run["turns"])) == ("ready", "operator", 2)
    assert "Another." in run["answer"]
    operator.post(f"{url}/release")
    worker.drain()
    assert [item["state"] for item in operator.get("/api/v1/runs").json()["items"]] == ["released"]
    assert operator.post(f"{url}/turns", {"prompt": "Late."}).json()["reason"]["code"] == "run_ended"


def test_an_idempotency_key_makes_one_run_and_is_refused_for_another_request(api, body):
    operator, key = api("operator"), {"Idempotency-Key": "abc"}
    ids = {operator.post("/api/v1/runs", body, headers=key).json()["id"] for _ in range(2)}
    assert ids == {str(Run.objects.get().pk)}
    reused = operator.post("/api/v1/runs", {**body, "prompt": "Other."}, headers=key)
    assert (reused.status_code, reused.json()["reason"]["code"]) == (422, "idempotency_key_reused")


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"agent": "nobody"}, "agent_unknown"),
        ({"provider": "nothing"}, "provider_unknown"),
        ({"prompt": " \n"}, "invalid_input"),
        ({"prompt": "x" * 100_001}, "invalid_input"),
        ({"agent": "a\x00"}, "invalid_input"),
        ({"purpose": "Mischief"}, "invalid_input"),
    ],
)
def test_bad_input_is_refused_with_a_reason_and_makes_no_run(api, body, change, code):
    reply = api("operator").post("/api/v1/runs", body | change)
    assert (reply.json()["reason"]["code"], Run.objects.count()) == (code, 0)


def test_support_sees_states_but_no_prompt_or_answer_anywhere(api, signed_in, launch):
    run = launch("A private question.")
    pages, routes = signed_in("support"), api("support")
    assert routes.get(f"/api/v1/runs/{run.pk}").json()["state"] == "ready"
    seen = [routes.get(url).text for url in ("/api/v1/runs", f"/api/v1/runs/{run.pk}")]
    urls = ["/", "/runs/", "/runs/?format=csv", f"/runs/{run.pk}/", f"/agents/{run.agent_id}/", "/audit/?format=jsonl"]
    seen += [pages.get(url).getvalue().decode() for url in urls]
    assert [text for text in seen if "private question" in text] == []
    assert "private question" in signed_in("auditor").get(f"/runs/{run.pk}/").text


def test_locking_an_agent_ends_its_runs_and_refuses_new_ones(api, launch, agent, worker, body):
    run = launch()
    api("support").post(f"/api/v1/agents/{agent.pk}/lock")
    worker.drain()
    run.refresh_from_db()
    assert (run.state, run.reason_code) == ("released", "agent_locked")
    refused = api("operator").post("/api/v1/runs", body).json()
    assert (refused["state"], refused["reason"]["code"]) == ("refused", "agent_locked")


def test_the_callback_lets_a_pod_go_on_only_for_its_own_run_provider_and_turn(launch, client):
    run, other = launch(), launch()

    def ask(token, key=run.snapshots["model"]):
        url = f"/api/runs/{run.pk}/model-provider/validate"
        headers = {"Authorization": f"Bearer {token.get_secret_value()}"}
        return client.post(url, {"expected_provider_key": key}, "application/json", headers=headers).status_code

    token = credentials.turn_token(run.pk)
    assert ask(token) == 409  # no turn is under way
    turns.follow_up(run, prompt="Go.")
    assert ask(token) == 204
    assert ask(token, other.snapshots["model"]) == 409
    assert ask(credentials.turn_token(other.pk)) == ask(credentials.preview_credential(run.pk)) == 401
    release.end(run)
    assert ask(token) == 401
