"""Who may open what. A view that declares nothing is closed to everyone."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect
from ninja.security import HttpBearer

from adminui.accounts import tokens
from adminui.accounts.models import User
from adminui.accounts.roles import Permission
from adminui.audit import actor
from adminui.reasons import Refused, general, people
from adminui.secretstore.shapes import masked
from adminui.web import budget, errors

View = TypeVar("View", bound=Callable[..., Any])

LONGEST_NOTE = 200


def requires(get: Permission | None = None, *, post: Permission | None = None) -> Callable[[View], View]:
    """The permission that each method needs. A method that is left out is not allowed."""

    def declare(view: View) -> View:
        needs = {"GET": get, "HEAD": get, "POST": post}
        vars(view)["permissions"] = {method: permission for method, permission in needs.items() if permission}
        return view

    return declare


def public(view: View) -> View:
    """Needs no sign-in: the view is open, or checks a credential of its own."""
    vars(view)["public"] = True
    return view


def user_of(request: HttpRequest) -> User:
    """The signed-in person, in a view or API route that requires a permission."""
    return cast(User, request.user)


def _admit(user: User, permission: Permission | None, note: str) -> None:
    who = actor.current()
    who.name, who.note = user.username, masked(note).strip()[:LONGEST_NOTE]
    if permission is None or not user.can(permission):
        raise Refused(general.NOT_PERMITTED)
    if permission is Permission.STOP:
        budget.POLLS.give_way()


class AccessMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable[..., Any], *route: object) -> HttpResponse | None:
        is_api = request.resolver_match and request.resolver_match.namespace == "api"
        if is_api or getattr(view, "public", False):
            return None
        if not request.user.is_authenticated:
            return _to_sign_in(request)
        if not request.user.role:
            return no_role(request)
        permissions: dict[str, Permission] = getattr(view, "permissions", {})
        if permissions and request.method not in permissions:
            return HttpResponseNotAllowed(list(permissions))
        try:
            _admit(request.user, permissions.get(request.method or ""), request.POST.get("audit_note", ""))
        except Refused as refusal:
            return errors.refuse(request, refusal)
        return None


def no_role(request: HttpRequest) -> HttpResponse:
    refusal = Refused(people.NO_ROLE)
    actor.current().name = request.user.get_username()
    errors.record_refusal(request, refusal)
    response = render(request, "accounts/no_role.html", {"refusal": refusal}, status=refusal.reason.status)
    response["HX-Refresh"] = "true"
    return response


def _to_sign_in(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        messages.error(request, "Your sign-in had expired, so nothing was done. Sign in and try again.")
        return redirect_to_login(errors.referring_page(request) or "/")
    sign_in = redirect_to_login(request.get_full_path())
    return HttpResponseClientRedirect(sign_in.url) if "HX-Request" in request.headers else sign_in


class Bearer(HttpBearer):
    """An API route's guard: `auth=START`."""

    def __init__(self, permission: Permission) -> None:
        super().__init__()
        self.permission = permission

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        user = tokens.holder(token.strip())
        if user:
            request.user = user
            _admit(user, self.permission, request.headers.get("X-Audit-Note", ""))
        return user


VIEW = Bearer(Permission.VIEW)
READ_CONTENT = Bearer(Permission.READ_CONTENT)
START = Bearer(Permission.START)
STOP = Bearer(Permission.STOP)
ADMINISTER = Bearer(Permission.ADMINISTER)


def abilities(request: HttpRequest) -> dict[str, Any]:
    """Lets a template ask `{% if can.start %}`."""
    user = getattr(request, "user", None)
    if not isinstance(user, User):
        return {}
    return {"me": user, "can": {permission.value: user.can(permission) for permission in Permission}}
