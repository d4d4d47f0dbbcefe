"""How `warmgate` answers a command that cannot work."""

import os
import sys

import pytest
from django.db import OperationalError, connection

from adminui import cli, home


@pytest.fixture
def warmgate(monkeypatch, tmp_path, database):
    """Returns what the process would print as it exits."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["warmgate", *arguments])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code

    monkeypatch.setattr(os, "environ", {**os.environ, "WARMGATE_HOME": str(tmp_path)})
    monkeypatch.setattr(os, "umask", lambda mask: None)
    monkeypatch.setattr("django.setup", lambda: None)  # it would set up logging again
    return run


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("tokn create admin", "There is no command `tokn`"),
        ("token create", "required: USER. See `warmgate token --help`"),
        ("audit verify --key 1", "unrecognized arguments: --key"),
        ("standin turnkey", "required: --root-public-key"),
        ("token create admin --days 0", "--days takes a number"),
        ("token create nobody", "(person_unknown)"),
    ],
)
def test_every_error_is_one_line_of_one_form(warmgate, arguments, cause):
    line = warmgate(*arguments.split())
    assert (line.startswith("warmgate: "), cause in line, "\n" in line) == (True, True, False), line


def test_a_database_that_is_down_is_a_reason_and_no_traceback(warmgate, monkeypatch):
    def down():
        raise OperationalError("the driver's words")

    monkeypatch.setattr(connection.introspection, "table_names", down)
    assert warmgate("token", "create", "admin").endswith("(database_unavailable)")


@pytest.mark.parametrize("command", ["demo", "seed"])
def test_asking_for_help_does_not_make_the_data_folder_the_demos(warmgate, tmp_path, command):
    assert warmgate(command, "--help") == 0
    assert not (tmp_path / home.DEMO_MARKER).exists()
