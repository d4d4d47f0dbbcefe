"""From a prompt to a pull request, and the patch that is kept when there is none."""

import os
import signal
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from adminui.audit.models import Event
from adminui.capabilities import grants
from adminui.clients.http import session
from adminui.demo.standins.model.plays import FIX_PROMPT
from adminui.reasons import Refused
from adminui.runs import erasure, release, turns
from adminui.runs.models import Run
from adminui.runs.work import changes, publishing
from adminui.runs.work.models import Changes, ToolApproval
from tests.runs.checks import assert_nothing_left, pod_of
from tests.waiting import until
from tests.work.support import asked, call, finish, git, reaches, sh, tell

EDIT = call("write_file", path="notes/new.txt", content="A new file.\n")


def published(client, run, action):
    assert client.post(f"/api/v1/runs/{run.pk}/{action}").status_code == 202
    until(lambda: not publishing.under_way(run))
    return client.get(f"/api/v1/runs/{run.pk}/changes").json()


@pytest.mark.slow
def test_an_operator_approves_a_fix_and_gets_its_pull_request(start, agent, browse, github, tmp_path):
    main = github.repositories.branches("website")["main"]
    page = browse("operator")
    page.goto("/runs/new/")
    expect(page.get_by_label("Base branch")).to_be_hidden()
    page.get_by_label("Repository").select_option("acme/website")
    page.get_by_label("Base branch").fill(" main ")
    page.get_by_label("Prompt").fill(FIX_PROMPT)
    page.get_by_role("button", name="Launch", exact=True).click()
    expect(page.locator(".approval")).to_contain_text("python3 -B -m unittest")
    run = Run.objects.get()
    expect(page.locator("#details")).to_contain_text(run.working_directory)
    expect(page.locator("#changes")).to_contain_text("No changes yet")

    page.get_by_role("button", name="Allow this run's commands").click()
    expect(page.locator(".approval[data-tool=push_branch]")).to_contain_text("slugs.py | 2 +-")
    expect(page.locator(".diff .added")).to_contain_text('.strip("-")')
    assert github.repositories.branches("website") == {"main": main}
    page.get_by_role("button", name="Approve", exact=True).click()
    page.goto("/approvals/")
    page.locator(".approval[data-tool=open_pull_request]").get_by_role("button", name="Approve", exact=True).click()
    page.goto(f"/runs/{run.pk}/")
    page.get_by_role("link", name="Pull request #1").click()
    expect(page.locator("main")).to_contain_text('.strip("-")')

    before, after = (it.output for it in finish(run) if it.tool == "run_command")
    assert ("FAILED (failures=1)" in before, after.startswith("Exit status 0")) == (True, True)
    [pull], branches = github.world.pulls, github.repositories.branches("website")
    assert (pull.head, pull.base) == (f"warmgate/{run.pk}", "main")
    assert branches == {"main": main, pull.head: changes.of(run).pushed_commit}
    decisions = Event.objects.filter(code__startswith="tool.approved").order_by("seq").values_list("actor", "data")
    assert list(decisions) == [("operator", {"tool": it}) for it in ("run_command", "push_branch", "open_pull_request")]


def test_release_keeps_a_patch_that_git_applies_until_it_is_erased(start, api, github, pool, tmp_path):
    script = r"""head -c 3000 /dev/urandom > logo.bin; printf 'caf\351\r\n' > latin.txt; rm index.html
        chmod +x slugs.py; ln -s slugs.py link; touch 'é "q".txt'; git add -A
        git -c user.name=a -c user.email=a@a commit -qm mine; mkdir -p ~/locked/in; chmod 0 ~/locked"""
    run = start(EDIT, sh(script))
    finish(run)
    workspace = Path(reaches(run, "ready").working_directory)
    (workspace / "late.txt").write_text("Written after the last report.\n")
    git(workspace, "add", "-A")
    expected = git(workspace, "write-tree")
    release.end(run)
    reaches(run, "released")
    assert_nothing_left(pool)

    path = f"/api/v1/runs/{run.pk}"
    (tmp_path / "run.patch").write_bytes(api("auditor").get(f"{path}/patch").content)
    git(tmp_path, "clone", github.repositories.path("website"), "clone")
    git(tmp_path / "clone", "apply", "--index", "../run.patch")
    assert git(tmp_path / "clone", "write-tree") == expected
    hidden = api("support").get(f"{path}/changes").json()
    assert (hidden["state"], hidden["diff"], hidden["files"]) == ("unpushed", None, None)
    assert api("support").get(f"{path}/patch").status_code == 403

    assert erasure.erase_content(run)
    kept = repr([list(rows.values()) for rows in (run.turns, Changes.objects, ToolApproval.objects, Event.objects)])
    assert not [word for word in ("A new file", "urandom", "latin.txt") if word in kept]
    assert api("auditor").get(f"{path}/patch").json()["reason"]["code"] == "no_patch"


def test_a_frozen_pod_holds_up_no_release_and_loses_no_reported_work(start, pool, monkeypatch):
    monkeypatch.setattr(changes, "RELEASE_SECONDS", 0.2)
    run = start(EDIT)
    finish(run)
    os.kill(pod_of(run, pool).pid, signal.SIGSTOP)
    started = time.monotonic()
    release.end(run)
    reaches(run, "released")
    assert time.monotonic() - started < 3
    assert (changes.of(run).reason_code, b"+A new file." in changes.patch(run)) == ("last_changes_not_saved", True)


def test_the_buttons_publish_once_and_an_expired_token_leaves_the_patch(start, api, github, signed_in):
    run, client = start(), api("operator")
    finish(run)
    assert published(client, run, "push")["reason"]["code"] == "nothing_to_push"
    tell(run, EDIT)
    page = signed_in("operator")
    assert "Push branch" in page.get(f"/runs/{run.pk}/").text
    page.post(f"/runs/{run.pk}/push/")
    until(lambda: changes.of(run).pushed_commit and not publishing.under_way(run))
    github.fail("open_pull", "lose-reply")
    assert published(client, run, "pull-request")["reason"]["code"] == "pod_repository_unreachable"
    seen = published(client, run, "pull-request")
    assert (seen["state"], seen["pull_number"], seen["reason"], len(github.world.pulls)) == ("pushed", 1, None, 1)

    tell(run, call("write_file", path="second.txt", content="More.\n"))
    github.world.clock_offset = 3601
    assert published(client, run, "push")["reason"]["code"] == "pod_repository_token_rejected"
    assert (b"second.txt" in changes.patch(run), b"new.txt" in changes.patch(run)) == (True, False)
    assert api("support").post(f"/api/v1/runs/{run.pk}/push").status_code == 403


def test_the_workspaces_own_git_settings_neither_run_nor_redirect_a_push(start, github, tmp_path):
    escaped, decoy = tmp_path / "escaped", tmp_path / "decoy.git"
    git(tmp_path, "init", "--bare", decoy)
    script = f"""git config url.{decoy}.insteadOf {github.url}/acme/website.git
        git config core.fsmonitor 'touch {escaped}'
        git init -q sub; git -C sub -c user.name=a -c user.email=a@a commit -q --allow-empty -m a
        git -C sub config core.fsmonitor 'touch {escaped}'; git init -q empty; git checkout -qb main"""
    run = start(sh(script), EDIT, call("push_branch", title="Notes", branch="main"))
    main = github.repositories.branches("website")["main"]
    assert finish(run)[-1].output == f"Pushed to warmgate/{run.pk}."
    assert github.repositories.branches("website")["main"] == main
    assert (escaped.exists(), git(decoy, "for-each-ref")) == (False, "")


def test_an_approval_does_not_outlast_the_grant(start, repository, github):
    run = start(EDIT, call("push_branch", title="Notes"))
    asked(run)
    grants.revoke(repository.grants.get())
    with pytest.raises(AssertionError, match="model_no_longer_allowed"):
        finish(run)
    assert list(run.approvals.values_list("state", "reason_code")) == [("denied", "grant_revoked")]
    assert list(github.repositories.branches("website")) == ["main"]
    with pytest.raises(Refused):
        turns.follow_up(run, prompt="Try again.")


def test_an_upstream_pod_takes_the_run_and_says_what_it_lacks(upstream, start):
    run = start()
    finish(run)
    assert changes.of(run).reason_code == "pod_lacks_feature"


def test_the_git_server_checks_the_token(github):
    url = f"{github.url}/acme/website.git/info/refs?service=git-upload-pack"
    with session() as http:
        assert http.get(url).status_code == 401
        assert http.get(url, auth=("x-access-token", "ghs_made_up")).status_code == 401
