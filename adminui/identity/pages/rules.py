"""Tags and policies."""

from typing import Any
from uuid import UUID

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import path, reverse

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import log
from adminui.identity import editing, selection
from adminui.identity.drift import fence
from adminui.identity.drift.mirror import Directory
from adminui.identity.models import Agent, Member, Policy, Tag
from adminui.identity.pages import common
from adminui.identity.pages.common import guarded
from adminui.identity.pages.organization import CHANGES
from adminui.web.forms import Form, form_page, posted
from adminui.web.listing import Listing
from adminui.web.live import live
from adminui.web.navigation import Section, menu_path

TAGS = Listing("tags", "identity/tags.html", "name", ["id", "name"])
POLICIES = Listing(
    "policies", "identity/policies.html", "name", ["id", "name", "effect", "consensus", "condition", "time", "notes"]
)


def _expression(help_text: str, rows: int = 3) -> forms.CharField:
    return forms.CharField(
        required=False, help_text=help_text, widget=forms.Textarea(common.CODE | {"rows": str(rows)})
    )


class TagForm(Form):
    name = guarded("Name")
    user_ids = forms.MultipleChoiceField(
        label="Carried by",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        choices=lambda: list(Member.objects.order_by("name").values_list("pk", "name")),
    )


class PolicyForm(Form):
    name = guarded("Name")
    effect = forms.ChoiceField(choices=[("EFFECT_ALLOW", "Allow"), ("EFFECT_DENY", "Deny")])
    tag_id = forms.ChoiceField(
        label="Applies to the tag",
        required=False,
        choices=lambda: [("", "None: write the consensus"), *Tag.objects.order_by("name").values_list("pk", "name")],
        help_text="Warmgate writes the consensus, with the tag's id.",
    )
    consensus = _expression("Whose votes count, if no tag is chosen. Empty means anyone's.")
    condition = _expression("Which activities, such as `activity.resource == 'SECRET'`. Empty means all.")
    time = _expression("When it applies. Empty means always.", rows=1)
    notes = forms.CharField(required=False, max_length=2000)


def _context() -> dict[str, Any]:
    directory = Directory.load()
    shown = common.overview(directory)
    agents = {agent.user_id: agent for agent in Agent.objects.exclude(state=Agent.State.REVOKED).exclude(user_id="")}
    return shown | {
        "directory": directory,
        "agents_by_user": agents,
        "fence": shown["organization"] and fence.standing(shown["organization"], directory.tags, directory.policies),
        "changes": CHANGES.filter(ended_at=None).order_by("id"),
    }


def _about(rule: Tag | Policy) -> dict[str, Any]:
    return _context() | {"must_stay": editing.why_it_must_stay(rule)}


def _version() -> object:
    return log.latest(), common.overview_version(), CHANGES.filter(ended_at=None).count()


def _typed_before(request: HttpRequest) -> dict[str, Any]:
    try:
        earlier = CHANGES.filter(pk=request.GET.get("again", "")).first()
    except ValidationError:
        return {}
    return dict(earlier.data.get("typed") or {}) if earlier else {}


@requires(Permission.VIEW)
def tag_list(request: HttpRequest) -> HttpResponseBase:
    return TAGS.respond(request, Tag.objects.all(), context=_context, version=_version())


@requires(Permission.VIEW)
def tag_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    version = _version()
    tag = get_object_or_404(Tag.ever, pk=pk)
    return live(request, "identity/tag.html", lambda: _about(tag) | {"tag": tag}, version=version)


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def tag_form(request: HttpRequest, pk: UUID | None = None) -> HttpResponse:
    tag = get_object_or_404(Tag, pk=pk) if pk else None
    saved = (
        {"name": tag.name, "user_ids": [each.pk for each in selection.carriers(tag, Directory.load())]} if tag else {}
    )
    return form_page(
        request,
        TagForm(posted(request), initial=saved | _typed_before(request)),
        lambda form: reverse("change", args=[editing.save_tag(tag, **form.cleaned_data).pk]),
        title=f"Edit the tag {tag.name}" if tag else "New tag",
        lead="Policies and grants select users by their tags.",
        submit_label="Save tag",
        back=reverse("tag", args=[pk]) if tag else reverse("tags"),
    )


@requires(post=Permission.ADMINISTER)
def tag_delete(request: HttpRequest, pk: UUID) -> HttpResponse:
    return redirect("change", editing.delete_tag(get_object_or_404(Tag, pk=pk)).pk)


@requires(Permission.VIEW)
def policy_list(request: HttpRequest) -> HttpResponseBase:
    return POLICIES.respond(request, Policy.objects.all(), context=_context, version=_version())


@requires(Permission.VIEW)
def policy_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    version = _version()
    policy = get_object_or_404(Policy, pk=str(pk))
    return live(request, "identity/policy.html", lambda: _about(policy) | {"policy": policy}, version=version)


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def policy_form(request: HttpRequest, pk: UUID | None = None) -> HttpResponse:
    policy = get_object_or_404(Policy, pk=str(pk)) if pk else None
    return form_page(
        request,
        PolicyForm(posted(request), initial=(vars(policy) if policy else {}) | _typed_before(request)),
        lambda form: reverse("change", args=[editing.save_policy(policy, **form.cleaned_data).pk]),
        "identity/policy_form.html",
        title=f"Edit the policy {policy.name}" if policy else "New policy",
        lead="The syntax is checked here, before anything is sent. Turnkey checks the field names.",
        submit_label="Save policy",
        back=reverse("policy", args=[pk]) if policy else reverse("policies"),
        tags=Tag.objects.order_by("name"),
    )


@requires(post=Permission.ADMINISTER)
def policy_delete(request: HttpRequest, pk: UUID) -> HttpResponse:
    return redirect("change", editing.delete_policy(get_object_or_404(Policy, pk=str(pk))).pk)


urlpatterns = [
    menu_path("tags/", tag_list, name="tags", section=Section.IDENTITY, icon="tag"),
    path("tags/new/", tag_form, name="tag_new"),
    path("tags/<uuid:pk>/", tag_page, name="tag"),
    path("tags/<uuid:pk>/edit/", tag_form, name="tag_edit"),
    path("tags/<uuid:pk>/delete/", tag_delete, name="tag_delete"),
    menu_path("policies/", policy_list, name="policies", section=Section.IDENTITY, icon="scale"),
    path("policies/new/", policy_form, name="policy_new"),
    path("policies/<uuid:pk>/", policy_page, name="policy"),
    path("policies/<uuid:pk>/edit/", policy_form, name="policy_edit"),
    path("policies/<uuid:pk>/delete/", policy_delete, name="policy_delete"),
]
