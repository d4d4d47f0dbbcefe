from pathlib import Path
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from adminui.clients.http import session
from adminui.runs import credentials, release
from adminui.runs.work import previews
from tests.waiting import until
from tests.work.support import finish, reaches


def processes_with(marker):
    def has_it(path):
        try:
            return marker.encode() in path.read_bytes()
        except OSError:
            return False

    return [path for path in Path("/proc").glob("[0-9]*/cmdline") if has_it(path)]


@pytest.mark.slow
def test_a_preview_is_started_probed_and_stopped_from_the_run_page(start, browse):
    run, marker = start(), uuid4().hex
    finish(run)
    page = browse("operator")
    page.goto(f"/runs/{run.pk}/")
    card = page.locator("#preview")
    card.get_by_label("Command").fill(f"python3 -X {marker} -m http.server 8000")
    card.get_by_label("Path to probe").fill("README.md")
    card.get_by_role("button", name="Start preview").click()
    expect(card).to_contain_text("HTTP 200")
    expect(card).to_contain_text("8000, inside its sandbox")
    assert processes_with(marker)
    Path(reaches(run, "ready").working_directory, "README.md").unlink()
    card.get_by_role("button", name="Probe").click()
    expect(card).to_contain_text("HTTP 404")
    card.get_by_role("button", name="Stop").click()
    expect(card.locator("[data-state=stopped]")).to_be_visible()
    until(lambda: not processes_with(marker))


def test_a_preview_that_exits_shows_why_and_one_that_lasts_ends_with_its_run(start, api):
    run, client, marker = start(repository=""), api("operator"), uuid4().hex
    finish(run)
    path = f"/api/v1/runs/{run.pk}/preview"
    assert client.post(path, {"command": "echo no such script; exit 1"}).status_code == 202
    until(lambda: previews.of(run).state == "failed")
    assert (client.get(path).json()["log"], api("support").get(path).json()["log"]) == ("no such script\n", None)

    client.post(path, {"command": f"setsid python3 -X {marker} -m http.server 0"})
    until(lambda: previews.of(run).state == "running")
    assert client.post(path, {"command": "true"}).json()["reason"]["code"] == "preview_running"
    release.end(run)
    reaches(run, "released")
    until(lambda: not processes_with(marker))
    assert previews.of(run).state == "stopped"


def test_the_preview_credential_opens_the_preview_routes_and_nothing_else(start, origin):
    run = start(repository="")
    finish(run)
    pod = reaches(run, "ready").endpoint

    def status(token, url):
        with session() as http:
            return http.post(url, json={}, headers={"Authorization": f"Bearer {token.get_secret_value()}"}).status_code

    preview, turn = credentials.preview_credential(run.pk), credentials.turn_token(run.pk)
    others = [
        "/a2a/agent/message:stream",
        "/tool-approvals",
        "/tool-denials",
        "/workspace/push",
        "/configure/mcp-token",
    ]
    urls = [*(pod + path for path in others), f"{origin}/api/runs/{run.pk}/model-provider/validate"]
    assert {(status(preview, url), status(turn, url)) for url in urls} == {(401, 400)}
    assert (status(preview, f"{pod}/preview-runner/processes"), status(turn, f"{pod}/preview-runner/processes")) == (
        400,
        401,
    )
