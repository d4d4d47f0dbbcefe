import json
import subprocess
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils.timezone import localdate, now

from adminui.audit import checkpoints, log, signing
from adminui.audit.models import Event
from adminui.identity.drift import readback
from adminui.identity.models import Organization
from tests.fixtures.process import BIN
from tests.oversight.helpers import audit, note, rewrite_from, writable_events


@pytest.fixture
def check(tmp_path):
    def check(lines, *options):
        (tmp_path / "bundle").write_bytes(b"".join(lines))
        return audit("verify", tmp_path / "bundle", *options)

    return check


def download(client, path="/audit/evidence/?download"):
    reply = client.get(path)
    assert reply.streaming
    return reply.getvalue().splitlines(keepends=True)


def events_in(lines):
    return [entry["event"] for entry in map(json.loads, lines) if "event" in entry]


def test_a_runs_bundle_holds_its_gate_and_verifies_with_only_the_public_key(finish, launch, api, tmp_path):
    run = launch("A private prompt.")
    Organization.objects.update(read_at=now() - timedelta(minutes=9))
    readback.fresh()
    other = finish()
    lines = download(api("auditor"), f"/api/v1/runs/{run.pk}/evidence")
    events = {event["code"]: event for event in events_in(lines)}
    assert events["agent.accepted"]["data"]["acceptance"] == run.clearance["acceptance_id"]
    assert events["readback.changed"]["data"]["readback"] == run.clearance["readback_id"]
    assert {"agent.proof_witnessed", "credential.sending", "readback.gap", "evidence.exported"} <= events.keys()
    text = b"".join(lines).decode()
    assert "private" not in text
    assert str(other.pk) not in text

    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "bundle").write_text(text, encoding="utf-8-sig", newline="\r\n")
    command = [BIN / "warmgate", "audit", "verify", "bundle", "--public-key", f" {signing.public_key().upper()} "]
    done = subprocess.run(command, cwd=elsewhere, env={"HOME": str(elsewhere)}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"authentic and whole: {len(events_in(lines))} events of run {run.pk}, made by auditor" in done.stdout
    assert not list(elsewhere.rglob("*.sqlite3"))


def test_every_change_to_a_bundle_is_caught(signed_in, check):
    note(3)
    checkpoints.sign()
    lines = download(signed_in("auditor"))
    assert f"whole: {log.latest()} events" in check(lines)
    changes = [
        ([*lines[:2], lines[2].replace(b"thing 1", b"thing 7"), *lines[3:]], "Event 2 was edited"),
        ([*lines[:2], *lines[3:]], "Line 3 was removed or reordered"),
        ([lines[0], lines[2], lines[1], *lines[3:]], "Line 2 was removed or reordered"),
        ([*lines[:-2], lines[-1]], "does not match its seal"),
        (lines[:-1], "its seal is missing"),
        ([*lines[:2], lines[2][:40]], "Line 3 was edited or cut short"),
        ([*lines, lines[1]], "added after its seal"),
        ([lines[0].replace(b"auditor", b"admin"), *lines[1:]], "not a signed header"),
        ([], "not a signed header"),
    ]
    for changed, fault in changes:
        with pytest.raises(CommandError, match=fault):
            check(changed)
    whole = b"".join(lines).rstrip()
    for at in range(0, len(whole), 23):
        with pytest.raises(CommandError):
            check([whole[:at], bytes([whole[at] ^ 1]), whole[at + 1 :]])


def test_a_key_that_only_the_bundle_names_is_never_trusted(signed_in, check, home, settings, tmp_path):
    auditor = signed_in("auditor")
    lines, key = download(auditor), signing.public_key()
    (home / signing.KEY_FILE).unlink()
    with pytest.raises(CommandError, match="Authenticity was not checked"):
        check(lines)
    assert not (home / signing.KEY_FILE).exists()
    (tmp_path / "key").write_text(f"{key}\r\n")
    assert "authentic" in check(lines, "--public-key", tmp_path / "key")
    settings.AUDIT_SIGNING_KEY = "somebody else's"
    with pytest.raises(CommandError, match="signed by another key"):
        check(download(auditor), "--public-key", key)
    with pytest.raises(CommandError, match="64 hex digits"):
        check(lines, "--public-key", "")
    with pytest.raises(CommandError, match="Cannot read"):
        audit("verify", tmp_path / "missing")


@pytest.mark.parametrize(
    ("tamper", "fault"),
    [
        (lambda: writable_events().filter(seq=2).update(actor="x"), "Event 2 was edited"),
        (lambda: writable_events().filter(seq=2).delete(), "Event 2 was removed"),
        (lambda: rewrite_from(2), "Event 3 does not match its checkpoint"),
    ],
)
def test_signing_a_bundle_does_not_hide_what_was_done_to_the_database(signed_in, check, tamper, fault):
    note(3)
    checkpoints.sign()
    auditor = signed_in("auditor")
    tamper()
    with pytest.raises(CommandError, match=f"when this bundle was made. {fault}"):
        check(download(auditor))


def test_a_periods_bundle_holds_its_days_and_no_others(api, signed_in, check, monkeypatch):
    for days in (3, 2, 1):
        with monkeypatch.context() as then:
            then.setattr(log, "now", lambda days=days: now() - timedelta(days=days))
            note(2)
    auditor, day = api("auditor"), localdate() - timedelta(days=2)
    lines = download(auditor, f"/api/v1/audit/evidence?since={day}&until={day}")
    assert [event["seq"] for event in events_in(lines)] == [3, 4]
    assert "whole: 2 events" in check(lines)
    assert "whole: 0 events" in check(download(auditor, "/api/v1/audit/evidence?until=2001-01-01"))
    assert Event.objects.filter(code="evidence.exported", actor="auditor").count() == 2
    assert auditor.get("/api/v1/audit/evidence?since=soon").status_code == 422
    backwards = signed_in("auditor").get(f"/audit/evidence/?download&since={day}&until=2001-01-01")
    assert "The last day is before the first" in backwards.text
