"""A webhook with a stand-in receiver, and a button that leaves something for the cleanup page."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from pydantic import SecretStr

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.console.health import readings
from adminui.console.models import Webhook
from adminui.console.stats import tallies
from adminui.console.webhooks import delivery, subscriptions
from adminui.demo import stage
from adminui.demo.scenes import capabilities
from adminui.demo.standins.receiver import StandInReceiver
from adminui.runs import release
from adminui.runs.models import Receipt, Run
from adminui.secretstore import store

_SECRET = "demo/webhook-secret"
FAILED_REVOCATIONS = 6


def start() -> None:
    kept = store.find(_SECRET)
    receiver = StandInReceiver(kept.get_secret_value() if kept else None)
    url = stage.serve("receiver", receiver.app, moved=_drop_webhook)
    if kept is None:
        store.put(_SECRET, SecretStr(receiver.secret))
        subscriptions.add(url=SecretStr(url), secret=SecretStr(receiver.secret), topics=delivery.Topic.values)


def _drop_webhook(old: str, new: str) -> None:
    for webhook in Webhook.objects.filter(host=old.removeprefix("http://")):
        subscriptions.remove(webhook)


def seed() -> None:
    """So that the first page already shows what the beat would soon bring."""
    tallies.catch_up()
    tallies.sample_warm_pods()
    readings.probe()


@requires(post=Permission.STOP)
def break_revocation(request: HttpRequest) -> HttpResponse:
    run = Run.objects.filter(state=Run.State.READY, receipts__purpose=Receipt.Purpose.REPOSITORY).first()
    if run is None:
        messages.error(request, "This needs a ready run with a repository. Launch one with `acme/website` first.")
    else:
        capabilities.github().fail("revoke", *[503] * FAILED_REVOCATIONS)
        release.end(run)
        messages.success(request, f"Released {run.subject.name}. The GitHub stand-in refuses the next revocations.")
    return redirect("cleanup")


urlpatterns = [path("break-revocation/", break_revocation, name="demo_break_revocation")]
