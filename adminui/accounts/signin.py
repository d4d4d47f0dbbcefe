"""Sign-in is django-allauth's, which also limits attempts. This closes sign-up and records what happens."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.contrib.auth import signals
from django.dispatch import receiver
from django.http import HttpRequest

from adminui.accounts.events import AccountEvent
from adminui.accounts.models import User
from adminui.audit import actor, log
from adminui.audit.models import Subject


class Adapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, *arguments: Any, **options: Any) -> None:
        """The page that follows already shows that signing in or out worked."""


@receiver(signals.user_logged_in)
def _signed_in(user: User, **signal: Any) -> None:
    actor.current().name = user.username
    log.record(AccountEvent.SIGNED_IN, user.subject)


@receiver(signals.user_logged_out)
def _signed_out(user: User | None, **signal: Any) -> None:
    if user:
        actor.current().name = user.username
        log.record(AccountEvent.SIGNED_OUT, user.subject)


@receiver(signals.user_login_failed)
def _sign_in_failed(credentials: dict[str, str], **signal: Any) -> None:
    # An unknown name is not recorded: it may be a password typed into the wrong box.
    user = User.objects.filter(username=credentials.get("username", "").lower()).first()
    log.record(AccountEvent.SIGN_IN_FAILED, user.subject if user else Subject("stranger", "", "unknown username"))
