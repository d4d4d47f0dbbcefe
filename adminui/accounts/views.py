from uuid import UUID

from allauth.core import ratelimit
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import path, reverse

from adminui.accounts import people, tokens
from adminui.accounts.access import requires, user_of
from adminui.accounts.forms import NewPersonForm, OwnPasswordForm, PersonForm
from adminui.accounts.models import ApiToken, User
from adminui.accounts.roles import Permission, Role
from adminui.reasons import Refused
from adminui.reasons import people as reasons
from adminui.web.forms import form_page, posted
from adminui.web.listing import Listing
from adminui.web.navigation import Section, menu_path

PEOPLE = Listing("people", "accounts/people.html", "username", ["username", "role", "date_joined", "last_login"])


@requires(Permission.VIEW)
def person_list(request: HttpRequest) -> HttpResponseBase:
    return PEOPLE.respond(request, User.objects.all())


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def person_new(request: HttpRequest) -> HttpResponse:
    def add(form: NewPersonForm) -> str:
        messages.success(request, f"{people.add(**form.cleaned_data).username} can now sign in.")
        return reverse("people")

    form = NewPersonForm(posted(request))
    return form_page(request, form, add, title="Add a person", submit_label="Add person", back=reverse("people"))


@requires(Permission.VIEW, post=Permission.ADMINISTER)
def person(request: HttpRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)

    def save(form: PersonForm) -> str:
        people.update(user, **form.cleaned_data)
        update_session_auth_hash(request, user)
        messages.success(request, f"Saved {user.username}.")
        return reverse("people")

    form = PersonForm(posted(request), initial={"role": user.role})
    shown = {"person": user, "tokens": user.tokens.order_by("-id")}
    is_last_admin = list(User.objects.filter(role=Role.ADMIN)[:2]) == [user]
    return form_page(request, form, save, "accounts/person.html", is_last_admin=is_last_admin, **shown)


@requires(Permission.VIEW, post=Permission.VIEW)
def me(request: HttpRequest) -> HttpResponse:
    user = user_of(request)

    def change(form: OwnPasswordForm) -> str:
        if not ratelimit.consume(request, action="change_password"):
            raise Refused(reasons.TOO_MANY_ATTEMPTS)
        if not user.check_password(form.cleaned_data["present"].get_secret_value()):
            raise Refused(reasons.WRONG_PASSWORD)
        people.set_password(user, form.cleaned_data["password"])
        update_session_auth_hash(request, user)
        messages.success(request, "Your password is changed, and you are signed out everywhere else.")
        return reverse("me")

    form = OwnPasswordForm(posted(request))
    return form_page(request, form, change, "accounts/me.html", person=user, tokens=user.tokens.order_by("-id"))


@requires(post=Permission.ADMINISTER)
def person_remove(request: HttpRequest, pk: int) -> HttpResponse:
    people.remove(get_object_or_404(User, pk=pk))
    return redirect("people")


@requires(post=Permission.VIEW)
def token_revoke(request: HttpRequest, pk: UUID) -> HttpResponse:
    token = get_object_or_404(ApiToken, pk=pk)
    tokens.revoke(token, by=user_of(request))
    messages.success(request, f"Revoked {token.name}.")
    return redirect("me") if token.user == request.user else redirect("person", token.user_id)


urlpatterns = [
    path("people/me/", me, name="me"),
    menu_path("people/", person_list, name="people", section=Section.SETTINGS, icon="users"),
    path("people/new/", person_new, name="person_new"),
    path("people/<int:pk>/", person, name="person"),
    path("people/<int:pk>/remove/", person_remove, name="person_remove"),
    path("people/tokens/<uuid:pk>/revoke/", token_revoke, name="token_revoke"),
]
