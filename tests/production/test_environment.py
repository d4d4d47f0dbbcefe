import runpy
from argparse import ArgumentParser
from types import SimpleNamespace

import pytest

import adminui.settings
from agenthost.commands import host


@pytest.fixture
def load(monkeypatch, tmp_path):
    def load(**variables):
        for name, value in {"WARMGATE_HOME": str(tmp_path), **variables}.items():
            monkeypatch.setenv(name, value.replace("TMP", str(tmp_path)))
        return runpy.run_path(adminui.settings.__file__)

    (tmp_path / "file").write_text("kept in a file\r\n")
    return load


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("WARMGATE_POOL_SIZE", "two"),
        ("WARMGATE_MAX_LIVE_RUNS", "-7"),
        ("WARMGATE_TRUSTED_PROXIES", "yes"),
        ("WARMGATE_RUN_MAX_MINUTES", "4h"),
        ("WARMGATE_RUN_IDLE_MINUTES", "nan"),
        ("WARMGATE_TIME_ZONE", "Mars"),
        ("WARMGATE_LOG_LEVEL", "chatty"),
        ("WARMGATE_POD_COMMAND_MEMORY_MIB", "2G"),
        ("WARMGATE_REPLICATED", "ture"),
        ("WARMGATE_SESSION_KEY_FILE", "TMP/missing"),
        ("WARMGATE_HOME", "TMP/file"),
        ("DATABASE_URL", "warmgate:hunter2@127.0.0.1/warmgate"),
        ("DATABASE_URL", "postgres://warmgate:hunter2@127.0.0.1:port/warmgate"),
    ],
)
def test_a_setting_that_cannot_be_read_stops_with_one_line_that_names_it(load, name, value):
    with pytest.raises(SystemExit) as stopped:
        load(**{name: value})
    line = str(stopped.value)
    assert (name in line, value in line, "\n" in line) == (True, False, False)


def test_settings_are_taken_as_people_save_them(load):
    settings = load(
        WARMGATE_POOL_SIZE="",
        WARMGATE_MAX_LIVE_RUNS=" 5\n",
        WARMGATE_LOG_LEVEL="info ",
        WARMGATE_TIME_ZONE=" Europe/Berlin",
        WARMGATE_SESSION_KEY_FILE="TMP/file",
        DATABASE_URL="postgres://warmgate@127.0.0.1/warmgate\n",
    )
    assert (settings["POOL_SIZE"], settings["MAX_LIVE_RUNS"], settings["TIME_ZONE"]) == (2, 5, "Europe/Berlin")
    assert (settings["LOGGING"]["root"]["level"], settings["SECRET_KEY"]) == ("INFO", "kept in a file")
    assert settings["DATABASES"]["default"]["NAME"] == "warmgate"


def test_a_key_may_begin_with_a_dollar_sign(load):
    settings = load(WARMGATE_AUDIT_SIGNING_KEY="$long-random-text", WARMGATE_OIDC_CLIENT_SECRET="$HOME")
    assert (settings["AUDIT_SIGNING_KEY"], settings["OIDC"]["client_secret"]) == ("$long-random-text", "$HOME")


def test_what_the_console_passes_to_local_pods_is_what_a_pod_reads(load, monkeypatch):
    given = {"COPILOT_RUNTIME": "/opt/copilot", "COPILOT_MODEL": "m", "COMMAND_MEMORY_MIB": "512", "NO_PROXY": "a"}
    passed = load(**{f"WARMGATE_POD_{name}": value for name, value in given.items()})["LOCAL_POD_ENVIRONMENT"]
    monkeypatch.setattr(host, "os", SimpleNamespace(environ=passed))
    host.add_arguments(parser := ArgumentParser())
    read = parser.parse_args([])
    assert (read.copilot_runtime, read.copilot_model, read.command_memory_mib) == ("/opt/copilot", "m", 512)
    assert (passed["NO_PROXY"], len(passed)) == ("a", len(given))
