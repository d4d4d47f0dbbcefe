"""Reads names, URLs, keys and headers as people paste them. No refusal quotes what was entered."""

import ipaddress
import re
from urllib.parse import urlsplit

from pydantic import SecretStr

from adminui.reasons import Refused, general
from adminui.reasons import capabilities as reasons
from agenthost.providers import TYPES
from agenthost.wire.addresses import keeps_secrets, plain_http_url
from agenthost.wire.configure import HEADER_NAME

MOST_HEADERS = 20
_FRAMING_HEADERS = {"host", "content-length", "transfer-encoding", "connection"}
_CLUSTER_SUFFIXES = (".svc", ".local", ".internal")


def provider_name(text: str) -> str:
    name = " ".join(text.split())
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9 ._-]{0,63}", name):
        raise Refused(reasons.NAME_INVALID)
    return name


def one_line(text: str, what: str) -> str:
    if not (text.strip() and text.strip().isprintable()):
        raise Refused(general.INVALID_INPUT, f"The {what} must be one line, and not blank.")
    return text.strip()


def url(text: str, *, in_cluster: bool = False) -> str:
    """An address that a credential may be sent to."""
    try:
        parts = urlsplit(text.strip())
        if "@" in parts.netloc:
            raise Refused(reasons.URL_HAS_CREDENTIALS)
        if parts.netloc and (parts.query or parts.fragment):
            raise Refused(reasons.URL_HAS_QUERY)
        address = plain_http_url(parts._replace(netloc=parts.netloc.lower()).geturl())
    except ValueError:
        raise Refused(reasons.URL_INVALID) from None
    if not keeps_secrets(address) and not (in_cluster and _is_private(parts.hostname or "")):
        raise Refused(reasons.URL_NOT_ENCRYPTED, "This is a public address." if in_cluster else "")
    return address


def provider_url(kind: str, text: str, *, in_cluster: bool) -> str:
    """The base URL, also when a whole endpoint was pasted."""
    parts = urlsplit(url(text, in_cluster=in_cluster))
    if TYPES[kind].bare_origin and parts.path:
        raise Refused(reasons.AZURE_URL_HAS_PATH)
    return parts._replace(path=re.sub(TYPES[kind].endpoint, "", parts.path)).geturl()


def api_key(key: SecretStr | None) -> SecretStr:
    value = key.get_secret_value().strip() if key else ""
    if not value:
        raise Refused(reasons.KEY_BLANK)
    if not _fits_a_header(value):
        raise Refused(reasons.KEY_MALFORMED)
    return SecretStr(value)


def headers(lines: SecretStr) -> dict[str, SecretStr]:
    found: dict[str, SecretStr] = {}
    for number, line in enumerate(lines.get_secret_value().splitlines(), 1):
        if not line.strip():
            continue
        name, _, value = (part.strip() for part in line.partition(":"))
        if not (HEADER_NAME.fullmatch(name) and value and _fits_a_header(value)):
            raise Refused(reasons.HEADERS_MALFORMED, f"Check line {number}.")
        if name.lower() in _FRAMING_HEADERS | {taken.lower() for taken in found}:
            raise Refused(reasons.HEADERS_MALFORMED, f"Line {number} repeats a header, or sets one that HTTP needs.")
        found[name] = SecretStr(value)
    if len(found) > MOST_HEADERS:
        raise Refused(reasons.HEADERS_MALFORMED, f"There are more than {MOST_HEADERS}.")
    return found


def header_lines(given: dict[str, SecretStr]) -> SecretStr:
    lines = [f"{name}: {value.get_secret_value().strip()}" for name, value in given.items()]
    if not all(map(_fits_a_header, lines)):
        raise Refused(reasons.HEADERS_MALFORMED)
    return SecretStr("\n".join(lines))


def _fits_a_header(value: str) -> bool:
    return value.isascii() and value.isprintable()


def _is_private(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return "." not in host or host.endswith(_CLUSTER_SUFFIXES)
    return not (address.is_global or address.is_link_local)
