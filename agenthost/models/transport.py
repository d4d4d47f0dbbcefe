"""The HTTP client for whatever a pod calls: its provider and its console."""

import ssl
from functools import cache
from urllib.parse import urlsplit

import httpx2

from agenthost.wire.addresses import is_loopback


@cache
def tls_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def http_client(url: str, *, through_proxy: bool) -> httpx2.AsyncClient:
    """It follows no redirect, so no credential does. The caller sets the deadline, apart from that for connecting."""
    address = urlsplit(url)
    return httpx2.AsyncClient(
        verify=tls_context(),
        # A proxy could read a plain HTTP request, and has a loopback of its own.
        trust_env=through_proxy and address.scheme == "https" and not is_loopback(address.hostname),
        follow_redirects=False,
        timeout=httpx2.Timeout(None, connect=10),
    )
