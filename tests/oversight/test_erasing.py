import subprocess
from datetime import timedelta
from pathlib import Path

from django.db import connection
from django.utils.timezone import now

from adminui.audit import checkpoints
from adminui.audit.models import Event
from adminui.console.oversight import erasing
from adminui.runs.models import Run
from tests.oversight.helpers import audit, past_run


def aged(*days):
    return [past_run(now() - timedelta(days=age), title="A private prompt.") for age in days]


def kept():
    return Run.objects.exclude(title="").count()


def test_only_an_admin_erases_only_an_ended_run_and_the_chain_still_verifies(finish, launch, api, signed_in):
    run, live, admin = finish("A private prompt, to be erased."), launch(), api("admin")
    checkpoints.sign()
    assert api("auditor").post(f"/api/v1/runs/{run.pk}/erase").status_code == 403
    assert signed_in("operator").post(f"/runs/{run.pk}/erase/").status_code == 403
    assert admin.post(f"/api/v1/runs/{live.pk}/erase").json()["reason"]["code"] == "run_still_live"
    pages = signed_in("admin")
    assert "private" in pages.get(f"/runs/{run.pk}/").text
    assert "private" not in pages.post(f"/runs/{run.pk}/erase/", {"audit_note": "T-7"}, follow=True).text
    if connection.vendor == "sqlite":
        files = [Path(connection.settings_dict["NAME"] + suffix) for suffix in ("", "-wal")]
        assert (
            subprocess.run(["grep", "-q", "to be erased", *files]).returncode == 1
        )  # closing one here drops its locks
    assert admin.post(f"/api/v1/runs/{run.pk}/erase").json()["erased_at"]
    assert list(Event.objects.filter(code="transcript.erased").values_list("actor", "note")) == [("admin", "T-7")]
    assert "is intact. It matches 1 signed checkpoint" in audit("verify")


def test_erasing_by_age_previews_and_then_works_in_batches(signed_in, worker, monkeypatch):
    monkeypatch.setattr(erasing, "BATCH", 2)
    aged(31, 40, 50, 60, 70, 29)
    past_run(now() - timedelta(days=90), title="Still live.", state="ready", ended_at=None)
    admin = signed_in("admin")
    assert admin.get("/audit/erase/?days=-1").status_code == admin.post("/audit/erase/").status_code == 422
    preview = admin.get("/audit/erase/?days=30")
    assert ("5 transcripts" in preview.text, kept()) == (True, 7)
    admin.post("/audit/erase/", {"before": preview.context["before"].isoformat(), "audit_note": "T-8"})
    worker.drain()
    assert "Transcripts erased: 5." in admin.get("/audit/erase/").text
    assert (kept(), Event.objects.filter(code="transcript.erased", actor="admin", note="T-8").count()) == (2, 5)


def test_the_api_and_the_schedule_erase_by_age(api, worker, settings):
    aged(100, 40, 5)
    admin = api("admin")
    erasing.erase_expired()
    worker.drain()
    assert admin.get("/api/v1/audit/erasures/preview?days=0").json() == {"count": 3}
    started = admin.post("/api/v1/audit/erasures", {"days": 90}).json()
    worker.drain()
    assert (admin.get(f"/api/v1/audit/erasures/{started['id']}").json()["erased"], kept()) == (1, 2)
    settings.TRANSCRIPT_DAYS = 30
    for _ in range(2):
        erasing.erase_expired()
        erasing.erase_expired()
        worker.drain()
    assert (kept(), Event.objects.filter(code="transcript.erasure_started", actor="warmgate").count()) == (1, 1)
