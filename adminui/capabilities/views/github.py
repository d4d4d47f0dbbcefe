from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path, reverse
from pydantic import SecretStr

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.capabilities import forms, github_apps, repositories, repository_tokens
from adminui.capabilities.models import GitHubApp, Repository
from adminui.capabilities.views.shared import detail
from adminui.reasons import Refused
from adminui.web import errors
from adminui.web.forms import form_page, posted

TOKENS_SHOWN = 50


@requires(Permission.VIEW)
def app(request: HttpRequest, pk: UUID) -> HttpResponse:
    row = get_object_or_404(GitHubApp, pk=pk)

    def more() -> dict[str, Any]:
        return {"manifest": github_apps.manifest_form(row), "repositories": row.repositories.order_by("name")}

    return detail(request, row, more)


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def app_new(request: HttpRequest) -> HttpResponse:
    return form_page(
        request,
        forms.ManifestForm(posted(request)),
        lambda form: github_apps.begin_manifest(**form.cleaned_data).url,
        "capabilities/github_app_form.html",
        title="Create a GitHub App",
        lead="Repositories are reached through an app of your own, which mints a token for each run.",
        submit_label="Continue",
        back=reverse("capabilities"),
    )


@requires(Permission.ADMINISTER)
def app_created(request: HttpRequest, pk: UUID) -> HttpResponse:
    """GitHub sends the browser here. It always moves on, so that no page is drawn at an address that holds the code."""
    row = get_object_or_404(GitHubApp, pk=pk)
    try:
        github_apps.receive_code(row, code=SecretStr(request.GET.get("code", "")), state=request.GET.get("state", ""))
    except Refused as refusal:
        errors.record_refusal(request, refusal)
        messages.error(request, f"{refusal.message} {refusal.reason.action}")
    return redirect(row.url)


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def app_enter(request: HttpRequest) -> HttpResponse:
    return form_page(
        request,
        forms.EnterAppForm(posted(request)),
        lambda form: github_apps.enter(**form.cleaned_data).url,
        title="Enter a GitHub App",
        lead="It needs the Contents permission, and Pull requests too if runs are to open them.",
        submit_label="Connect",
        back=reverse("capabilities"),
    )


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def app_key(request: HttpRequest, pk: UUID) -> HttpResponse:
    row = get_object_or_404(GitHubApp, pk=pk)
    return form_page(
        request,
        forms.AppKeyForm(posted(request), initial={"app_id": row.app_id}),
        lambda form: github_apps.replace_key(row, **form.cleaned_data).url,
        title=f"Enter a key for {row.name}",
        lead="A stored key stays in use until GitHub has accepted the new one.",
        submit_label="Connect",
        back=row.url,
    )


@requires(Permission.VIEW)
def repository(request: HttpRequest, pk: UUID) -> HttpResponse:
    row = get_object_or_404(Repository.objects.select_related("app"), pk=pk)
    tokens = repository_tokens.of(row).order_by("-pk")[:TOKENS_SHOWN]
    return detail(request, row, lambda: {"tokens": tokens, "scope": repository_tokens.scope(row.permissions)})


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def repository_new(request: HttpRequest) -> HttpResponse:
    if not GitHubApp.objects.exclude(fingerprint="").exists():
        return redirect("github_app_new")
    return form_page(
        request,
        forms.NewRepositoryForm(posted(request), initial={"app": request.GET.get("app")}),
        lambda form: repositories.add(**form.cleaned_data).url,
        title="Add a repository",
        lead="The GitHub App must be installed on it.",
        submit_label="Add repository",
        back=reverse("capabilities"),
    )


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def repository_change(request: HttpRequest, pk: UUID) -> HttpResponse:
    row = get_object_or_404(Repository, pk=pk)
    return form_page(
        request,
        forms.RepositoryForm(posted(request), initial={"app": row.app_id, "access": row.access}),
        lambda form: repositories.connect_again(row, **form.cleaned_data).url,
        title=f"Connect {row.name} again",
        lead="Live runs that use it lose their tokens, and stop at their next turn.",
        submit_label="Connect",
        back=row.url,
    )


urlpatterns = [
    path("capabilities/repositories/new/", repository_new, name="repository_new"),
    path("capabilities/repositories/<uuid:pk>/", repository, name="repository"),
    path("capabilities/repositories/<uuid:pk>/change/", repository_change, name="repository_change"),
    path("capabilities/github-apps/new/", app_new, name="github_app_new"),
    path("capabilities/github-apps/enter/", app_enter, name="github_app_enter"),
    path("capabilities/github-apps/<uuid:pk>/", app, name="github_app"),
    path("capabilities/github-apps/<uuid:pk>/created/", app_created, name="github_app_created"),
    path("capabilities/github-apps/<uuid:pk>/key/", app_key, name="github_app_key"),
]
