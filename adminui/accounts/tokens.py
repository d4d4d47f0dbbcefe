"""API tokens. Only a hash is kept, so a token is seen once, in the terminal that made it."""

import hashlib
import secrets
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils.timezone import now
from pydantic import SecretStr

from adminui.accounts.events import AccountEvent
from adminui.accounts.models import ApiToken, User
from adminui.accounts.roles import Permission
from adminui.audit import log, sql
from adminui.reasons import Refused, general


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def create(user: User, *, name: str = "API token", days: int = 90) -> SecretStr:
    token = f"wg_{secrets.token_urlsafe(32)}"
    with log.change():
        row = ApiToken.objects.create(user=user, name=name, digest=digest(token), expires_at=now() + timedelta(days))
        log.record(AccountEvent.TOKEN_CREATED, user.subject, token=row.pk, name=name, expires_at=row.expires_at)
    return SecretStr(token)


def revoke(token: ApiToken, *, by: User) -> None:
    if token.user_id != by.pk and not by.can(Permission.ADMINISTER):
        raise Refused(general.NOT_PERMITTED)
    with log.change():
        if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=now()):
            log.record(AccountEvent.TOKEN_REVOKED, token.user.subject, token=token.pk, name=token.name)


@sql.prepared
def _holders(hashed: str, moment: datetime) -> QuerySet[User]:
    return User.objects.filter(tokens__digest=hashed, tokens__revoked_at=None, tokens__expires_at__gt=moment)


def holder(token: str) -> User | None:
    return next(iter(_holders(digest(token), now())), None)
