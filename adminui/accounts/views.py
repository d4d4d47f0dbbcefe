from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from adminui.accounts import people, tokens
from adminui.accounts.access import requires
from adminui.accounts.forms import NewPersonForm, PersonForm
from adminui.accounts.models import ApiToken, User
from adminui.accounts.roles import Permission
from adminui.web.forms import form_page, posted
from adminui.web.listing import Listing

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
        people.set_role(user, form.cleaned_data["role"])
        if password := form.cleaned_data["password"]:
            people.set_password(user, password)
        messages.success(request, f"Saved {user.username}.")
        return reverse("people")

    form = PersonForm(posted(request), initial={"role": user.role})
    return form_page(request, form, save, "accounts/person.html", person=user, tokens=user.tokens.order_by("-id"))


@requires(post=Permission.ADMINISTER)
def person_remove(request: HttpRequest, pk: int) -> HttpResponse:
    people.remove(get_object_or_404(User, pk=pk))
    return redirect("people")


@requires(post=Permission.ADMINISTER)
def token_revoke(request: HttpRequest, pk: UUID) -> HttpResponse:
    token = get_object_or_404(ApiToken, pk=pk)
    tokens.revoke(token)
    return redirect("person", token.user_id)
