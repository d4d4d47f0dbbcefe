"""Reads what people paste from GitHub's pages. No refusal quotes what was entered."""

import re
import textwrap
from urllib.parse import urlsplit

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import SecretStr

from adminui.capabilities import entry
from adminui.clients import github
from adminui.reasons import Reason, Refused
from adminui.reasons import github as reasons

_OWNER = r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}"
_PEM = re.compile(r"-----BEGIN ((?:RSA )?PRIVATE KEY)-----(.*?)-----END \1-----", re.DOTALL)


def addresses(text: str) -> dict[str, str]:
    """The `web_url` and `api_url` of the GitHub that this is any page of."""
    parts = urlsplit(entry.url(text if "://" in text else f"https://{text.strip()}"))
    is_public = parts.netloc in ("www.github.com", "api.github.com")
    web_url = github.PUBLIC if is_public else f"{parts.scheme}://{parts.netloc}"
    return {"web_url": web_url, "api_url": github.api_url_of(web_url)}


def client_id(text: str) -> str:
    """A client secret has 40 characters, so one pasted here is not stored."""
    return _whole(r"[A-Za-z0-9._-]{8,32}", text, reasons.CLIENT_ID_INVALID)


def app_id(text: str) -> str:
    return _whole(r"[0-9]{1,18}|Iv[A-Za-z0-9.]{8,30}", text, reasons.APP_ID_INVALID)


def organization(text: str) -> str:
    name = text.strip().rstrip("/").rpartition("/")[2].removeprefix("@")
    return name and _whole(_OWNER, name, reasons.ORGANIZATION_INVALID)


def repository_name(text: str) -> str:
    """`owner/name`, also from a web or clone address."""
    path, was_address = re.subn(r"^(\w+://[^/]+/|git@[^:]+:|(www\.)?github\.com/)", "", text.strip())
    steps = [step.strip() for step in re.split(r"[?#]", path)[0].strip("/").split("/")]
    name = "/".join(steps[:2] if was_address else steps).removesuffix(".git")
    return _whole(rf"{_OWNER}/(?!\.+$)[A-Za-z0-9._-]{{1,100}}", name, reasons.REPOSITORY_NAME_INVALID)


def private_key(pasted: SecretStr | None) -> SecretStr:
    """Also when its line ends became spaces, or a backslash and an n."""
    found = _PEM.search(pasted.get_secret_value() if pasted else "")
    if not found:
        raise Refused(reasons.PRIVATE_KEY_INVALID)
    lines = textwrap.wrap(re.sub(r"\\[rn]|\s", "", found[2]), 64)
    pem = "\n".join([f"-----BEGIN {found[1]}-----", *lines, f"-----END {found[1]}-----", ""])
    try:
        key = load_pem_private_key(pem.encode(), None)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise Refused(reasons.PRIVATE_KEY_INVALID)
    return SecretStr(pem)


def _whole(pattern: str, text: str, otherwise: Reason) -> str:
    if not re.fullmatch(pattern, text.strip()):
        raise Refused(otherwise)
    return text.strip()
