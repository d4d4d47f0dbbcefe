"""The stand-in Turnkey, sample agents, and buttons that play an agent's host or an outsider."""

from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path, reverse

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import log
from adminui.clients.turnkey import Turnkey
from adminui.demo import stage
from adminui.demo.identity import hosts, sample
from adminui.demo.identity.outsider import DRIFTS, Outsider
from adminui.demo.standins.turnkey.app import TurnkeyStandIn
from adminui.identity import checks
from adminui.identity.events import IdentityEvent
from adminui.identity.models import ORGANIZATION, Agent, Organization
from adminui.operations import engine
from adminui.operations.models import Operation
from agenthost.identity.profiles import Profiles

_stand_in: dict[str, Any] = {}


def start() -> None:
    key = Profiles(settings.HOME / "stand-in-root").ensure("root").key
    stand_in = TurnkeyStandIn([key.public_key], state_file=settings.HOME / "stand-in-turnkey.json")
    url = stage.serve("turnkey", stand_in.app, moved=_follow)
    _stand_in.update(base_url=url, organization_id=stand_in.organization_id, key=key)
    stage.remember("enclave_signer", stand_in.enclave_signer)


def stop() -> None:
    hosts.stop()


def root_client() -> Turnkey:
    return Turnkey(**_stand_in)


def _follow(old: str, new: str) -> None:
    with log.change():
        if Organization.objects.filter(base_url=old).update(base_url=new):
            log.record(IdentityEvent.CONNECTED, ORGANIZATION, base_url=new)


def seed() -> None:
    with root_client() as root:
        sample.seed(Outsider(root), _stand_in["base_url"])


def _name(public_key: str) -> str:
    return f"agent-{public_key[-4:]}"


@requires(post=Permission.START)
def enroll(request: HttpRequest) -> HttpResponse:
    [public_key] = hosts.enroll(1)
    return redirect(f"{reverse('agent_new')}?{urlencode({'name': _name(public_key), 'public_key': public_key})}")


@requires(post=Permission.START)
def enroll_many(request: HttpRequest) -> HttpResponse:
    rows = "\n".join(f"{_name(public_key)}, {public_key}" for public_key in hosts.enroll(3))
    return redirect(f"{reverse('batch_new')}?{urlencode({'agents': rows})}")


@requires(post=Permission.START)
def run_command(request: HttpRequest, pk: UUID) -> HttpResponse:
    home, command = hosts.home_of(get_object_or_404(Agent, pk=pk)), request.POST.get("command", "")
    if home is None or command not in ("watch", "prove", "rotate", "stop"):
        raise Http404
    if command == "stop":
        hosts.stop(home)
    else:
        hosts.start(home, command)
    return redirect("agent", pk)


@requires(post=Permission.START)
def drift(request: HttpRequest, pk: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=pk, acceptance__isnull=False)
    if (produce := DRIFTS.get(request.POST.get("drift", ""))) is None:
        raise Http404
    with root_client() as root:
        produce(Outsider(root), agent)
    messages.success(request, "Changed at the stand-in. Warmgate notices within a minute, or when you press Check now.")
    return redirect("agent", pk)


@requires(post=Permission.START)
def vote(request: HttpRequest, pk: UUID) -> HttpResponse:
    with root_client() as root:
        root.vote(root.activity(str(pk)), approve=request.POST.get("vote") == "approve")
    engine.wake(Operation.objects.filter(data__has_key="writing"))
    checks.check_now()
    return redirect("approvals")


urlpatterns = [
    path("hosts/new/", enroll, name="demo_enroll"),
    path("hosts/many/", enroll_many, name="demo_enroll_many"),
    path("agents/<uuid:pk>/host/", run_command, name="demo_host"),
    path("agents/<uuid:pk>/drift/", drift, name="demo_drift"),
    path("approvals/<uuid:pk>/vote/", vote, name="demo_vote"),
]
