"""The forms that bring agents in: one, many, adopted, or with another key."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import log
from adminui.identity import agents, batches, pasted
from adminui.identity.drift.mirror import Directory
from adminui.identity.hosts import own_origin
from adminui.identity.models import Agent
from adminui.identity.pages import common
from adminui.identity.pages.common import guarded
from adminui.operations.models import Operation
from adminui.reasons import Refused
from adminui.web import errors
from adminui.web.forms import Form, form_page, posted
from adminui.web.live import live

KEY_HELP = "The 66 characters that `warmgate-agent enroll` prints. Never the private key."


class AgentForm(Form):
    name = guarded("Name", "Letters, digits and hyphens, such as `release-notes`.")
    public_key = guarded("Public key", KEY_HELP, code=True)
    stepwise = forms.BooleanField(label="Let me press each step", required=False)


class KeyForm(Form):
    public_key = guarded("Public key", KEY_HELP, code=True)


class BatchForm(Form):
    agents = forms.CharField(
        required=False,
        strip=False,
        widget=forms.Textarea(common.CODE | {"rows": "8", "wrap": "off", "placeholder": "release-notes, 02a1b2…"}),
        help_text="One agent a line: its name, then its public key.",
    )
    file = forms.FileField(label="Or a CSV file", required=False, help_text="With columns `name` and `public_key`.")


@requires(Permission.START, post=Permission.START)
def agent_new(request: HttpRequest) -> HttpResponse:
    def provision(form: AgentForm) -> str:
        agent, _ = agents.provision(**form.cleaned_data)
        return reverse("agent", args=[agent.pk])

    form = AgentForm(posted(request), initial=request.GET.dict())
    page = {"title": "Provision an agent", "submit_label": "Provision", "back": reverse("agents")}
    return form_page(
        request, form, provision, "identity/agent_new.html", origin=own_origin(request), **page, **common.overview()
    )


@requires(Permission.START, post=Permission.START)
def agent_key(request: HttpRequest, pk: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=pk)
    url = reverse("agent", args=[pk])

    def replace(form: KeyForm) -> str:
        agents.repair(agent, public_key=form.cleaned_data["public_key"])
        return url

    page = {"title": f"Give {agent.name} another key", "submit_label": "Repair with this key", "back": url}
    form = KeyForm(posted(request))
    return form_page(request, form, replace, "identity/agent_key.html", agent=agent, origin=own_origin(request), **page)


@requires(Permission.VIEW, post=Permission.START)
def agent_adopt(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        agent = agents.adopt(public_key=request.POST.get("public_key", ""), name=request.POST.get("name", ""))
        return redirect("agent", agent.pk)

    def context() -> dict[str, Any]:
        directory = Directory.load()
        overview = common.overview(directory)
        rows = agents.adoptable(directory) if overview["connected"] else []
        tags = [[tag for tag_id, tag in directory.tags.items() if tag_id in member.tag_ids] for member, _ in rows]
        return overview | {"rows": [(*row, its_tags) for row, its_tags in zip(rows, tags, strict=True)]}

    return live(request, "identity/adopt.html", context, version=(log.latest(), common.overview_version()))


@requires(Permission.START, post=Permission.START)
def batch_new(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        form = BatchForm(initial={"agents": pasted.without_secrets(request.GET.get("agents", ""), [])})
        return render(request, "identity/batch_new.html", {"form": form, **common.overview()})
    text, rows, refusal = request.POST.get("agents", ""), [], None
    try:
        if files := request.FILES.getlist("file"):
            text = pasted.decode(files[0].read())
        rows = pasted.read(text)
        if "provision" in request.POST:
            return redirect("batch", batches.start(rows).subject_id)
    except Refused as refused:
        errors.record_refusal(request, refused)
        refusal = refused
    form = BatchForm(initial={"agents": pasted.without_secrets(text, rows)})
    form.refusal = refusal
    rows = batches.preview(rows, Directory.load())
    shown = {"form": form, "rows": rows, "ready": sum(not row.refusal and not row.agent for row in rows)}
    return render(request, "identity/batch_new.html", shown | common.overview(), status=422 if refusal else 200)


@requires(Permission.VIEW)
def batch_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    latest = log.latest()
    batch = get_object_or_404(Operation, kind="batch", subject_id=str(pk))

    def context() -> dict[str, Any]:
        rows = batches.results(batch)
        accepted = sum(bool(row.agent and row.agent.state == Agent.State.ACCEPTED) for row in rows)
        return {"operation": batch, "rows": rows, "accepted": accepted, "origin": own_origin(request)}

    return live(request, "identity/batch.html", context, version=(latest, batch.updated_at), every=1)


urlpatterns = [
    path("agents/new/", agent_new, name="agent_new"),
    path("agents/adopt/", agent_adopt, name="agent_adopt"),
    path("agents/batches/new/", batch_new, name="batch_new"),
    path("agents/batches/<uuid:pk>/", batch_page, name="batch"),
    path("agents/<uuid:pk>/key/", agent_key, name="agent_key"),
]
