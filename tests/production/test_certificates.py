import shutil
import ssl
from contextlib import suppress

import pytest
from django.core.management import CommandError, call_command


def handshake(client_folder, server_folder):
    sides = []
    pipes = ssl.MemoryBIO(), ssl.MemoryBIO()
    for folder, is_server in ((client_folder, False), (server_folder, True)):
        purpose = ssl.Purpose.CLIENT_AUTH if is_server else ssl.Purpose.SERVER_AUTH
        context = ssl.create_default_context(purpose, cafile=folder / "ca.crt")
        context.verify_mode, context.verify_flags = ssl.CERT_REQUIRED, ssl.VERIFY_X509_STRICT
        context.load_cert_chain(folder / "tls.crt", folder / "tls.key")
        name = None if is_server else "agentweaver-agenthost"
        sides.append(context.wrap_bio(*(pipes[::-1] if is_server else pipes), is_server, name))
    for side in sides * 2:
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    return sides[1].getpeercert()["subjectAltName"]


def test_renewed_and_old_certificates_trust_each_other(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    call_command("certs", new)
    shutil.copytree(new, old)
    call_command("certs", new)
    assert (old / "pod" / "tls.key").read_text() != (new / "pod" / "tls.key").read_text()
    assert handshake(old / "console", new / "pod") == (("DNS", "agentweaver-worker"),)
    assert handshake(new / "console", old / "pod") == (("DNS", "agentweaver-worker"),)
    assert {key.stat().st_mode & 0o777 for key in new.glob("*/tls.key")} == {0o600}


def test_one_pod_cannot_call_another(tmp_path):
    call_command("certs", tmp_path)
    with pytest.raises(ssl.SSLCertVerificationError, match="purpose"):
        handshake(tmp_path / "pod", tmp_path / "pod")


def test_a_folder_that_lost_its_authority_is_left_as_it_is(tmp_path):
    call_command("certs", tmp_path)
    shutil.rmtree(tmp_path / "ca")
    before = (tmp_path / "pod" / "ca.crt").read_text()
    with pytest.raises(CommandError, match="Restore them"):
        call_command("certs", tmp_path)
    assert (tmp_path / "pod" / "ca.crt").read_text() == before
