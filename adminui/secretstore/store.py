"""Secrets by name. Steps and rows pass the name; the value is fetched where it goes on the wire.

A store that cannot answer raises `Refused` with a reason of its own: never "missing", never "gone".
Outside the database, a rollback does not undo a write, so owe the duty or save the row first.
"""

import hmac
from functools import cache
from typing import Protocol

from django.conf import settings
from pydantic import SecretStr

from adminui.reasons import Refused, general, secrets
from adminui.secretstore import database
from adminui.secretstore.database import DATABASE


class Backend(Protocol):
    description: str

    def put(self, name: str, secret: SecretStr) -> None: ...
    def find(self, name: str) -> SecretStr | None: ...
    def delete(self, name: str) -> None: ...
    def names(self, prefix: str) -> list[str]: ...


def backend() -> Backend:
    """Checks the settings, and sends nothing."""
    match settings.SECRET_STORE:
        case "database":
            return DATABASE
        case "vault":
            return _vault(**settings.VAULT)
        case "azure":
            return _azure(**settings.AZURE)
    raise Refused(secrets.MISCONFIGURED, "`WARMGATE_SECRET_STORE` is `database`, `vault` or `azure`.")


@cache
def _vault(**options: str) -> Backend:
    from adminui.secretstore import vault

    return vault.VaultStore(vault.Settings(**options))


@cache
def _azure(**options: str) -> Backend:
    try:
        from adminui.secretstore import azure
    except ImportError:
        raise Refused(secrets.MISCONFIGURED, "In Warmgate's checkout, run `pip install '.[azure]'`.") from None
    return azure.AzureStore(azure.Settings(**options))


def put(name: str, secret: SecretStr) -> None:
    backend().put(name, secret)


def find(name: str) -> SecretStr | None:
    return backend().find(name)


def get(name: str) -> SecretStr:
    secret = find(name)
    if secret is None:
        raise Refused(general.SECRET_MISSING)
    return secret


def delete(name: str) -> None:
    """Returns only once the secret is gone. One that was never there counts as gone."""
    chosen = backend()
    chosen.delete(name)
    if chosen is not DATABASE:  # it may not have been moved yet
        DATABASE.delete(name)


def names(prefix: str) -> list[str]:
    return backend().names(prefix)


def fingerprint(secret: SecretStr) -> str:
    """Tells whether two secrets are the same, and nothing else.

    It is keyed, so a guess cannot be checked against it. Its key is itself a stored secret, so a fingerprint stays
    the same when the encryption key changes.
    """
    digest = hmac.digest(database.fingerprint_key(), secret.get_secret_value().encode(), "sha256")
    return f"fp_{digest[:8].hex()}"


def check() -> None:
    """One cheap round trip that writes nothing. Raises `Refused` unless the store and the encryption key both work."""
    database.check_key()
    if (chosen := backend()) is not DATABASE:
        chosen.find("health-check")
        if left := len(DATABASE.names("")):
            raise Refused(secrets.NOT_MOVED, f"{left} left.")


def description() -> str:
    """Where secrets rest, for people. It sends nothing and never refuses."""
    try:
        return backend().description
    except Refused:
        return "Not configured correctly"
