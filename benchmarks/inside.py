"""What a probe does inside a console's process. This needs Django."""

import re
import resource
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection
from django.test import Client, RequestFactory
from django.utils.timezone import now

from adminui.accounts import tokens
from adminui.accounts.models import User
from adminui.accounts.roles import Role
from adminui.audit import chain, log
from adminui.identity.drift import patrol
from adminui.operations.models import new_id
from adminui.runs import pools, reaper
from adminui.runs.models import Pod, Run
from adminui.runs.pools.kubernetes import KubernetesPool, api_for
from benchmarks.cluster import POOL
from benchmarks.figures import timed
from benchmarks.rig import BIND_SECONDS


@dataclass
class Reply:
    status: int = 0
    headers: dict[str, str] = field(default_factory=dict)
    queries: int = 0


@cache
def _handler() -> WSGIHandler:
    return WSGIHandler()


@cache
def credentials() -> dict[str, str]:
    """The headers of a signed-in admin, who also has an API token."""
    rights = {"role": Role.ADMIN, "is_staff": True, "is_superuser": True}
    user, browser = User.objects.get_or_create(username="bench", defaults=rights)[0], Client()
    browser.force_login(user)
    cookie = f"{settings.SESSION_COOKIE_NAME}={browser.cookies[settings.SESSION_COOKIE_NAME].value}"
    token = tokens.create(user).get_secret_value()
    return {"Cookie": f"{cookie}; csrftoken={'a' * 32}", "Authorization": f"Bearer {token}"}


def _environ(address: str, headers: dict[str, str]) -> dict[str, Any]:
    return dict(RequestFactory().get(address, headers={"Host": "localhost", **credentials(), **headers}).environ)


def _open(environ: dict[str, Any], reply: Reply) -> Any:
    def start(status: str, headers: Iterable[tuple[str, str]]) -> None:
        reply.status, reply.headers = int(status[:3]), dict(headers)

    return _handler()(environ, start)  # type: ignore[arg-type]


def get(address: str, headers: dict[str, str] | None = None) -> dict[str, Any]:
    """The whole of a request apart from its socket. It follows a redirect, as a browser would."""
    environ, reply = _environ(address, headers or {}), Reply()

    def count(execute: Callable[..., Any], *query: Any) -> Any:
        reply.queries += 1
        return execute(*query)

    with connection.execute_wrapper(count):
        began = time.perf_counter()
        response = _open(environ, reply)
        body = b"".join(response)
        response.close()
        seconds = time.perf_counter() - began
    if reply.status == 302 and address.startswith("/search/"):
        page = get(reply.headers["Location"])
        return page | {"seconds": page["seconds"] + seconds, "queries": page["queries"] + reply.queries}
    seen = re.search(rb'"X-Seen": "(\w+)"', body)
    rows = len(re.findall(rb'<tr id="row-|name="_selected_action"', body))
    measured = {"seconds": seconds, "status": reply.status, "queries": reply.queries}
    return measured | {"rows": rows, "seen": seen and seen[1].decode()}


def _cost(work: Callable[[], object]) -> dict[str, float]:
    began = time.perf_counter()
    work()
    return {"seconds": time.perf_counter() - began, "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}


def export(events: int) -> dict[str, float]:
    """Downloads the log as JSON Lines, and stops at so many events."""

    def download() -> None:
        lines = 0
        for part in _open(_environ("/audit/?format=jsonl", {}), Reply()):
            if (lines := lines + part.count(b"\n")) >= events:
                return
        raise AssertionError(f"The export had only {lines} events.")

    return _cost(download)


def verify(events: int) -> dict[str, float]:
    def check() -> None:
        assert chain.verify(islice(log.read(), events)) == chain.Verdict(events)

    return _cost(check)


def drift_check() -> float:
    return timed(lambda: patrol.look(now()))


def reaper_round(run_ids: list[str]) -> float:
    """Adds live runs for these claims, and times a round in which one claim of the pool has changed."""
    live = {"state": Run.State.READY, "agent_id": new_id(), "pool": POOL, "deadline": now()}
    time.sleep(2 * BIND_SECONDS)
    pods = {
        str(pod.run_id): pod for pod in KubernetesPool(POOL, settings.KUBERNETES, api_for(settings.KUBERNETES)).survey()
    }
    Run.objects.bulk_create(Run(id=run, claim=pods[run].claim, pod_uid=pods[run].uid, **live) for run in run_ids)
    for _ in range(2):
        pools.POOLS[POOL] = KubernetesPool(POOL, settings.KUBERNETES, api_for(settings.KUBERNETES))  # knows no pod yet
        Pod.objects.filter(run_id=run_ids[0]).delete()
        took = timed(reaper.watch_pods)
    assert Pod.objects.filter(state=Pod.State.CLAIMED).count() == len(pods)
    return took
