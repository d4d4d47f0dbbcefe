from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path, reverse

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.capabilities import copilot, copilot_tokens, forms, trial
from adminui.capabilities.models import Provider
from adminui.capabilities.views.shared import detail
from adminui.web.forms import form_page, posted

_STOPS_RUNS = "Live runs that use it stop at their next turn."


@requires(Permission.VIEW)
def provider(request: HttpRequest, pk: UUID) -> HttpResponse:
    row = get_object_or_404(Provider, pk=pk)

    def about_copilot() -> dict[str, Any]:
        return {"prompt": copilot.prompt(row), "holders": copilot_tokens.holds(row).count()} if row.is_copilot else {}

    return detail(request, row, about_copilot)


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def provider_new(request: HttpRequest) -> HttpResponse:
    return form_page(
        request,
        forms.NewProviderForm(posted(request)),
        lambda form: trial.add_and_test(form.cleaned_data["name"], form.settings()).url,
        "capabilities/provider_form.html",
        title="Add a provider",
        lead="A model that you reach with your own key.",
        submit_label="Add and test",
        back=reverse("capabilities"),
    )


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def copilot_new(request: HttpRequest) -> HttpResponse:
    return form_page(
        request,
        forms.NewCopilotForm(posted(request)),
        lambda form: copilot.add(**form.cleaned_data).url,
        "capabilities/copilot_form.html",
        title="Connect Copilot",
        lead="Agents use it when no provider with a key is granted to them.",
        submit_label="Get a code",
        back=reverse("capabilities"),
    )


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def provider_change(request: HttpRequest, pk: UUID) -> HttpResponse:
    row = get_object_or_404(Provider, pk=pk)
    if row.is_copilot:
        return _authorize_again(request, row)
    return form_page(
        request,
        forms.ChangeProviderForm(posted(request), row),
        lambda form: trial.change_and_test(row, form.settings()).url,
        "capabilities/provider_form.html",
        title=f"Change {row.name}",
        lead=_STOPS_RUNS,
        submit_label="Save and test",
        back=row.url,
        exists=True,
    )


def _authorize_again(request: HttpRequest, row: Provider) -> HttpResponse:
    initial = {"model": row.model, "client_id": row.client_id, "github_url": row.web_url}
    return form_page(
        request,
        forms.CopilotForm(posted(request), initial=initial),
        lambda form: copilot.authorize_again(row, **form.cleaned_data).url,
        "capabilities/copilot_form.html",
        title=f"Authorize {row.name} again",
        lead=f"Its stored tokens are deleted first. {_STOPS_RUNS}",
        submit_label="Get a code",
        back=row.url,
        exists=True,
    )


@requires(post=Permission.ADMINISTER)
def provider_test(request: HttpRequest, pk: UUID) -> HttpResponse:
    return redirect(trial.start(get_object_or_404(Provider, pk=pk)).url)


urlpatterns = [
    path("capabilities/providers/new/", provider_new, name="provider_new"),
    path("capabilities/providers/copilot/", copilot_new, name="copilot_new"),
    path("capabilities/providers/<uuid:pk>/", provider, name="provider"),
    path("capabilities/providers/<uuid:pk>/change/", provider_change, name="provider_change"),
    path("capabilities/providers/<uuid:pk>/test/", provider_test, name="provider_test"),
]
