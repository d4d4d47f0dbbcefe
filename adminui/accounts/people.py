"""Adding people, and changing what they may do."""

from django.contrib.auth.hashers import make_password
from django.db import IntegrityError
from pydantic import SecretStr

from adminui.accounts.events import AccountEvent
from adminui.accounts.models import User
from adminui.accounts.roles import Role
from adminui.audit import log
from adminui.reasons import Refused
from adminui.reasons import people as reasons


def named(username: str) -> User:
    user = User.objects.filter(username=username.strip().lower()).first()
    if user is None:
        raise Refused(reasons.UNKNOWN)
    return user


def add(*, username: str, role: str, password: SecretStr) -> User:
    hashed = make_password(password.get_secret_value())  # slow, so outside the transaction
    try:
        with log.change():
            user = User.objects.create(username=username.strip().lower(), role=role, password=hashed)
            log.record(AccountEvent.ADDED, user.subject, role=role)
    except IntegrityError:
        raise Refused(reasons.NAME_TAKEN) from None
    return user


def set_role(user: User, role: str) -> None:
    if role == user.role:
        return
    with log.change():
        _keep_an_admin(besides=user)
        log.record(AccountEvent.ROLE_CHANGED, user.subject, was=user.role, role=role)
        user.role = role
        user.save(update_fields=["role"])


def set_password(user: User, password: SecretStr) -> None:
    """Signs the person out everywhere."""
    user.set_password(password.get_secret_value())
    with log.change():
        user.save(update_fields=["password"])
        log.record(AccountEvent.PASSWORD_SET, user.subject)


def remove(user: User) -> None:
    with log.change():
        _keep_an_admin(besides=user)
        log.record(AccountEvent.REMOVED, user.subject, role=user.role)
        user.delete()


def _keep_an_admin(*, besides: User) -> None:
    """Locks the admins, so that two of them cannot demote each other at once."""
    admins = User.objects.select_for_update().filter(role=Role.ADMIN).order_by("pk").values_list("pk", flat=True)
    if list(admins) == [besides.pk]:
        raise Refused(reasons.LAST_ADMIN)
