"""Changing the encryption key, and moving to another store. Each can be cut off at any point and run again."""

from secrets import token_urlsafe

from django.conf import settings

from adminui.audit import log
from adminui.audit.models import Subject
from adminui.reasons import Refused, general, secrets
from adminui.secretstore import database, keys, store
from adminui.secretstore.database import DATABASE
from adminui.secretstore.events import StoreEvent
from adminui.secretstore.models import SealedSecret
from adminui.secretstore.sealing import seal, unseal

_STORE = Subject("secret_store", "", "Secret store")


def rotate_key() -> int:
    """Puts a new key first in the key file, unless the keys come from the setting, and reseals with the first."""
    with database.holding_keys(alone=True):
        database.check_key()
        if not settings.ENCRYPTION_KEY:
            keys.write([token_urlsafe(32), *keys.current()])
            log.record(StoreEvent.KEY_ADDED, _STORE)
        elif len(keys.current()) == 1:
            raise Refused(secrets.KEY_IN_SETTING)
    return _reseal()


def drop_old_keys() -> int:
    if settings.ENCRYPTION_KEY:
        raise Refused(secrets.KEY_IN_SETTING)
    newest, *old = keys.current()
    _reseal()  # committed before any key goes: a rotation may have been cut off
    with database.holding_keys(alone=True):
        if old and keys.current()[0] == newest:
            keys.write([newest])
            log.record(StoreEvent.OLD_KEYS_DROPPED, _STORE, count=len(old))
            return len(old)
    return 0


def _reseal() -> int:
    count = 0
    with database.holding_keys(alone=True):
        newest, *old = keys.current()
        for name, sealed in SealedSecret.objects.values_list("name", "sealed"):
            if unseal(name, sealed, [newest]) is not None:
                continue
            if (plain := unseal(name, sealed, old)) is None:
                raise Refused(general.SECRET_UNREADABLE, f"It is `{name}`; see `warmgate secrets discard-unreadable`.")
            count += SealedSecret.objects.filter(name=name).update(sealed=seal(name, plain))
        if count:
            log.record(StoreEvent.RESEALED, _STORE, count=count)
    return count


def unreadable() -> list[str]:
    present = keys.present()
    rows = SealedSecret.objects.order_by("name").values_list("name", "sealed")
    return [name for name, sealed in rows if unseal(name, sealed, present) is None]


def discard_unreadable() -> list[str]:
    with database.holding_keys(alone=True):
        names = unreadable()
        for name in names:
            DATABASE.delete(name)
            log.record(StoreEvent.DISCARDED, _STORE, name=name)
    return names


def move(*, prefer: str | None = None) -> int:
    """A row goes only after the chosen store has given its value back."""
    target = store.backend()
    if target is DATABASE:
        raise Refused(secrets.MISCONFIGURED, "Set `WARMGATE_SECRET_STORE` to the store to move to.")
    names = DATABASE.names("")
    for name in names:
        if (secret := DATABASE.find(name)) is None:
            continue
        there = target.find(name)
        if there not in (None, secret) and not prefer:
            raise Refused(secrets.MOVE_CONFLICT, f"It is `{name}`.")
        if there is None or prefer == "database":
            target.put(name, secret)
            if target.find(name) != secret:
                raise Refused(secrets.UNAVAILABLE, f"It did not give `{name}` back.")
        with log.change():
            DATABASE.delete(name)
            log.record(StoreEvent.MOVED, _STORE, name=name, store=settings.SECRET_STORE)
    return len(names)
