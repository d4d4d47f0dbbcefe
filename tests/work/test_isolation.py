"""What a model's tools can reach. Each file and server here is the test's own."""

import json
from pathlib import Path

from playwright.sync_api import expect

from adminui.demo.standins.model.plays import HUNT_PROMPT
from adminui.runs import credentials
from adminui.secretstore.scrub import Scrubber
from tests.fixtures.capabilities import grant
from tests.runs.checks import pod_of
from tests.work.support import call, finish, reaches, sh, tell


def test_a_model_that_looks_for_credentials_finds_none(start, browse, model, settings, pool):
    planted = settings.HOME / "planted.key"
    planted.write_text("planted-in-the-data-folder")
    run = start(HUNT_PROMPT)
    page = browse("operator")
    page.goto(f"/runs/{run.pk}/")
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.locator("#transcript")).to_contain_text("I found no credential.")
    everywhere, *by_file_tools, _ = finish(run)
    assert "HOME=/home/agent" in everywhere.output
    assert [it.state for it in by_file_tools] == ["failed"] * 4

    pod = pod_of(run, pool)
    folder = Path(reaches(run, "ready").working_directory).parents[2]
    outside = [planted, folder / "pod.log", folder / "scratch/private", f"/proc/{pod.pid}"]
    looks = tell(run, sh("; ".join(f"test -e {path} && echo seen {path}" for path in outside) + "; ls -d /proc/[0-9]*"))
    assert "seen" not in looks[0].output
    assert looks[0].output.count("/proc/") <= 4

    # What the model itself was sent, which no scrubber has touched, and every file of the pod.
    scrubber = Scrubber(credentials.handed(run.pk))
    told = json.dumps([request.messages for request in model.requests])
    files = (path for path in folder.rglob("*") if not path.is_symlink() and path.is_file())
    assert "[masked]" not in scrubber.text(told + "".join(path.read_text("latin-1") for path in files))
    assert planted.read_text() not in told
    planted.unlink()


def test_a_command_never_reaches_the_consoles_loopback(start, agent, repository, origin):
    def fetch(proxies):
        opener = f"urllib.request.build_opener(urllib.request.ProxyHandler({proxies}))"
        return sh(f"""no_proxy= NO_PROXY= python3 -c "import urllib.request; {opener}.open('{origin}/healthz')" """)

    offline = start(fetch("None"))
    assert "Connection refused" in finish(offline)[0].output
    grant(repository, agent.tags.get(), allow_network=True)
    online = start(fetch("{}"), fetch("None"))
    directly, by_proxy = finish(online)
    assert "Connection refused" in directly.output
    assert "403: Only public addresses can be reached" in by_proxy.output
    assert (reaches(online, "ready").network, reaches(offline, "ready").network) == (True, False)


def test_a_read_only_workspace_cannot_be_changed_or_pushed(start, model, api):
    run = start(sh("touch new.txt"), call("read_file", path="/workspace/slugs.py"), read_only=True)
    touched, read = finish(run)
    assert ("Read-only file system" in touched.output, "def slugify" in read.output) == (True, True)
    assert model.requests[-1].tools == {"read_file", "list_files", "search_files", "run_command"}
    assert api("operator").post(f"/api/v1/runs/{run.pk}/push").json()["reason"]["code"] == "no_writable_repository"


def test_a_shared_directory_must_resolve_under_a_root_and_stays_the_one_that_was_checked(
    start, api, agent, settings, tmp_path
):
    root, elsewhere = tmp_path / "root", tmp_path / "elsewhere"
    (root / "team").mkdir(parents=True)
    elsewhere.mkdir()
    (root / "link").symlink_to(elsewhere)

    def refusal(directory):
        body = {"agent": agent.name, "prompt": "Hello.", "shared_directory": str(directory)}
        return api("operator").post("/api/v1/runs", body).json()["reason"]["code"]

    assert refusal(root / "team") == "shared_directory_forbidden"
    settings.SHARED_WORKSPACE_ROOTS = ["/"]
    for directory in (settings.HOME, settings.HOME.parent, settings.HOME / "pods/pod-1", Path.home() / ".ssh"):
        assert refusal(directory) == "shared_directory_forbidden"
    settings.SHARED_WORKSPACE_ROOTS = [str(root)]
    assert {refusal(root / name) for name in ("link", "../elsewhere")} == {"shared_directory_forbidden"}

    run = start(call("write_file", path="a.txt", content="a"), repository="", shared_directory=f" {root}/team/ ")
    finish(run)
    assert reaches(run, "ready").working_directory == str(root / "team")
    (root / "team").rename(root / "moved")
    (root / "team").symlink_to(elsewhere)
    tell(run, sh("touch b.txt"))
    assert (sorted(path.name for path in (root / "moved").iterdir()), list(elsewhere.iterdir())) == (
        ["a.txt", "b.txt"],
        [],
    )


def test_a_base_branch_that_git_would_not_allow_is_refused(repository, api, agent):
    body = {"agent": agent.name, "prompt": "Hello.", "repository": "acme/website", "base_branch": "--upload-pack=x"}
    assert api("operator").post("/api/v1/runs", body).json()["reason"]["code"] == "workspace_choice_invalid"
