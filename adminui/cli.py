"""`warmgate`, the same as `manage.py`."""

import os
import sys
from importlib.metadata import version

from django.core.management import BaseCommand, ManagementUtility, get_commands

from adminui import home
from adminui.environment import stop
from adminui.secretstore.shapes import masked

USAGE = """\
usage: warmgate COMMAND [options]

  demo       try Warmgate with stand-ins for Turnkey, GitHub and a model
  serve      run the console in one process, against the real services
  web        production: pages, API and pods' callbacks
  worker     production: launches, turns and cleanup
  beat       production: the one clock for periodic work
  certs      make or renew the certificates for mTLS to pods
  move       copy the data of `serve` into PostgreSQL
  token      create an API token
  recover    make an admin, or let a locked-out one back in
  secrets    check the secret store, rotate its key, or move to another
  audit      verify the audit log or an evidence bundle
  connect    connect the organization of a tk admin profile
  reasons    print every reason that Warmgate gives, as Markdown
  check      find settings that cannot work
  seed       add made-up history to the demo or an empty data folder
  standin    run one stand-in alone

`warmgate COMMAND --help` explains one. `warmgate help` lists Django's commands too."""


class _Utility(ManagementUtility):
    def fetch_command(self, subcommand: str) -> BaseCommand:
        if subcommand not in get_commands():
            stop(f"There is no command `{masked(subcommand)}`. See `warmgate --help`.")
        return super().fetch_command(subcommand)


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "adminui.settings"
    os.umask(0o077)
    match sys.argv[1:]:
        case [] | ["-h" | "--help"]:
            print(USAGE)
            return
        case ["--version"]:
            print(f"warmgate {version('warmgate')}")
            return
        case [_, *options] if {"-h", "--help"} & set(options):
            pass  # asking must not turn a data folder into the demo's
        case ["demo", *_]:
            _enter_demo_folder()
        case ["seed", *_] if not os.environ.get("DATABASE_URL"):
            _enter_demo_folder()
    _Utility(["warmgate", *sys.argv[1:]]).execute()


def _enter_demo_folder() -> None:
    """Runs before the settings load, because the marker decides which database they name."""
    folder = home.folder(demo=True)
    marker = folder / home.DEMO_MARKER
    if not marker.exists():
        if (folder / home.DATABASE).exists() or any(folder.glob("*.key")):
            stop(f"{folder} holds real data. Point WARMGATE_HOME at an empty folder for the demo.")
        marker.write_text("{}")
    os.environ["WARMGATE_HOME"] = str(folder)
