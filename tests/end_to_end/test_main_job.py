"""The main job on the running demo: real Celery workers, a real agent process and a real pod."""

import re

import requests
from playwright.sync_api import expect

from tests.fixtures.browser import confirm
from tests.fixtures.process import DEMO_PASSWORD
from tests.runs.checks import is_running
from tests.waiting import until


def test_in_the_browser_an_agent_is_provisioned_and_its_run_streamed_and_released(demo, sign_in, agent_command):
    host = agent_command("enroll", demo.url)
    page = sign_in(demo.url, "operator", DEMO_PASSWORD)
    state = page.locator("h1 .state")

    page.get_by_role("link", name="Provision an agent").click()
    page.get_by_label("Name").fill("from-the-browser")
    page.get_by_label("Public key").fill(host.key())
    page.get_by_role("button", name="Provision", exact=True).dblclick()
    expect(state).to_have_text("Accepted")
    expect(page.locator("#checks .state")).to_have_text(["Passed", "Proven", "Passed"])
    assert host.wait() == 0

    page.get_by_role("link", name="Launch a run").click()
    page.get_by_label("Provider").select_option("demo")
    page.get_by_label("Prompt", exact=True).fill("Tell me something.")
    page.get_by_role("button", name="Launch", exact=True).dblclick()
    page.wait_for_url(re.compile(r"/runs/[0-9a-f-]{36}/"))
    page.evaluate("""() => {
        window.lengths = new Set();
        const note = () => lengths.add(document.querySelector(".answer")?.textContent.length);
        new MutationObserver(note).observe(document.body, {subtree: true, childList: true, characterData: true});
    }""")
    expect(state).to_have_text("Ready")
    expect(page.locator(".answer")).to_contain_text("Tell me something.")
    assert page.evaluate("[...lengths].filter(Boolean).length") > 1  # it grew while we watched
    run_url, pod = page.url, re.search(r"pod-\w+", page.locator("#details").inner_text())[0]

    page.goto("/pods/")
    row = page.get_by_role("row").filter(has_text=pod)
    expect(row).to_contain_text("Claimed")
    pid = int(re.search(r"process (\d+)", row.inner_text())[1])
    assert is_running(pid)
    page.goto(run_url)
    confirm(page, "Release")
    expect(state).to_have_text("Released")
    assert not is_running(pid)

    page.goto("/runs/?agent=from-the-browser")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.goto("/audit/?agent=from-the-browser")
    for event in ("Agent accepted", "Launch requested", "Credential sent", "Turn ended", "Run released"):
        expect(page.locator("tbody")).to_contain_text(event)


def test_the_same_job_through_the_api(demo, agent_command):
    host, http, api = agent_command("enroll", demo.url), demo.api("operator"), f"{demo.url}/api/v1"

    def reaches(url, state):
        return until(lambda: (reply := http.get(url).json())["state"] == state and reply, timeout=30)

    agent = http.post(f"{api}/agents", json={"name": "from-the-api", "public_key": host.key()}).json()
    assert reaches(f"{api}/agents/{agent['id']}", "accepted")["reason"] is None
    assert host.wait() == 0

    body = {"agent": "from-the-api", "provider": "demo", "prompt": "Tell me more."}
    [run_id] = {http.post(f"{api}/runs", json=body, headers={"Idempotency-Key": "1"}).json()["id"] for _ in range(2)}
    assert "Tell me more." in reaches(f"{api}/runs/{run_id}", "ready")["answer"]
    [pid] = until(lambda: [pod["pid"] for pod in http.get(f"{api}/pods").json() if pod["run_id"] == run_id])
    http.post(f"{api}/runs/{run_id}/release")
    reaches(f"{api}/runs/{run_id}", "released")
    assert not is_running(pid)
    assert demo.run("audit", "verify").returncode == 0


def test_the_demo_starts_with_real_history_and_every_part_healthy(demo):
    http, api = demo.api("auditor"), f"{demo.url}/api/v1"
    agents = {agent["name"]: agent for agent in http.get(f"{api}/agents").json()["items"]}
    assert (agents["release-notes"]["state"], agents["unfenced"]["state"]) == ("accepted", "refused")
    assert {"released", "refused", "failed"} <= {run["state"] for run in http.get(f"{api}/runs").json()["items"]}
    until(lambda: {part["state"] for part in http.get(f"{api}/health").json()["parts"]} == {"healthy"}, timeout=30)
    assert requests.get(f"{demo.url}/healthz", timeout=5).status_code == 200


def test_a_newcomer_needs_no_second_terminal(demo, sign_in):
    page = sign_in(demo.url, "operator", DEMO_PASSWORD)
    page.goto("/agents/new/")
    page.get_by_role("button", name="Start a local agent host").click()
    expect(page.get_by_label("Public key")).to_have_value(re.compile("^0[23]"))
    page.get_by_label("Name").fill("newcomer")
    page.get_by_role("button", name="Provision", exact=True).click()
    expect(page.locator("h1 .state")).to_have_text("Accepted")
    expect(page.get_by_text("are stand-ins on this machine")).to_be_visible()
