"""Secrets by name. Steps and rows pass the name; the value is fetched where it goes on the wire."""

import hmac
import os

from pydantic import SecretStr

from adminui.reasons import Refused, general
from adminui.secretstore.models import SealedSecret
from adminui.secretstore.sealing import seal, unseal

_FINGERPRINT_KEY = "fingerprint-key"


def put(name: str, secret: SecretStr) -> None:
    row = SealedSecret(name=name, sealed=seal(name, secret.get_secret_value().encode()))
    SealedSecret.objects.bulk_create(
        [row], update_conflicts=True, unique_fields=["name"], update_fields=["sealed", "stored_at"]
    )


def find(name: str) -> SecretStr | None:
    sealed = SealedSecret.objects.filter(name=name).values_list("sealed", flat=True).first()
    return None if sealed is None else SecretStr(unseal(name, sealed).decode())


def get(name: str) -> SecretStr:
    secret = find(name)
    if secret is None:
        raise Refused(general.SECRET_MISSING)
    return secret


def delete(name: str) -> None:
    """Returns only once the secret is gone. One that was never there counts as gone."""
    SealedSecret.objects.filter(name=name).delete()


def names(prefix: str) -> list[str]:
    return list(SealedSecret.objects.filter(name__startswith=prefix).values_list("name", flat=True))


def fingerprint(secret: SecretStr) -> str:
    """Tells whether two secrets are the same, and nothing else.

    It is keyed, so a guess cannot be checked against it. Its key is itself a stored secret, so a fingerprint stays
    the same when the encryption key changes.
    """
    spare = {"sealed": seal(_FINGERPRINT_KEY, os.urandom(32))}
    row, _ = SealedSecret.objects.get_or_create(name=_FINGERPRINT_KEY, defaults=spare)
    digest = hmac.digest(unseal(row.name, row.sealed), secret.get_secret_value().encode(), "sha256")
    return f"fp_{digest[:8].hex()}"
