"""Waitress, for the console and for the probes of a process that has no pages."""

import socket
import time
from collections.abc import Iterable
from importlib import import_module
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import waitress
from django.conf import settings
from django.core.management import CommandError
from django.core.wsgi import get_wsgi_application

Server = Any
THREADS = 8
DRAIN_SECONDS = 10


def listen(bind: str, port: int) -> socket.socket:
    try:
        return socket.create_server((bind, port), family=socket.AF_INET6 if ":" in bind else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {bind}:{port}: {error}. Choose another with --port.") from None


def of_console(listener: socket.socket) -> Server:
    console = get_wsgi_application()
    import_module(settings.ROOT_URLCONF)  # now, and not in the first request

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        # Probes and Prometheus name the pod's address, which no setting can list.
        if environ["PATH_INFO"] in ("/healthz", "/metrics"):
            environ["HTTP_HOST"] = "localhost"
        return console(environ, start_response)

    proxy = {
        "trusted_proxy": "*",
        "trusted_proxy_count": settings.SERVING.proxies,
        "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
    }
    return _server(
        application,
        listener,
        threads=THREADS,
        connection_limit=1000,
        max_request_body_size=4 * settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        # What comes with no word from a proxy, as pods' callbacks and probes do, is not redirected to HTTPS.
        url_scheme=settings.ORIGIN.partition(":")[0],
        **(proxy if settings.SERVING.proxies else {}),
    )


def drain(server: Server) -> None:
    deadline = time.monotonic() + DRAIN_SECONDS
    while time.monotonic() < deadline and any(
        channel.requests or channel.total_outbufs_len for channel in list(server.active_channels.values())
    ):
        time.sleep(0.02)


def of_probes(listener: socket.socket) -> Server:
    """An outage elsewhere is no reason to restart a process, so none is reported."""

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        start_response("200 OK", [("Content-Type", "text/plain")])
        return [b"ok\n"]

    return _server(application, listener, threads=1)


def _server(application: WSGIApplication, listener: socket.socket, **options: object) -> Server:
    return waitress.create_server(application, sockets=[listener], asyncore_use_poll=True, ident="warmgate", **options)
