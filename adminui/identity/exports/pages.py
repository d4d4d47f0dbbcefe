"""The Secrets page, the changes that it starts, and an export proof's page."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

import django_filters
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import path, reverse

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import log
from adminui.clients.turnkey import enclave
from adminui.identity import checks
from adminui.identity.drift.mirror import Directory
from adminui.identity.exports import drift, granting, handoff, importing, policies, proving, vault, verdicts
from adminui.identity.exports.forms import GrantForm, ImportForm, IsolateForm, ProofForm, SignerForm
from adminui.identity.exports.models import ExportProof, Secret
from adminui.identity.exports.planning import Wishes
from adminui.identity.hosts import own_origin
from adminui.identity.pages import common
from adminui.identity.pages.organization import CHANGES
from adminui.operations import duties, engine
from adminui.operations.models import Duty, Operation
from adminui.web import filters
from adminui.web.forms import Form, form_page, posted
from adminui.web.listing import Listing
from adminui.web.live import live
from adminui.web.navigation import Section, menu_path


class SecretFilter(django_filters.FilterSet):  # type: ignore[misc]
    q = django_filters.CharFilter("name", "icontains", label="Name", max_length=filters.LONGEST)
    consensus = django_filters.ChoiceFilter(
        label="Consensus", choices=[(each, each.capitalize()) for each in policies.COLUMNS], empty_label="Any"
    )
    scope = django_filters.CharFilter(lookup_expr="iexact", label="Scope", max_length=filters.LONGEST)


SECRETS = Listing(
    "secrets",
    "identity/exports/secrets.html",
    "name",
    ["id", "name", "consensus", "scope", "properties", "created_at"],
    SecretFilter,
)


def _overview() -> dict[str, Any]:
    directory = Directory.load()
    shown = common.overview(directory)
    if not shown["connected"]:
        return shown
    organization, grants = shown["organization"], policies.grants(directory)
    return shown | {
        "vault": vault.of(organization),
        "pinned": enclave.is_production(organization.base_url),
        "directory": directory,
        "grants": grants,
        "drifted": drift.changes(directory),
        "approver_tag": policies.approver_tag(directory),
        "lacks_approver": any(each.column == policies.APPROVAL for each in grants)
        and not verdicts.approvers(directory),
        "proofs": ExportProof.objects.select_related("agent").order_by("-pk")[:8],
        "changes": CHANGES.filter(ended_at=None).order_by("id"),
    }


@requires(Permission.VIEW)
def secret_list(request: HttpRequest) -> HttpResponseBase:
    read_at = getattr(vault.wanted(), "read_at", None)
    version = (common.overview_version(), read_at, CHANGES.filter(ended_at=None).count())
    return SECRETS.respond(request, Secret.objects.all(), context=_overview, version=version, every=2)


@requires(post=Permission.START)
def secrets_check(request: HttpRequest) -> HttpResponse:
    vault.read_soon()
    checks.check_now()
    return redirect("secrets")


def _change_form(
    request: HttpRequest, form: Form, start: Callable[..., Operation], template: str, **context: Any
) -> HttpResponse:
    return form_page(
        request,
        form,
        lambda form: reverse("change", args=[start(**form.cleaned_data).pk]),
        f"identity/exports/{template}.html",
        back=reverse("secrets"),
        **context,
    )


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def secret_import(request: HttpRequest) -> HttpResponse:
    return _change_form(
        request,
        ImportForm(posted(request)),
        importing.import_secret,
        "import",
        title="Import a secret",
        lead="The value is sealed to Turnkey's enclave. Nobody can read it back through Warmgate.",
        submit_label="Import secret",
    )


@requires(post=Permission.ADMINISTER)
def secret_delete(request: HttpRequest, pk: UUID) -> HttpResponse:
    return redirect("change", importing.delete_secret(get_object_or_404(Secret, pk=str(pk))).pk)


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def grant_form(request: HttpRequest) -> HttpResponse:
    form = GrantForm(posted(request))
    if not any(grant.scope for grant in policies.grants(Directory.load())):
        del form.fields["open_boundaries"]
    lead = "The tag can export every secret of the columns that you choose, in every scope."
    return _change_form(request, form, granting.grant, "grant", title="Grant a tag", lead=lead, submit_label="Grant")


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def isolate_form(request: HttpRequest) -> HttpResponse:
    return _change_form(
        request,
        IsolateForm(posted(request)),
        granting.isolate,
        "grant",
        title="Isolate a boundary",
        lead="The tag gets policies for one scope, in place of the shared ones.",
        submit_label="Isolate",
        shared=[grant for grant in policies.grants(Directory.load()) if not grant.scope],
    )


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def signer_form(request: HttpRequest) -> HttpResponse:
    def save(form: SignerForm) -> str:
        vault.set_signer(form.cleaned_data["signer"])
        return reverse("secrets")

    return form_page(
        request,
        SignerForm(posted(request), initial={"signer": getattr(vault.wanted(), "signer", "")}),
        save,
        title="Enclave signer",
        lead="Only for a test service. Whoever holds this key's private half can read what you import.",
        submit_label="Save signer",
        back=reverse("secrets"),
    )


@requires(post=Permission.ADMINISTER)
def change_keep(request: HttpRequest, pk: UUID) -> HttpResponse:
    granting.keep_change(str(pk), request.POST.get("digest", ""))
    messages.success(request, "Kept. Each agent that it concerns now needs a new acceptance.")
    return redirect("secrets")


@requires(post=Permission.ADMINISTER)
def change_undo(request: HttpRequest, pk: UUID) -> HttpResponse:
    return redirect("change", granting.undo_change(str(pk), request.POST.get("digest", "")).pk)


@requires(Permission.START, post=Permission.START)
def proof_form(request: HttpRequest) -> HttpResponse:
    def start(form: ProofForm) -> str:
        wishes = dict(form.cleaned_data)
        agent = wishes.pop("agent")
        return reverse("export_proof", args=[proving.prove(agent, Wishes(**wishes)).pk])

    return form_page(
        request,
        ProofForm(posted(request), initial={"agent": request.GET.get("agent")}),
        start,
        "identity/exports/prove.html",
        title="Prove an agent's exports",
        lead="From the agent's own key, on throwaway secrets that are removed afterwards.",
        submit_label="Start the proof",
        back=reverse("secrets"),
    )


@requires(Permission.VIEW, post=Permission.STOP)
def proof_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    latest = log.latest()  # first, so that the version is never newer than the page
    proof = get_object_or_404(ExportProof.objects.select_related("agent"), pk=pk)
    if request.method == "POST":
        proving.cancel(proof)
        return redirect("export_proof", pk)
    operation = engine.of(proof.subject).get()

    def context() -> dict[str, Any]:
        directory = Directory.load()
        return {
            "proof": proof,
            "operation": operation,
            "checks": [(check, proving.refusal_of(check)) for check in proof.checks],
            "pending": next((check for check in proof.checks if check["verdict"] == "waiting"), None),
            "approvers": verdicts.approvers(directory),
            "approver_tag": policies.approver_tag(directory),
            "hand_off": handoff.lines(proof.agent) if proof.state == "passed" else {},
            "outstanding": duties.of(proof.subject).filter(state=Duty.State.DUE).count(),
            "origin": own_origin(request),
        }

    version = (latest, operation.updated_at, operation.state)
    return live(request, "identity/exports/proof.html", context, version=version, every=2 if proof.ended_at else 0.4)


urlpatterns = [
    menu_path("secrets/", secret_list, name="secrets", section=Section.IDENTITY, icon="vault"),
    path("secrets/check/", secrets_check, name="secrets_check"),
    path("secrets/import/", secret_import, name="secret_import"),
    path("secrets/<uuid:pk>/delete/", secret_delete, name="secret_delete"),
    path("secrets/grant/", grant_form, name="export_grant"),
    path("secrets/isolate/", isolate_form, name="export_isolate"),
    path("secrets/signer/", signer_form, name="enclave_signer"),
    path("secrets/drift/<uuid:pk>/keep/", change_keep, name="export_change_keep"),
    path("secrets/drift/<uuid:pk>/undo/", change_undo, name="export_change_undo"),
    path("secrets/proofs/new/", proof_form, name="export_proof_new"),
    path("secrets/proofs/<uuid:pk>/", proof_page, name="export_proof"),
]
