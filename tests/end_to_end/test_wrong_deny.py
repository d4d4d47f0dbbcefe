from uuid import uuid4

from tests.waiting import until


def test_with_a_deny_that_names_the_wrong_tag_the_agent_is_not_accepted_and_cannot_launch(
    organization, turnkey, origin, api, agent_command, worker, provider
):
    turnkey.add_fence(str(uuid4()))
    worker.start()
    host, operator = agent_command("enroll", origin), api("operator")
    url = f"/api/v1/agents/{operator.post('/api/v1/agents', {'name': 'loose', 'public_key': host.key()}).json()['id']}"
    agent = until(lambda: (agent := operator.get(url).json())["state"] != "provisioning" and agent)
    assert (agent["state"], host.wait() != 0) == ("refused", True)
    assert "DENY" in agent["reason"]["message"]

    run = operator.post("/api/v1/runs", {"agent": "loose", "provider": provider.name, "prompt": "Let me in."}).json()
    assert (run["state"], run["reason"]["code"], run["receipts"]) == ("refused", "agent_not_accepted", [])
