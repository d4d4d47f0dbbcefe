"""A process with one site's settings loaded, so that two sites or two configurations can take turns."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any, Protocol

import django
from django.conf import settings

from benchmarks.sites import Site

WARMGATE, STOCK = "adminui.settings", "benchmarks.stock.settings"


class Probe(Protocol):
    def __call__(self, function: str, *arguments: object) -> Any:
        """Calls a function of this package there, such as `inside.get`. Arguments and result are JSON."""


@contextmanager
def started(site: Site, module: str = WARMGATE, **environment: str) -> Iterator[Probe]:
    environment |= site.environment | {"DJANGO_SETTINGS_MODULE": module}
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def call(function: str, *arguments: object) -> Any:
            assert child.stdin
            assert child.stdout
            print(json.dumps([function, *arguments]), file=child.stdin, flush=True)
            if not (answer := child.stdout.readline()):
                raise RuntimeError(f"The probe ended in {function}{arguments}.")
            return json.loads(answer)

        yield call


def _serve() -> None:
    django.setup()
    if settings.SETTINGS_MODULE == STOCK:
        settings.MIDDLEWARE.remove("allauth.account.middleware.AccountMiddleware")
    for line in sys.stdin:
        function, *arguments = json.loads(line)
        print(json.dumps(resolve_name(f"benchmarks.{function}")(*arguments)), flush=True)


if __name__ == "__main__":
    _serve()
