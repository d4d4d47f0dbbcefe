"""The rarer failures of our own host, and of the machine that it runs on."""

import shutil
import sys

import pytest

from adminui.runs import sandbox_check
from agenthost.models import byok
from agenthost.sandbox import bubblewrap
from tests.leaks.remotes import Careless
from tests.pod.support import refusal
from tests.pod.test_tools import ALL, local_source
from tests.work.support import call

__all__ = ["local_source"]
pytestmark = pytest.mark.slow
WRITE = call("write_file", path="a.txt", content="a")


@pytest.mark.parametrize(("status", "code"), [(400, "model_request_rejected"), (200, "model_bad_reply")])
def test_a_provider_that_refuses_or_speaks_no_api_fails_the_turn(host, model, status, code):
    with (provider := Careless(model.app, model)).server, provider.failing(status):
        host.configure(byok_provider_configuration=model.provider(base_url=f"{provider.url}/v1"))
        assert refusal(host.ask).reason.code == code


def test_a_turn_ends_at_its_limit_of_model_requests(host_with, model, monkeypatch):
    monkeypatch.setattr(byok, "MAX_REQUESTS", 2)
    (host := host_with()).configure(effective_permission_binding=ALL)
    ended = refusal(host.ask, WRITE * 3, effective_permission_binding=ALL)
    assert (ended.reason.code, len(model.requests)) == ("turn_too_many_steps", 2)


def test_a_result_that_cannot_be_written_back_fails_the_turn(host, local_pod, local_source, tmp_path):
    host.configure(**local_source, scratch_root=str(local_pod.folder / "scratch"))
    shutil.rmtree(tmp_path / ".git")
    assert refusal(host.ask, WRITE, effective_permission_binding=ALL).reason.code == "writeback_failed"


def test_a_pod_with_no_git_takes_no_repository(host_with, local_source, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert refusal(host_with().configure, **local_source, scratch_root=str(tmp_path)).reason.code == "git_not_installed"


@pytest.mark.parametrize(
    ("platform", "says", "code"),
    [
        ("darwin", "", "sandbox_needs_linux"),
        ("linux", "", "sandbox_not_installed"),
        ("linux", "bwrap: Unknown option --ro-bind-fd", "sandbox_too_old"),
        ("linux", "bwrap: No permissions to create new namespace", "sandbox_forbidden"),
    ],
)
def test_each_reason_for_having_no_sandbox_is_told_apart(tmp_path, monkeypatch, platform, says, code):
    (program := tmp_path / "bwrap").write_text(f"#!/bin/sh\necho '{says}' >&2; exit 1\n")
    program.chmod(0o700)
    with monkeypatch.context() as patch:
        patch.setattr(bubblewrap, "program", lambda: str(program) if says else None)
        patch.setattr(sys, "platform", platform)
        found = sandbox_check.check()
    assert (found.reason.code, found.message) == (code, found.reason.message)
