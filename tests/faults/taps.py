"""Inside a worker: the product is wrapped from outside, so that it stops at each point and asks the harness."""

import sys
import threading
from functools import partial, wraps
from pathlib import Path
from urllib.parse import urlsplit

import requests
from django.db import OperationalError, connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django.db.transaction import Atomic
from urllib3.exceptions import MaxRetryError, NewConnectionError, ProtocolError

import adminui
from adminui.operations import engine, job
from adminui.reasons import Refused, by_code, kubernetes
from adminui.runs.pools.base import Delayed
from adminui.runs.pools.kubernetes import PATIENCE
from tests.faults.points import OF_REMOTES, Fault, Moment, Point

PRODUCT = f"{Path(adminui.__file__).parent}/"
_PLUMBING = ("audit/log.py", "audit/sql.py", "operations/queues.py", "clients/")
_ENGINE = "operations/engine.py"
_PACING = "identity/remote/session.py"


def _site():
    frames, frame = [], sys._getframe()
    while frame:
        name = frame.f_code.co_filename
        if name.startswith(PRODUCT) and not (name := name.removeprefix(PRODUCT)).startswith(_PLUMBING):
            frames.append(f"{name}:{frame.f_lineno} {frame.f_code.co_name}")
        frame = frame.f_back
    return tuple(reversed([*frames[:2], *(each for each in frames[2:] if not each.startswith(_ENGINE))]))


def _around(owner, name):
    """Replaces `owner.name` by the decorated function, which gets the original first."""

    def replace(wrapper):
        original = getattr(owner, name)
        setattr(owner, name, wraps(original)(lambda *given, **named: wrapper(original, *given, **named)))

    return replace


class Taps:
    def __init__(self, channel, services):
        self._channel, self._services = channel, services
        self._talking = threading.RLock()
        self._transaction = threading.local()
        self.before_step = lambda: None
        self.begin("")

    def begin(self, task):
        self._kind, self._step, self._last_change = task, "", ()
        self._broken = {}
        """A remote fault lasts for the rest of the task, or a client's own retry would hide it from the step."""

    def ask(self, *question):
        with self._talking:
            self._channel.send(question)
            return self._channel.recv()

    def at(self, moment, what="", site=(), *, changes=True, sending=None):
        point = Point(self._kind, self._step, moment, what, site, changes, not connection.in_atomic_block)
        return self.ask("point", point, sending)

    def install(self):
        _around(engine, "_run_step")(self._run_step)
        _around(job, "_renew")(self._renew)
        _around(requests.adapters.HTTPAdapter, "send")(self._http)
        _around(Atomic, "__enter__")(self._begin_transaction)
        _around(BaseDatabaseWrapper, "commit")(self._commit)
        _around(CursorWrapper, "_execute")(self._execute)

    def _run_step(self, original, job, step):
        self._kind, self._step, self._last_change = job.operation.kind, step.name, ()
        self.before_step()
        self.at(Moment.START)
        return original(job, step)

    def _renew(self, original, jobs):
        with self._talking:  # so that a worker is never stopped in the middle of it, holding SQLite's only lock
            original(jobs)

    # Calls

    def _call(self, what, perform, failure, *, changes, sending=None):
        site = self._last_change
        if changes:
            site = self._last_change = _site()
        fault = self._broken.get(what) or self.at(Moment.BEFORE_CALL, what, site, changes=changes, sending=sending)
        if fault != Fault.UNREACHABLE:
            reply = perform()
            fault = self._broken.get(what) or self.at(Moment.AFTER_CALL, what, site, changes=changes)
        if fault in OF_REMOTES:
            self._broken[what] = fault
            raise failure(fault)
        return reply

    def _http(self, original, adapter, request, **options):
        address = urlsplit(request.url)
        service = self._services.get(address.port, "pod")
        changes = request.method not in ("GET", "LIST") and "/query/" not in address.path
        what = f"{service} {request.method}" if changes else f"{service} read"

        def failure(fault):
            refused = MaxRetryError(None, request.url, NewConnectionError(None, "Connection refused"))
            return requests.ConnectionError(refused if fault == Fault.UNREACHABLE else ProtocolError("Aborted"))

        def perform():
            if changes and what in self._broken:
                self.ask("sending", (request.url, request.body))
            return original(adapter, request, **options)

        return self._call(what, perform, failure, changes=changes, sending=changes and (request.url, request.body))

    def remote(self, name, *given, **named):
        """A call to something that lives in the harness's process, as a cluster's pool lives in the cluster."""

        def perform():
            result, code, detail = self.ask("remote", name, given, named)
            if code:
                raise Refused(by_code(code), detail)
            return result

        def failure(fault):
            return Delayed(Refused(kubernetes.UNREACHABLE), PATIENCE)

        changes = name in ("pool.claim", "pool.release")
        return self._call(name if changes else f"{name.partition('.')[0]} read", perform, failure, changes=changes)

    # Commits

    def _about_to_write(self):
        state, site = self._transaction, _site()
        counts = site and threading.current_thread().name != "leases" and not site[-1].startswith(_PACING)
        state.site, state.wrote = counts and site, False
        state.fails = counts and self.at(Moment.BEFORE_COMMIT, site=site) == Fault.ROLLBACK

    def _write(self, perform):
        state = self._transaction
        if state.fails:
            raise OperationalError("The harness failed this commit.")
        result = perform()
        if state.site and state.wrote:
            if not state.site[0].startswith(_ENGINE):  # or a step that is run again would have new points
                self._last_change = state.site
            self.at(Moment.AFTER_COMMIT, site=state.site)
        return result

    def _begin_transaction(self, original, atomic):
        if not connection.in_atomic_block:
            self._about_to_write()
        return original(atomic)

    def _commit(self, original, database):
        return self._write(partial(original, database))

    def _execute(self, original, cursor, sql, *rest):
        if not sql.startswith(("INSERT", "UPDATE", "DELETE")):
            return original(cursor, sql, *rest)
        if connection.in_atomic_block:
            self._transaction.wrote = True
            return original(cursor, sql, *rest)
        self._about_to_write()
        self._transaction.wrote = True
        return self._write(partial(original, cursor, sql, *rest))


class RemotePool:
    name = "local"

    def __init__(self, taps):
        self._taps = taps

    def __getattr__(self, method):
        return partial(self._taps.remote, f"pool.{method}")
