from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import path, reverse

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.console.models import Webhook
from adminui.console.webhooks import subscriptions
from adminui.console.webhooks.delivery import Topic
from adminui.operations import engine
from adminui.web.forms import Form, SecretField, form_page, posted
from adminui.web.listing import Listing
from adminui.web.live import live
from adminui.web.navigation import Section, menu_path

WEBHOOKS = Listing("webhooks", "console/webhooks.html", "-id", ["id", "host", "topics", "fingerprint", "created_at"])


class WebhookForm(Form):
    url = SecretField(label="URL", max_length=2000, help_text="It may hold a token, so only its host is ever shown.")
    secret = SecretField(
        label="Signing secret",
        help_text="Make one with `echo whsec_$(openssl rand -base64 32)`, and give the receiver the same.",
    )
    topics = forms.MultipleChoiceField(
        label="Report", choices=Topic, initial=Topic.values, widget=forms.CheckboxSelectMultiple
    )


@requires(Permission.VIEW)
def webhook_list(request: HttpRequest) -> HttpResponseBase:
    return WEBHOOKS.respond(request, Webhook.objects.all())


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def webhook_new(request: HttpRequest) -> HttpResponse:
    def add(form: WebhookForm) -> str:
        return reverse("webhook", args=[subscriptions.add(**form.cleaned_data).pk])

    page = {"title": "Add a webhook", "submit_label": "Add webhook", "back": reverse("webhooks")}
    return form_page(request, WebhookForm(posted(request)), add, **page)


@requires(Permission.VIEW)
def webhook_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    webhook = get_object_or_404(Webhook, pk=pk)
    deliveries = list(engine.of(webhook.subject).reverse()[:30])
    context: dict[str, Any] = {"webhook": webhook, "deliveries": deliveries}
    version = [(delivery.pk, delivery.updated_at) for delivery in deliveries]
    return live(request, "console/webhook.html", lambda: context, version=version, every=1.5)


@requires(post=Permission.ADMINISTER)
def webhook_test(request: HttpRequest, pk: UUID) -> HttpResponse:
    subscriptions.send_test(get_object_or_404(Webhook, pk=pk))
    return redirect("webhook", pk)


@requires(post=Permission.ADMINISTER)
def webhook_remove(request: HttpRequest, pk: UUID) -> HttpResponse:
    subscriptions.remove(get_object_or_404(Webhook, pk=pk))
    return redirect("webhooks")


urlpatterns = [
    menu_path("webhooks/", webhook_list, name="webhooks", section=Section.SETTINGS, icon="webhook"),
    path("webhooks/new/", webhook_new, name="webhook_new"),
    path("webhooks/<uuid:pk>/", webhook_page, name="webhook"),
    path("webhooks/<uuid:pk>/test/", webhook_test, name="webhook_test"),
    path("webhooks/<uuid:pk>/remove/", webhook_remove, name="webhook_remove"),
]
