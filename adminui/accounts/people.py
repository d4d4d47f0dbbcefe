"""Adding people, and changing what they may do."""

import re
import secrets

from django.contrib.auth.hashers import make_password
from django.db import IntegrityError, connection
from pydantic import SecretStr

from adminui.accounts.events import AccountEvent
from adminui.accounts.models import User
from adminui.accounts.roles import Role
from adminui.audit import actor, log
from adminui.reasons import Refused
from adminui.reasons import people as reasons

RESERVED = frozenset({actor.SYSTEM, actor.ANONYMOUS, "terminal"})
"""The audit log's names for the console itself."""


def named(username: str) -> User:
    user = User.objects.filter(username=username.strip().lower()).first()
    if user is None:
        raise Refused(reasons.UNKNOWN)
    return user


def add(*, username: str, role: str, password: SecretStr) -> User:
    username = username.strip().lower()
    if username in RESERVED or not re.fullmatch(r"[\w.@+-]{1,150}", username, re.ASCII):
        raise Refused(reasons.NAME_UNUSABLE)
    hashed = _hashed(password)
    try:
        with log.change():
            user = User.objects.create(username=username, role=role, password=hashed)
            log.record(AccountEvent.ADDED, user.subject, role=role)
    except IntegrityError:
        raise Refused(reasons.NAME_TAKEN) from None
    return user


def set_role(user: User, role: str) -> None:
    if role == user.role:
        return
    _require_local(user)
    with log.change():
        _keep_an_admin(besides=user)
        write_role(user, role)


def write_role(user: User, role: str, **why: str) -> None:
    """Inside a change, and without the guards of `set_role`."""
    if role != user.role:
        log.record(AccountEvent.ROLE_CHANGED, user.subject, was=user.role, role=role, **why)
        user.role = role
        user.save(update_fields=["role"])


def set_password(user: User, password: SecretStr) -> None:
    update(user, role=None, password=password)


def update(user: User, *, role: str | None, password: SecretStr | None) -> None:
    """Both, or neither. A new password signs the person out everywhere."""
    hashed = _hashed(password) if password else None
    with log.change():
        if role:
            set_role(user, role)
        if hashed:
            _write_password(user, hashed)


def _hashed(password: SecretStr) -> str:
    """It is slow, so do it before the transaction: on SQLite every other writer would wait."""
    return make_password(password.get_secret_value())


def _write_password(user: User, hashed: str) -> None:
    _require_local(user)
    user.password = hashed
    user.save(update_fields=["password"])
    log.record(AccountEvent.PASSWORD_SET, user.subject)


def remove(user: User) -> None:
    with log.change():
        _keep_an_admin(besides=user)
        log.record(AccountEvent.REMOVED, user.subject, role=user.role)
        user.delete()


def recover(username: str) -> SecretStr:
    """Makes this person an admin who can sign in at once, with the password returned."""
    password = SecretStr(secrets.token_urlsafe(15))
    if user := User.objects.filter(username=username.strip().lower()).first():
        set_password(user, password)
    else:
        user = add(username=username, role=Role.ADMIN, password=password)
    with log.change():
        write_role(user, Role.ADMIN)
        # allauth clears one key at a time, and the address that they will come from is not known here.
        with connection.cursor() as cursor:
            cursor.execute("DELETE FROM accounts_cache WHERE cache_key LIKE %s", ["%:login_failed:%"])
        log.record(AccountEvent.RECOVERED, user.subject)
    return password


def _require_local(user: User) -> None:
    if user.sso_identity:
        raise Refused(reasons.SSO_MANAGED)


def _keep_an_admin(*, besides: User) -> None:
    """Locks the admins, so that two of them cannot demote each other at once."""
    admins = User.objects.select_for_update().filter(role=Role.ADMIN).order_by("pk").values_list("pk", flat=True)
    if list(admins) == [besides.pk]:
        raise Refused(reasons.LAST_ADMIN)
