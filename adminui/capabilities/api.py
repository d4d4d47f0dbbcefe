from typing import Any, TypeVar
from uuid import UUID

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status

from adminui.accounts.access import ADMINISTER, VIEW
from adminui.capabilities import access, copilot, github_apps, grants, repositories, revocation, trial
from adminui.capabilities import schemas as shapes
from adminui.capabilities.models import Connection, GitHubApp, Grant, Provider, Repository
from adminui.identity.models import Agent
from adminui.reasons import Refused, github
from adminui.web.schemas import PageOut, Paging, reason_out

C = TypeVar("C", bound=Connection)

router = Router(tags=["capabilities"])


def _revoked(model: type[C], pk: UUID) -> C:
    revocation.revoke(get_object_or_404(model, pk=pk))
    return get_object_or_404(model, pk=pk)


# Providers


@router.get("/providers", auth=VIEW, response=PageOut[shapes.ProviderOut])
def list_providers(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paging.page(Provider.objects.all())


@router.post("/providers", auth=ADMINISTER, response={201: shapes.ProviderOut})
def add_provider(request: HttpRequest, body: shapes.NewProviderIn) -> Status[Provider]:
    """Adds a provider with a key, and starts its test. Read it again until `test_state` is no longer `checking`."""
    return Status(201, trial.add_and_test(body.name, body.settings()))


@router.post("/providers/copilot", auth=ADMINISTER, response={201: shapes.ProviderOut})
def add_copilot(request: HttpRequest, body: shapes.NewCopilotIn) -> Status[Provider]:
    """Starts the device flow. The code to enter appears at `/providers/{id}/authorization`."""
    return Status(201, copilot.add(**body.model_dump()))


@router.get("/providers/{uuid:pk}", auth=VIEW, response=shapes.ProviderOut)
def get_provider(request: HttpRequest, pk: UUID) -> Provider:
    return get_object_or_404(Provider, pk=pk)


@router.post("/providers/{uuid:pk}/change", auth=ADMINISTER, response=shapes.ProviderOut)
def change_provider(request: HttpRequest, pk: UUID, body: shapes.ProviderIn) -> Provider:
    """Replaces every setting but a key or headers that are left out. A new URL or kind needs those again."""
    return trial.change_and_test(get_object_or_404(Provider, pk=pk), body.settings())


@router.post("/providers/{uuid:pk}/test", auth=ADMINISTER, response=shapes.ProviderOut)
def test_provider(request: HttpRequest, pk: UUID) -> Provider:
    return trial.start(get_object_or_404(Provider, pk=pk))


@router.get("/providers/{uuid:pk}/authorization", auth=ADMINISTER, response=shapes.AuthorizingOut)
def get_authorization(request: HttpRequest, pk: UUID) -> Provider:
    """For admins only: whoever enters the code decides whose account the agents use."""
    return get_object_or_404(Provider, pk=pk)


@router.post("/providers/{uuid:pk}/authorization", auth=ADMINISTER, response=shapes.ProviderOut)
def authorize_again(request: HttpRequest, pk: UUID, body: shapes.CopilotIn) -> Provider:
    return copilot.authorize_again(get_object_or_404(Provider, pk=pk), **body.model_dump())


@router.post("/providers/{uuid:pk}/revoke", auth=ADMINISTER, response=shapes.ProviderOut)
def revoke_provider(request: HttpRequest, pk: UUID) -> Provider:
    return _revoked(Provider, pk)


# GitHub Apps


@router.get("/github-apps", auth=VIEW, response=PageOut[shapes.AppOut])
def list_github_apps(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paging.page(GitHubApp.objects.all())


@router.post("/github-apps", auth=ADMINISTER, response={201: shapes.AppOut})
def enter_github_app(request: HttpRequest, body: shapes.AppIn) -> Status[GitHubApp]:
    """Connects an app that exists. Creating one from a manifest needs a browser."""
    app = github_apps.enter(app_id=str(body.app_id), private_key=body.private_key, github_url=body.github_url)
    return Status(201, app)


@router.get("/github-apps/{uuid:pk}", auth=VIEW, response=shapes.AppOut)
def get_github_app(request: HttpRequest, pk: UUID) -> GitHubApp:
    return get_object_or_404(GitHubApp, pk=pk)


@router.post("/github-apps/{uuid:pk}/key", auth=ADMINISTER, response=shapes.AppOut)
def replace_github_app_key(request: HttpRequest, pk: UUID, body: shapes.AppKeyIn) -> GitHubApp:
    app = get_object_or_404(GitHubApp, pk=pk)
    return github_apps.replace_key(app, app_id=str(body.app_id), private_key=body.private_key)


@router.post("/github-apps/{uuid:pk}/revoke", auth=ADMINISTER, response=shapes.AppOut)
def revoke_github_app(request: HttpRequest, pk: UUID) -> GitHubApp:
    """Also revokes its repositories."""
    return _revoked(GitHubApp, pk)


# Repositories


def _app(pk: UUID) -> GitHubApp:
    if app := GitHubApp.objects.filter(pk=pk).first():
        return app
    raise Refused(github.APP_UNKNOWN)


@router.get("/repositories", auth=VIEW, response=PageOut[shapes.RepositoryOut])
def list_repositories(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paging.page(Repository.objects.all())


@router.post("/repositories", auth=ADMINISTER, response={201: shapes.RepositoryOut})
def add_repository(request: HttpRequest, body: shapes.NewRepositoryIn) -> Status[Repository]:
    return Status(201, repositories.add(name=body.name, app=_app(body.app), access=body.access))


@router.get("/repositories/{uuid:pk}", auth=VIEW, response=shapes.RepositoryOut)
def get_repository(request: HttpRequest, pk: UUID) -> Repository:
    return get_object_or_404(Repository, pk=pk)


@router.post("/repositories/{uuid:pk}/change", auth=ADMINISTER, response=shapes.RepositoryOut)
def change_repository(request: HttpRequest, pk: UUID, body: shapes.RepositoryIn) -> Repository:
    return repositories.connect_again(get_object_or_404(Repository, pk=pk), app=_app(body.app), access=body.access)


@router.post("/repositories/{uuid:pk}/revoke", auth=ADMINISTER, response=shapes.RepositoryOut)
def revoke_repository(request: HttpRequest, pk: UUID) -> Repository:
    return _revoked(Repository, pk)


# Grants


@router.get("/grants", auth=VIEW, response=PageOut[shapes.GrantOut])
def list_grants(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Those in force."""
    return paging.page(grants.live().select_related("source"))


@router.post("/grants", auth=ADMINISTER, response={201: shapes.GrantOut})
def add_grant(request: HttpRequest, body: shapes.GrantIn) -> Status[Grant]:
    source = access.repository_named(body.source) if "/" in body.source else access.provider_named(body.source)
    return Status(201, grants.grant(source, grants.find_tag(body.tag), allow_network=body.allow_network))


@router.post("/grants/{uuid:pk}/revoke", auth=ADMINISTER, response=shapes.GrantOut)
def revoke_grant(request: HttpRequest, pk: UUID) -> Grant:
    grants.revoke(get_object_or_404(Grant, pk=pk))
    return Grant.objects.get(pk=pk)


@router.get("/agents/{uuid:pk}/capabilities", auth=VIEW, response=list[shapes.ChoiceOut])
def list_agent_capabilities(request: HttpRequest, pk: UUID) -> list[dict[str, Any]]:
    """Every source, and why the agent may not use it."""
    return [
        {"id": it.pk, "name": it.name, "kind": it.kind, "usable": not why, "reason": reason_out(why)}
        for it, why in access.choices(get_object_or_404(Agent, pk=pk))
    ]
