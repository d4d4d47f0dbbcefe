"""The organization's page, pending activities, and the progress of a change."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import path, reverse

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import log
from adminui.identity import authority, checks, connection, editing, health
from adminui.identity.drift import fence
from adminui.identity.drift.mirror import Directory
from adminui.identity.exports import granting, importing
from adminui.identity.flows.witness import PROBE_KEY
from adminui.identity.models import ORGANIZATION, Approval, Organization, Submission
from adminui.identity.pages import common
from adminui.identity.pages.common import guarded
from adminui.operations import engine, timeline
from adminui.operations.models import Duty, Operation
from adminui.reasons import Refused, general
from adminui.web.forms import Form, posted, submit
from adminui.web.listing import Listing
from adminui.web.live import live
from adminui.web.navigation import Section, menu_path

_KINDS = (editing.CHANGE, checks.RESTORE, granting.GRANT, granting.ISOLATE, importing.IMPORT, importing.DELETE)
CHANGES = Operation.objects.filter(kind__in=[kind.name for kind in _KINDS])


class ConnectionForm(Form):
    organization_id = guarded("Organization id", "From Turnkey's dashboard.", code=True)
    base_url = guarded("Turnkey's address", code=True)
    requests_per_second = forms.FloatField(
        label="Requests a second", help_text="Turnkey allows 1 on its entry plans, 3 on Pro and 60 on Enterprise."
    )


@requires(Permission.VIEW, post=Permission.ADMINISTER)
def organization_page(request: HttpRequest) -> HttpResponse:
    def connect(form: ConnectionForm) -> str:
        connection.connect(**form.cleaned_data)
        return reverse("organization")

    version = (log.latest(), timeline.last_moved(ORGANIZATION), common.overview_version())
    attempt = engine.of(ORGANIZATION).filter(kind=connection.CONNECT.name).last()
    form = ConnectionForm(posted(request), initial=_last_typed(attempt))
    if done := submit(request, form, connect):
        return done
    every = None if form.is_bound else 0.5 if attempt and not attempt.ended_at else 3
    return live(
        request,
        "identity/organization.html",
        lambda: {"form": form, "attempt": attempt, **_connection(attempt)},
        version=version,
        every=every,
        status=422 if form.is_bound else 200,
    )


def _last_typed(attempt: Operation | None) -> dict[str, Any]:
    saved = Organization.objects.first() or Organization()
    rate = saved.requests_per_second
    typed = {"organization_id": saved.turnkey_id, "base_url": saved.base_url, "requests_per_second": rate}
    if attempt and attempt.state != Operation.State.DONE:
        typed = attempt.data["settings"]
    return typed | {"requests_per_second": f"{typed['requests_per_second']:g}"}


def _connection(attempt: Operation | None) -> dict[str, Any]:
    directory = Directory.load()
    shown = common.overview(directory)
    organization = shown["organization"]
    user_id = organization and (organization.user_id or (attempt and attempt.data.get("who", {}).get("user_id")))
    shown["allow_policies"] = authority.provisioner_policies(user_id or "WARMGATE_USER_ID")
    if shown["connected"]:
        standing = fence.standing(organization, directory.tags, directory.policies)
        me = directory.members.get(organization.user_id)
        shown |= {
            "directory": directory,
            "authority": me and authority.of(me, directory.policies, organization.root_threshold),
            "is_root": me and me.is_root,
            "roots": [member.name for member in directory.members.values() if member.is_root],
            "tag": directory.tags.get(standing.tag_id),
            "deny": directory.policies.get(standing.deny_id),
            "fault": health.fence_fault(organization, directory),
        }
    return shown


@requires(post=Permission.ADMINISTER)
def make_key(request: HttpRequest) -> HttpResponse:
    connection.make_key()
    return redirect("organization")


@requires(post=Permission.START)
def check_now(request: HttpRequest) -> HttpResponse:
    checks.check_now()
    return common.back(request, "organization")


@requires(post=Permission.START)
def restore_fence(request: HttpRequest) -> HttpResponse:
    return redirect("change", checks.restore_fence().pk)


@requires(Permission.VIEW, post=Permission.STOP)
def change_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    change = get_object_or_404(CHANGES, pk=pk)
    if request.method == "POST":
        engine.cancel(CHANGES.filter(pk=pk), Refused(general.CANCELLED))
        return redirect("change", pk)
    shown = {"operation": change, "again": _form_again(change)}
    every = None if change.ended_at else 0.3
    return live(request, "identity/change.html", lambda: shown, version=(change.updated_at, change.state), every=every)


def _form_again(change: Operation) -> str:
    if not change.data.get("typed"):
        return ""
    kind = "tag" if change.data["list"] == "tags" else "policy"
    is_edit = change.subject_kind == kind
    return (
        f"{reverse(f'{kind}_edit', args=[change.subject_id]) if is_edit else reverse(f'{kind}_new')}?again={change.pk}"
    )


APPROVALS = Listing(
    "approvals",
    "identity/approvals.html",
    "id",
    ["id", "type", "status", "fingerprint", "summary", "votes", "created_at"],
)


@requires(Permission.VIEW)
def approval_list(request: HttpRequest) -> HttpResponseBase:
    def context() -> dict[str, Any]:
        directory = Directory.load()
        probes = Duty.objects.filter(kind=PROBE_KEY.name, closed_at=None).values_list("data__fingerprint", flat=True)
        return common.overview(directory) | {
            "directory": directory,
            "roots": [member.name for member in directory.members.values() if member.is_root],
            "ours": set(Submission.objects.values_list("activity_id", flat=True)),
            "probes": set(probes),
        }

    unevaluated = Approval.objects.filter(evaluations__isnull=True).count()
    version = (common.overview_version(), unevaluated)
    return APPROVALS.respond(request, Approval.objects.all(), context=context, version=version)


urlpatterns = [
    menu_path("approvals/", approval_list, name="approvals", section=Section.IDENTITY, icon="stamp"),
    menu_path("organization/", organization_page, name="organization", section=Section.SETTINGS, icon="building-2"),
    path("organization/key/", make_key, name="organization_key"),
    path("organization/check/", check_now, name="organization_check"),
    path("organization/restore/", restore_fence, name="organization_restore"),
    path("organization/changes/<uuid:pk>/", change_page, name="change"),
]
