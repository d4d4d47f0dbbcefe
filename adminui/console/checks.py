"""System checks for settings that cannot work together. Every process runs them as it starts."""

import re
import sys
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks
from django.core.management import CommandError
from django.db import connection
from django.utils.functional import SimpleLazyObject
from django.utils.timezone import now

from adminui.console import certificates
from adminui.operations import queues, workers
from adminui.reasons import Refused
from adminui.runs import pools
from adminui.secretstore import database as sealed_secrets
from adminui.secretstore import store
from adminui.secretstore.models import SealedSecret
from agenthost.wire.addresses import is_loopback

SETTINGS = "warmgate"
PODS = "warmgate_pods"
"""For the processes that talk to pods."""
DATA = "warmgate_data"
"""These read the database, so `warmgate check` runs them only with `--database default`."""

Findings = Iterator[checks.CheckMessage]

_NEW_KEY = "`openssl rand -base64 48` makes one"
_KUBERNETES_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?")


def require(tag: str) -> None:
    """Print the warnings, and stop at the errors."""
    found = checks.run_checks(tags=[tag], databases=["default"])
    for warning in (finding for finding in found if not finding.is_serious()):
        print(f"warmgate: {_line(warning)}", file=sys.stderr)
    if errors := [_line(finding) for finding in found if finding.is_serious()]:
        raise CommandError("\nwarmgate: ".join(errors))


def _line(finding: checks.CheckMessage) -> str:
    return f"{finding.msg} {finding.hint} ({finding.id})"


def _check(tag: str) -> Callable[[Callable[[], Findings]], None]:
    def register(find: Callable[[], Findings]) -> None:
        def run(databases: object = None, **options: Any) -> list[checks.CheckMessage]:
            return list(find()) if tag != DATA or databases else []

        checks.register(run, tag)

    return register


def _error(name: str, message: str, fix: str) -> checks.Error:
    return checks.Error(message, hint=fix, id=f"warmgate.{name}")


def _warning(name: str, message: str, fix: str) -> checks.Warning:
    return checks.Warning(message, hint=fix, id=f"warmgate.{name}")


@_check(SETTINGS)
def _replicas() -> Findings:
    if not settings.SERVING.replicated:
        return
    if queues.in_memory():
        yield _error("broker", "Replicas cannot share the in-memory broker.", "Set CELERY_BROKER_URL to a Redis URL.")
    if connection.vendor != "postgresql":
        yield _error("database", "Replicas cannot share SQLite.", "Set DATABASE_URL to a PostgreSQL URL.")
    if not settings.ENCRYPTION_KEY:
        yield _error(
            "encryption_key",
            "Each replica would make an encryption key of its own, and could not open the others' secrets.",
            f"Set WARMGATE_ENCRYPTION_KEY: to the content of encryption.key if you began with `serve`, or {_NEW_KEY}.",
        )
    if type(settings.SECRET_KEY) is SimpleLazyObject:
        yield _error(
            "session_key",
            "Each replica would make a session key of its own, and sign people out.",
            f"Set WARMGATE_SESSION_KEY; {_NEW_KEY}.",
        )
    if not settings.AUDIT_SIGNING_KEY:
        yield _error(
            "audit_key",
            "Each replica would sign the audit log with a key of its own.",
            f"Set WARMGATE_AUDIT_SIGNING_KEY: to the key in the data folder if you began with `serve`, or {_NEW_KEY}.",
        )
    if not settings.ORIGIN:
        yield _error(
            "origin", "The console's address is unknown.", "Set WARMGATE_ORIGIN, as in https://wg.example.com."
        )
    if pools.LOCAL in pools.offered():
        yield _error(
            "pools",
            "Replicas cannot share local pods, which belong to the process that started them.",
            "Set WARMGATE_KUBERNETES_POOLS, and leave WARMGATE_LOCAL_POOL unset. Or run `warmgate serve`.",
        )


@_check(SETTINGS)
def _secret_store() -> Findings:
    try:
        store.backend()
    except Refused as refusal:
        yield _error("secret_store", refusal.message, refusal.reason.action)


@_check(SETTINGS)
def _origins() -> Findings:
    for name in ("ORIGIN", "POD_CALLBACK_ORIGIN"):
        origin = getattr(settings, name)
        if origin and not re.fullmatch(r"https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d{1,5})?", origin):
            yield _error(
                "origin",
                f"WARMGATE_{name} is not an origin.",
                "Give a scheme, a host and perhaps a port, in lower case and with no path: https://wg.example.com.",
            )
            return
    secure, proxies = settings.ORIGIN.startswith("https://"), settings.SERVING.proxies
    if secure and proxies < 1:
        yield _error(
            "proxy",
            "An https origin needs a TLS proxy, and none is trusted: all visitors would share one sign-in limit.",
            "Set WARMGATE_TRUSTED_PROXIES to the number of proxies in front of the console.",
        )
    elif proxies and not secure:
        yield _error(
            "proxy",
            "A proxy is trusted, but the origin is not https: passwords and cookies would travel in the clear.",
            "Set WARMGATE_ORIGIN to the proxy's https address, as browsers see it.",
        )


@_check(SETTINGS)
def _kubernetes() -> Findings:
    cluster = settings.KUBERNETES
    if not cluster.pools:
        return
    for name in (*cluster.pools, cluster.namespace):
        if not _KUBERNETES_NAME.fullmatch(name) or (name == pools.LOCAL and name in cluster.pools):
            yield _error(
                "pools",
                f"`{name}` cannot name a pool or a namespace.",
                "Use up to 63 letters, digits and hyphens. The pool name `local` is taken.",
            )
    callback = urlsplit(settings.POD_CALLBACK_ORIGIN or settings.ORIGIN).hostname or "localhost"
    if is_loopback(callback) and not cluster.loopback_pods:
        yield _error(
            "callback",
            "Pods ask the console before each turn, and cannot reach it on loopback.",
            "Set WARMGATE_POD_CALLBACK_ORIGIN to an address of the console that pods can reach.",
        )


@_check(PODS)
def _pod_certificates() -> Findings:
    cluster = settings.KUBERNETES
    if not cluster.pools:
        return
    if cluster.tls_folder is None:
        yield _warning(
            "pod_tls",
            "Credentials go to pods in the clear, and anything that can reach a pod can configure it.",
            "Unset WARMGATE_KUBERNETES_INSECURE_HTTP, unless a service mesh gives pods mTLS.",
        )
    elif (expiry := certificates.expiry(cluster.tls_folder)) is None:
        yield _error(
            "pod_tls",
            f"{cluster.tls_folder} does not hold tls.crt, its tls.key and ca.crt, for mTLS to pods.",
            "Run `warmgate certs DIR`, and mount DIR/console there or set WARMGATE_KUBERNETES_TLS_DIR.",
        )
    elif expiry < now() + timedelta(days=30):
        yield _warning(
            "pod_tls",
            f"The certificate for mTLS to pods is valid only until {expiry:%Y-%m-%d}.",
            "Run `warmgate certs DIR` again, and apply the manifests.",
        )


@_check(DATA)
def _key_opens_secrets() -> Findings:
    if SealedSecret._meta.db_table not in connection.introspection.table_names():
        return
    try:
        sealed_secrets.check_key()
    except Refused as refusal:
        # One process may run on, for an admin to enter the secrets again. One replica among others may not.
        finding = _error if settings.SERVING.replicated else _warning
        yield finding("encryption_key", refusal.message, refusal.reason.action)


@_check(DATA)
def _connections_suffice() -> Findings:
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_setting('max_connections')::int")
        (allowed,) = cursor.fetchone()
    threads = workers.threads()
    busy_replicas = 2 if settings.SERVING.replicated else 1
    needed = settings.MAX_LIVE_RUNS + busy_replicas * (sum(threads.values()) - threads[queues.Queue.TURNS] + 15)
    if allowed < needed:
        yield _warning(
            "connections",
            f"PostgreSQL allows {allowed} connections, and {settings.MAX_LIVE_RUNS} live runs can need {needed}.",
            "Raise max_connections, or lower WARMGATE_MAX_LIVE_RUNS.",
        )
