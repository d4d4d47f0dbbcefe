"""The encryption keys, which are never in the database. The first one seals; any of them opens."""

from pathlib import Path

from django.conf import settings

from adminui import home
from adminui.reasons import Refused, secrets
from adminui.secretstore.models import SealedSecret
from agenthost.disk import write_whole


def file() -> Path:
    return settings.HOME / "encryption.key"


def present() -> list[str]:
    """Read at each use, so that a running console follows a rotation."""
    text = settings.ENCRYPTION_KEY or (file().read_text() if file().exists() else "")
    return [key.strip() for key in text.replace("\n", ",").split(",") if key.strip()]


def current() -> list[str]:
    """Makes the first key, but never over secrets that an earlier one sealed."""
    if keys := present():
        return keys
    if not SealedSecret.objects.exists():
        home.key_file(file())
    # Read again either way: another process may have made the key, and sealed with it, meanwhile.
    if keys := present():
        return keys
    raise Refused(secrets.KEY_LOST)


def write(keys: list[str]) -> None:
    """Whole or not at all, and on disk before anything is sealed with it."""
    write_whole(file().resolve(), "".join(f"{key}\n" for key in keys))
