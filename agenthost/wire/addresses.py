"""What both sides ask of an address."""

from ipaddress import ip_address
from urllib.parse import urlsplit


def is_loopback(host: str | None) -> bool:
    try:
        return ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def keeps_secrets(url: str) -> bool:
    """Whether what is sent to this address is encrypted, or stays on this machine."""
    try:
        parts = urlsplit(url)
        # HTTP libraries disagree on which host these leave.
        plain = url.isprintable() and " " not in url and not {"@", "\\"} & set(parts.netloc) and parts.port != 0
    except ValueError:
        return False
    safe = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))
    return plain and safe and bool(parts.hostname)


def plain_http_url(url: str) -> str:
    """A URL is shown and stored, so one that could carry a credential is refused."""
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in url or not url.isprintable():
        raise ValueError("must be an http:// or https:// URL")
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise ValueError("must have no user name, password, query or fragment")
    return url
