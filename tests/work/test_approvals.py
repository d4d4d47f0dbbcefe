from pathlib import Path

from adminui.audit.models import Event
from adminui.runs import turns
from adminui.runs.work import workspace
from tests.work.support import asked, finish, reaches, sh


def files_of(run):
    return sorted(path.name for path in Path(reaches(run, "ready").working_directory).iterdir())


def test_each_role_decides_what_it_may_and_the_first_decision_counts(start, api, signed_in):
    run = start(sh("touch denied \u202e"), sh("touch first"), sh("touch second"), sh("rm  -rf first"), repository="")
    path = f"/api/v1/tool-approvals/{asked(run).pk}"
    [listed] = api("support").get("/api/v1/tool-approvals").json()["items"]
    assert (listed["tool"], listed["intention"]) == ("run_command", None)
    for page in ("/approvals/", f"/runs/{run.pk}/"):
        assert "touch denied" not in signed_in("support").get(page).text
        assert r"touch denied \u202e" in signed_in("auditor").get(page).text
    assert api("support").post(f"{path}/approve").status_code == api("auditor").post(f"{path}/deny").status_code == 403
    assert api("support").post(f"{path}/deny").json()["state"] == "denied"
    assert api("operator").post(f"{path}/approve").json()["reason"]["code"] == "approval_closed"

    assert (
        api("operator").post(f"/api/v1/tool-approvals/{asked(run).pk}/approve", {"standing": True}).status_code == 200
    )
    destructive = asked(run)
    assert destructive.intention == "rm  -rf first"
    assert (
        api("operator").post(f"/api/v1/tool-approvals/{destructive.pk}/approve", {"standing": True}).status_code == 422
    )
    turns.cancel(run)
    assert files_of(run) == ["first", "second"]
    assert [it.state for it in run.approvals.all()] == ["denied", "approved", "withdrawn"]
    assert [event.data for event in Event.objects.filter(code__startswith="tool.")] == [{"tool": "run_command"}] * 6


def test_a_call_that_nobody_answers_is_denied(start, monkeypatch):
    monkeypatch.setattr(workspace, "APPROVAL_SECONDS", 0.1)
    run = start(sh("touch late"), repository="")
    assert files_of(run) == []
    assert (finish(run)[0].state, run.approvals.get().state) == ("failed", "expired")
    assert Event.objects.get(code="tool.timed_out").actor == "warmgate"
