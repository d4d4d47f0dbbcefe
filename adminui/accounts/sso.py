"""OIDC single sign-on. django-allauth speaks the protocol; who the person is, and their role, is decided here.

allauth's own linking is never reached, so it matches nobody by e-mail and stores neither claims nor tokens.
"""

import hashlib
import re
from functools import partial
from typing import Any

import requests
from allauth.core import ratelimit
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.base import AuthError
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.hashers import make_password
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from adminui.accounts import people
from adminui.accounts.access import public
from adminui.accounts.events import AccountEvent
from adminui.accounts.models import User
from adminui.accounts.roles import Role
from adminui.audit import actor, log
from adminui.audit.models import Subject
from adminui.clients import http
from adminui.reasons import Refused
from adminui.reasons import people as reasons
from adminui.secretstore.remote import TIMEOUT, is_safe_base_url

PROVIDER = "sso"
_NO_ANSWER = "The identity provider gave no usable answer."
Claims = dict[str, Any]


@public
def begin(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("account_login")
    return _through(oidc.login, request)


@public
def callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _through(oidc.callback, request)


def _through(view: Any, request: HttpRequest) -> HttpResponse:
    if not settings.OIDC["issuer"]:
        raise Http404
    try:
        # allauth trusts an ID token for having come over TLS.
        if not (is_safe_base_url(settings.OIDC["issuer"]) and settings.OIDC["client_id"]):
            raise Refused(reasons.SSO_FAILED, "It needs a client id, and an issuer that is https:// or loopback.")
        # Anyone may begin, and each beginning saves a session and can end in an audit event.
        if view is oidc.login and not ratelimit.consume(request, action="sso"):
            raise Refused(reasons.TOO_MANY_ATTEMPTS)
        response: HttpResponse = view(request, PROVIDER)
    except Refused as refused:
        refusal = refused
    except (requests.RequestException, KeyError, ValueError):
        refusal = Refused(reasons.SSO_FAILED, _NO_ANSWER)
    else:
        return response
    return render(request, "socialaccount/failed.html", {"refusal": refusal}, status=refusal.reason.status)


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def list_apps(self, request: HttpRequest, **wanted: Any) -> list[SocialApp]:
        options = settings.OIDC
        app = SocialApp(provider="openid_connect", provider_id=PROVIDER, name=options["name"])
        app.client_id, app.secret = options["client_id"], options["client_secret"]
        scopes = sorted({"openid", *options["scopes"].replace(",", " ").split()})
        app.settings = {"server_url": options["issuer"], "scope": scopes, "oauth_pkce_enabled": True}
        return [app] if options["issuer"] else []

    def get_requests_session(self) -> requests.Session:
        session = http.session(through_proxy=settings.OIDC["issuer"].startswith("https://"))
        session.request = partial(session.request, timeout=TIMEOUT)  # type: ignore[method-assign]
        return session

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        profile, token = (sociallogin.account.extra_data.get(part, {}) for part in ("userinfo", "id_token"))
        if not token.get("sub") or token["sub"] != profile.get("sub"):
            raise _failure("The ID token is missing, or is about someone else.")
        auth.login(request, admit(profile | token), settings.AUTHENTICATION_BACKENDS[0])
        raise ImmediateHttpResponse(redirect(sociallogin.get_redirect_url(request) or "/"))

    def on_authentication_error(
        self, request: HttpRequest, provider: object, *, error: str, extra_context: dict[str, Any], **more: Any
    ) -> None:
        if not extra_context.get("state"):  # anyone can send this, so it is no event
            stray = "This sign-in was not started in this browser, or has expired."
            raise Refused(reasons.SSO_FAILED, _NO_ANSWER if more.get("exception") else stray)
        if error == AuthError.CANCELLED:
            raise _failure("It was cancelled or denied at the identity provider.")
        raise _failure("The identity provider did not confirm it.")


def _failure(detail: str) -> Refused:
    refusal = Refused(reasons.SSO_FAILED, detail)
    log.record(AccountEvent.SIGN_IN_FAILED, Subject("stranger", "", "single sign-on"), refusal)
    return refusal


def admit(claims: Claims) -> User:
    """The person that these claims are about, with the role that their groups give now, even if that is none."""
    identity = hashlib.sha256(f"{claims['iss']}\n{claims['sub']}".encode()).hexdigest()
    role = role_for(claims)
    with actor.acting_as(actor.Actor(request_id=actor.current().request_id)), log.change():
        newcomer = {"username": lambda: _free_name(claims, identity), "role": role, "password": make_password(None)}
        user, created = User.objects.get_or_create(sso_identity=identity, defaults=newcomer)
        if created:
            log.record(AccountEvent.ADDED, user.subject, role=role, source="sso")
        people.write_role(user, role, source="sso")
    return user


def role_for(claims: Claims) -> str:
    """The first role, in `Role`'s order, that one of their groups gives."""
    name = settings.OIDC["groups_claim"]
    found: Any = claims
    for part in [name] if name in claims else name.split("."):
        found = found.get(part) if isinstance(found, dict) else None
    groups = found if isinstance(found, list) else [found]
    return next((role for role in Role.values if any(group in groups for group in settings.OIDC_GROUPS[role])), "")


def _free_name(claims: Claims, identity: str) -> str:
    wanted = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    name = re.sub(r"[^a-z0-9.@+_-]+", "-", wanted.lower()).strip("-")[:130] or "person"
    taken = name in people.RESERVED or User.objects.filter(username=name).exists()
    return f"{name}+sso-{identity[:8]}" if taken else name
