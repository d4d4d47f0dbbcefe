import json
import stat

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from adminui.audit import checkpoints, log, signing
from adminui.audit.models import Checkpoint, Event
from adminui.console.oversight import verification
from adminui.operations import queues
from tests.oversight.helpers import audit, note, rewrite_from, writable_events

pytestmark = pytest.mark.usefixtures("database")


def swap(events):
    for old, new in ((2, 99), (4, 2), (99, 4)):
        events.filter(seq=old).update(seq=new)


def forget_checkpoints():
    Checkpoint.objects.all().delete()
    checkpoints.file().unlink()


@pytest.mark.parametrize(
    ("tamper", "fault"),
    [
        (lambda events: events.filter(seq__in=[2, 4]).update(actor="x"), "Event 2 was edited"),
        (lambda events: events.filter(seq=5).update(data={"a": 1}), "Event 5 was edited"),
        (lambda events: events.filter(seq=1).delete(), "Event 1 was removed"),
        (lambda events: events.filter(seq=3).delete(), "Event 3 was removed"),
        (swap, "Event 2 was reordered: it now stands at 4"),
        (lambda events: events.filter(seq=2).update(seq=9), "Event 2 was reordered: it now stands at 9"),
        (lambda events: events.filter(seq=5).update(seq=0), "Event 0 was inserted"),
    ],
)
def test_the_command_names_the_first_event_that_was_tampered_with(tamper, fault, monkeypatch):
    monkeypatch.setattr(log, "CHUNK", 2)
    note(5)
    assert "5 events is intact. No checkpoint covers it" in audit("verify")
    tamper(writable_events())
    with pytest.raises(CommandError, match=fault):
        audit("verify")


@pytest.mark.parametrize(
    ("tamper", "fault"),
    [
        (lambda: rewrite_from(4), "rewritten between events [14] and 5"),
        (lambda: writable_events().filter(seq__gt=3).delete(), "Event 4 was removed: the chain was shortened"),
        (lambda: writable_events().all().delete(), "Event 1 was removed: the chain was shortened"),
    ],
)
def test_a_chain_that_still_links_up_is_caught_by_each_copy_of_a_checkpoint(tamper, fault, tmp_path):
    note(3)
    checkpoints.sign()
    note(2)
    saved = tmp_path / "saved.json"
    saved.write_text(f"{audit('checkpoint')}\r\n", encoding="utf-8-sig")
    assert "2 signed checkpoints, the saved one included, up to event 5" in audit("verify", saved)
    tamper()
    assert not log.verify().fault
    Checkpoint.objects.all().delete()
    with pytest.raises(CommandError, match=fault):
        audit("verify")
    forget_checkpoints()
    with pytest.raises(CommandError, match=fault):
        audit("verify", saved)


def test_a_checkpoint_changed_to_fit_a_rewrite_is_refused(tmp_path):
    note(3)
    statement = json.loads(checkpoints.sign().statement)
    rewrite_from(2)
    forged = json.dumps(statement | {"hash": Event.objects.get(seq=3).hash})
    Checkpoint.objects.update(statement=forged)
    checkpoints.file().unlink()
    with pytest.raises(CommandError, match="checkpoint in the database was altered"):
        audit("verify")
    (tmp_path / "saved").write_text(forged)
    with pytest.raises(CommandError, match="checkpoint_invalid"):
        audit("verify", tmp_path / "saved")


def test_a_checkpoint_by_another_key_is_no_proof_unless_that_key_is_given(settings, tmp_path):
    note(3)
    (tmp_path / "saved").write_text(audit("checkpoint"))
    former = audit("public-key")
    settings.AUDIT_SIGNING_KEY = "a new key"
    assert "No checkpoint covers it" in audit("verify")
    with pytest.raises(CommandError, match="audit_other_signer"):
        audit("verify", tmp_path / "saved")
    assert "up to event 3" in audit("verify", tmp_path / "saved", "--public-key", former)


def test_the_schedule_signs_only_when_due_and_there_are_new_events(home, monkeypatch):
    assert "adminui.audit.checkpoints.sign_when_due" in queues._schedule
    for new_events in (0, 2, 1):
        note(new_events)
        checkpoints.sign_when_due()
    assert [each.seq for each in Checkpoint.objects.all()] == [2]
    monkeypatch.setattr(checkpoints, "INTERVAL", checkpoints.INTERVAL * 0)
    checkpoints.sign_when_due()
    checkpoints.sign_when_due()
    assert [json.loads(line)["seq"] for line in checkpoints.file().read_text().splitlines()] == [2, 3]
    assert stat.S_IMODE((home / signing.KEY_FILE).stat().st_mode) == 0o600


def test_an_auditor_verifies_on_the_page_against_a_checkpoint_that_they_downloaded(signed_in, worker, monkeypatch):
    monkeypatch.setattr(checkpoints, "PROGRESS_EVERY", 2)
    auditor = signed_in("auditor")
    saved = auditor.get("/audit/checkpoint/").getvalue()

    def verify(content):
        upload = {"checkpoint": SimpleUploadedFile("saved.json", content)}
        reply = auditor.post("/audit/verify/", upload)
        worker.drain()
        return auditor.get("/audit/verify/").text if reply.status_code == 302 else reply.text

    page = verify(b"\xef\xbb\xbf" + saved.replace(b"\n", b"\r\n"))
    assert "the saved one included" in page
    assert signing.public_key() in page
    assert verification.all_of_them().get().data["checked"] > 0
    for wrong in (b"\xff\xfe nonsense", b"[" * 100_000, saved * 5000):
        assert "checkpoint_invalid" in verify(wrong)
    rewrite_from(1)
    forget_checkpoints()
    assert "The chain was rewritten" in verify(saved)
    outcomes = Event.objects.filter(code__in=["audit.verified", "audit.not_verified"]).order_by("seq")
    assert [(each.actor, each.reason_code) for each in outcomes] == [("auditor", ""), ("auditor", "audit_chain_broken")]


def test_the_api_verifies_and_names_the_fault(api, worker):
    auditor = api("auditor")
    saved = auditor.get("/api/v1/audit/checkpoint").getvalue().decode()
    assert json.loads(saved)["public_key"] == auditor.get("/api/v1/audit/public-key").json()["public_key"]
    assert auditor.get("/api/v1/audit/checkpoints").json()["items"][0]["statement"] == saved.strip()

    def verify(body):
        started = auditor.post("/api/v1/audit/verifications", body).json()
        worker.drain()
        return auditor.get(f"/api/v1/audit/verifications/{started['id']}").json()

    assert "the saved one included" in verify({"checkpoint": saved})["result"]
    writable_events().filter(seq=2).update(note="x")
    assert "Event 2 was edited" in verify({})["reason"]["message"]
