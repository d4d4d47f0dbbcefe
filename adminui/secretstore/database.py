"""The default store: sealed rows in the console's own database."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection
from pydantic import SecretStr

from adminui.audit import log, sql
from adminui.reasons import Refused, general
from adminui.secretstore import keys
from adminui.secretstore.models import SealedSecret
from adminui.secretstore.sealing import seal, unseal

_FINGERPRINT_KEY = "fingerprint-key"
_KEY_LOCK = 0x7761726D6B657973


@contextmanager
def holding_keys(*, alone: bool = False) -> Iterator[None]:
    """A transaction. A rotation holds the keys alone, so no writer commits under a key that it has left behind."""
    with log.change(savepoint=False):
        if connection.vendor == "postgresql":  # SQLite's transaction already holds the only write lock
            with connection.cursor() as cursor:
                cursor.execute(f"SELECT pg_advisory_xact_lock{'' if alone else '_shared'}(%s)", [_KEY_LOCK])
        yield


def _read(name: str) -> bytes | None:
    for _ in range(2):  # a rotation may end between reading the row and reading the keys
        found = sql.rows(f"SELECT sealed FROM {SealedSecret._meta.db_table} WHERE name = %s", name)
        if not found:
            return None
        if (plain := unseal(name, found[0][0], keys.current())) is not None:
            return plain
    raise Refused(general.SECRET_UNREADABLE)


def fingerprint_key() -> bytes:
    """It stays here whichever store is in use, so fingerprints outlast both a move and a rotation."""
    while (key := _read(_FINGERPRINT_KEY)) is None:
        with holding_keys():
            row = SealedSecret(name=_FINGERPRINT_KEY, sealed=seal(_FINGERPRINT_KEY, os.urandom(32)))
            SealedSecret.objects.bulk_create([row], ignore_conflicts=True)
    return key


def check_key() -> None:
    """Refuses if the encryption key is lost, or is not this database's."""
    if _read(_FINGERPRINT_KEY) is None and (name := SealedSecret.objects.values_list("name", flat=True).first()):
        _read(name)


class DatabaseStore:
    description = "Encrypted in the database"

    def put(self, name: str, secret: SecretStr) -> None:
        with holding_keys():
            row = SealedSecret(name=name, sealed=seal(name, secret.get_secret_value().encode()))
            sql.insert(row, on_conflict="(name) DO UPDATE SET sealed = excluded.sealed, stored_at = excluded.stored_at")

    def find(self, name: str) -> SecretStr | None:
        plain = _read(name)
        return None if plain is None else SecretStr(plain.decode())

    def delete(self, name: str) -> None:
        with holding_keys():  # before the row's lock, or a rotation and a later `put` could wait for each other
            SealedSecret.objects.filter(name=name).delete()

    def names(self, prefix: str) -> list[str]:
        rows = SealedSecret.objects.filter(name__startswith=prefix).exclude(name=_FINGERPRINT_KEY)
        return [name for name in rows.values_list("name", flat=True) if name.startswith(prefix)]  # SQLite ignores case


DATABASE = DatabaseStore()
