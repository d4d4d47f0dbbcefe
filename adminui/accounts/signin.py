"""Sign-in is django-allauth's, which also limits attempts. This closes sign-up and records what happens."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.forms import LoginForm
from allauth.account.views import LoginView
from django.conf import settings
from django.contrib.auth import signals
from django.core.exceptions import ValidationError
from django.dispatch import receiver
from django.http import HttpRequest

from adminui.accounts.events import AccountEvent
from adminui.accounts.models import User
from adminui.audit import actor, log
from adminui.audit.models import Subject
from adminui.reasons import Refused, people
from adminui.web.forms import Form


class SignInForm(LoginForm, Form):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        for field in self.fields.values():
            field.help_text = ""
            field.widget.attrs.pop("placeholder", None)
        self.fields["login"].widget.attrs |= {"autofocus": True, "autocapitalize": "none", "spellcheck": "false"}

    def clean(self) -> Any:
        try:
            return super().clean()
        except ValidationError as error:
            if error.code == "too_many_login_attempts":
                self.refusal = Refused(people.TOO_MANY_ATTEMPTS)
            raise


class SignIn(LoginView):  # type: ignore[misc]
    form_class = SignInForm

    def get_context_data(self, **context: Any) -> Any:
        return super().get_context_data(sso=settings.OIDC["issuer"] and settings.OIDC["name"], **context)

    def form_invalid(self, form: SignInForm) -> Any:
        response = super().form_invalid(form)
        if form.refusal:
            response.status_code = form.refusal.reason.status
        return response


class Adapter(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": "The username or the password is wrong."
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, *arguments: Any, **options: Any) -> None:
        """The page that follows already shows that signing in or out worked."""


@receiver(signals.user_logged_in)
def _signed_in(user: User, **signal: Any) -> None:
    actor.current().name = user.username
    log.record(AccountEvent.SIGNED_IN, user.subject, method="sso" if user.sso_identity else "password")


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
