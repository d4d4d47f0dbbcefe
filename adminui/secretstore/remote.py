"""What the stores outside the database share."""

import re

from adminui.reasons import Refused, secrets
from agenthost.wire.addresses import keeps_secrets

TIMEOUT = 5


def require(condition: object, detail: str) -> None:
    if not condition:
        raise Refused(secrets.MISCONFIGURED, detail)


def is_safe_base_url(url: str) -> bool:
    """It is shown, so it has no query either."""
    return keeps_secrets(url) and not {"?", "#"} & set(url)


def require_url(url: str, setting: str) -> None:
    require(is_safe_base_url(url), f"`{setting}` must be an https:// address, or a loopback one.")


def require_prefix(prefix: str, setting: str) -> None:
    """There is no default: two installations under one prefix would each reap the other's run credentials."""
    require(
        len(prefix) <= 32 and re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", prefix),
        f"`{setting}` must name this installation alone, such as `warmgate-prod`: "
        "up to 32 small letters, digits and single hyphens.",
    )


def refusal_for(status: int | None, store: str) -> Refused:
    reason = secrets.DENIED if status in (401, 403) else secrets.UNAVAILABLE
    return Refused(reason, f"{store} replied with HTTP {status}.")
