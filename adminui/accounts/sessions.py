"""The two reads that every request begins with, as prepared statements."""

from datetime import datetime
from typing import Any

from allauth.account.auth_backends import AuthenticationBackend
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils.timezone import now

from adminui.accounts.models import User
from adminui.audit import sql


@sql.prepared
def _unexpired(key: str, moment: datetime) -> QuerySet[Session]:
    return Session.objects.filter(session_key=key, expire_date__gt=moment)


class SessionStore(db.SessionStore):
    def load(self) -> Any:
        if self.session_key and (found := _unexpired(self.session_key, now())):
            return self.decode(found[0].session_data)
        return super().load()  # which also forgets the key


class Backend(AuthenticationBackend):  # type: ignore[misc]
    def get_user(self, user_id: object) -> User | None:
        user = sql.by_id(User, user_id)
        return user if user and self.user_can_authenticate(user) else None
