"""`python -m tests.faults.nursery SOCKET` loads the console once, and forks a worker for each line on its input."""

import gc
import os
import signal
import sys
import traceback
from contextlib import suppress
from datetime import timedelta
from functools import partial
from multiprocessing.connection import Client
from types import SimpleNamespace
from uuid import uuid4

import django

django.setup()

from celery import current_app  # noqa: E402
from django.apps import apps  # noqa: E402
from django.conf import settings  # noqa: E402
from django.db import OperationalError, connection  # noqa: E402
from django.urls import reverse  # noqa: E402

from adminui.capabilities import trial  # noqa: E402
from adminui.clients.turnkey import Turnkey, expressions  # noqa: E402
from adminui.operations import job, queues  # noqa: E402
from adminui.reasons import Refused  # noqa: E402
from adminui.runs import pools, reaper  # noqa: E402
from tests.faults import asks, sabotage  # noqa: E402
from tests.faults.taps import RemotePool, Taps  # noqa: E402


def work(channel):
    channel.send(os.getpid())
    given = channel.recv()
    connection.settings_dict.update(given["database"])
    for name, value in given["settings"].items():
        setattr(settings, name, value)
    taps = Taps(channel, given["services"])
    taps.install()
    if given["sabotage"]:
        taps.before_step = getattr(sabotage, given["sabotage"])
    queues._sender = SimpleNamespace(submit=lambda send, name, row, queue: taps.ask("nudge", name, row))
    pools.POOLS[pools.LOCAL] = RemotePool(taps)
    trial.check_provider = partial(taps.remote, "model.check")  # its libraries take seconds to load
    while True:
        name, *given = taps.ask("idle")
        taps.begin(name.removeprefix("adminui."))
        if name in current_app.tasks:
            current_app.tasks[name].run(*given)
        else:
            with suppress(Refused, OperationalError):
                getattr(asks, name)(*given[0])


def skip_waits():
    Turnkey.__init__.__kwdefaults__["retry_waits"] = (0, 0)
    reaper.YOUNG = timedelta(0)
    job.RENEW_EVERY = 0.5


def warm_up():
    """Does once what each worker would do on first use."""
    reverse("run", args=[uuid4()])
    expressions.parse("true")
    for model in apps.get_models():
        str(model._default_manager.all().query)
    current_app.finalize()
    gc.freeze()


def main(address):
    skip_waits()
    warm_up()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for _ in sys.stdin:
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            try:
                work(Client(address))
            except (EOFError, ConnectionError):
                pass
            except BaseException:
                traceback.print_exc()
            os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
