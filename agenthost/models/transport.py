"""The HTTP client for whatever a pod calls: its provider and its console."""

import ssl
from functools import cache
from urllib.parse import urlsplit

import httpx2

from agenthost.wire.addresses import LOOPBACK_HOSTS


@cache
def tls_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def http_client(url: str, *, through_proxy: bool) -> httpx2.AsyncClient:
    """It follows no redirect, so no credential does. The caller sets the deadline, apart from that for connecting."""
    loopback = urlsplit(url).hostname in LOOPBACK_HOSTS
    return httpx2.AsyncClient(
        verify=tls_context(),
        trust_env=through_proxy and not loopback,
        follow_redirects=False,
        timeout=httpx2.Timeout(None, connect=10),
    )
