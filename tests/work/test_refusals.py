"""The rarer ways in which a real pod cannot keep, publish or preview a run's work."""

import pytest
from django.utils.timezone import now

from adminui.operations import engine
from adminui.runs.work import changes, previews
from tests.refusals import assert_shown, code_of
from tests.waiting import until
from tests.work.support import finish, git, sh
from tests.work.test_pull_request import EDIT, published

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("head -c 9M /dev/urandom > over-the-patch-limit", "changes_too_large"),
        ("touch new; chmod 0 .", "changes_unreadable"),
    ],
)
def test_changes_that_cannot_be_kept_say_so_and_do_not_fail_the_turn(start, signed_in, command, code):
    run = start(sh(command))
    finish(run)
    assert changes.of(run).reason_code == code
    assert_shown(signed_in("auditor"), f"/runs/{run.pk}/", code)


def test_github_may_refuse_a_push_or_a_pull_request_and_the_work_is_kept(start, api, signed_in, github):
    run, client, remote = start(EDIT), api("operator"), github.repositories.path("website")
    finish(run)
    in_the_way = f"warmgate/{run.pk}/taken"
    git(remote, "branch", in_the_way, "main")
    assert published(client, run, "push")["reason"]["code"] == "push_rejected"
    assert b"+A new file." in changes.patch(run)

    git(remote, "branch", "-D", in_the_way)
    github.fail("open_pull", 422)
    assert published(client, run, "pull-request")["state"] == "pushed"
    assert_shown(signed_in("auditor"), f"/runs/{run.pk}/", "pull_request_rejected")


def ask_for_a_preview(api, run):
    finish(run)
    return api("operator").post(f"/api/v1/runs/{run.pk}/preview", {"command": "sleep 600"})


def test_a_run_with_no_workspace_has_no_preview(start, api):
    assert code_of(ask_for_a_preview(api, start(repository="", purpose="OperatorAssistant"))) == "preview_forbidden"


def test_an_upstream_pod_says_that_it_runs_no_previews(upstream, start, api, signed_in):
    ask_for_a_preview(api, run := start(repository=""))
    until(lambda: previews.of(run).state == "failed")
    assert_shown(signed_in("auditor"), f"/runs/{run.pk}/", "pod_lacks_previews")


def test_a_preview_that_never_listens_says_so(start, api, signed_in):
    ask_for_a_preview(api, run := start(repository=""))
    until(engine.of(run.subject).filter(reason_code="preview_no_port").exists)
    until(lambda: engine.of(run.subject).filter(ended_at=None).update(deadline=now()) == 0)
    assert_shown(signed_in("auditor"), f"/runs/{run.pk}/", "preview_no_port")
