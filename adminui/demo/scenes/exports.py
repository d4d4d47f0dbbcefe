"""Two isolated boundaries with both columns, and buttons that play an agent's host or a voter."""

import logging
import threading
from secrets import token_urlsafe
from uuid import UUID

from django.conf import settings
from django.db import connections
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path
from pydantic import SecretStr

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import actor
from adminui.clients.turnkey import Turnkey, writes
from adminui.demo import stage
from adminui.demo.identity import hosts
from adminui.demo.identity.outsider import Outsider
from adminui.demo.identity.sample import finish
from adminui.demo.scenes import identity
from adminui.identity import checks, editing
from adminui.identity.drift.mirror import Directory
from adminui.identity.exports import granting, importing, policies, proving, vault
from adminui.identity.exports.models import ExportProof
from adminui.identity.models import Agent, Tag
from adminui.identity.remote import session
from adminui.operations import engine
from adminui.reasons import Refused, general
from agenthost.identity.console import Console
from agenthost.identity.host import Host
from agenthost.identity.profiles import Profiles
from agenthost.wire.stamp import Key

logger = logging.getLogger(__name__)

APPROVER = "stand-in-approver"
BOUNDARIES = {"releases": "release-notes", "docs": "docs-writer"}
SECRETS = {
    "releases/CHANGELOG_TOKEN": policies.UNILATERAL,
    "releases/SIGNING_KEY": policies.APPROVAL,
    "docs/SEARCH_API_KEY": policies.UNILATERAL,
    "docs/PUBLISH_TOKEN": policies.APPROVAL,
}
_stopping = threading.Event()


def stop() -> None:
    _stopping.set()


def seed() -> None:
    """In the background: nothing else needs it, so the console need not wait."""
    threading.Thread(target=_seed_quietly, name="sample-secrets", daemon=True).start()


def _seed_quietly() -> None:
    try:
        with actor.acting_as(actor.Actor("admin")):
            _isolate_boundaries()
        with actor.acting_as(actor.Actor("operator")):
            _pass_a_proof(Agent.objects.get(name=BOUNDARIES["releases"]))
    except Exception:
        if not _stopping.is_set():
            logger.exception("The sample secrets are incomplete")
    finally:
        connections.close_all()


def _approver_key() -> Key:
    return Profiles(settings.HOME / APPROVER).ensure("approver").key


def _isolate_boundaries() -> None:
    vault.set_signer(stage.recall("enclave_signer"))
    tag = policies.approver_tag(Directory.load())
    key = writes.NewKey("approver-key", _approver_key().public_key)
    with identity.root_client() as root:
        Outsider(root).do(writes.create_users(writes.NewUser(APPROVER, [key], [str(tag.pk)] if tag else [])))
    for scope, name in BOUNDARIES.items():
        finish(editing.save_tag(None, name=f"{scope}-agent", user_ids=[Agent.objects.get(name=name).user_id]))
        finish(granting.isolate(Tag.objects.get(name=f"{scope}-agent"), columns=policies.COLUMNS, scope=scope))
    for name, column in SECRETS.items():
        finish(importing.import_secret(name=name, value=SecretStr(token_urlsafe()), consensus=column))


def _pass_a_proof(agent: Agent) -> None:
    proof, home = proving.prove(agent), hosts.home_of(agent)
    assert home
    host, operation = Host(Console(settings.ORIGIN), Profiles(home), agent.profile), engine.of(proof.subject)
    stage.until(operation.filter(reason_code="awaiting_export_stamps").exists, "the probe secrets")
    host.exchange()
    stage.until(operation.filter(reason_code="awaiting_human_approver").exists, "the approval export")
    _vote(ExportProof.objects.get(pk=proof.pk), as_root=False)


def _vote(proof: ExportProof, *, as_root: bool) -> None:
    where = session.connected()
    with identity.root_client() if as_root else Turnkey(where.base_url, where.turnkey_id, _approver_key()) as voter:
        for check in proof.checks:
            if check["verdict"] == "waiting" and (activity := voter.activity(check["activity_id"])).pending:
                voter.vote(activity, approve=True)
    engine.wake(engine.of(proof.subject))


@requires(post=Permission.START)
def vote(request: HttpRequest, pk: UUID) -> HttpResponse:
    _vote(get_object_or_404(ExportProof, pk=pk), as_root=request.POST.get("voter") == "root")
    return redirect("export_proof", pk)


@requires(post=Permission.START)
def run_host(request: HttpRequest, pk: UUID) -> HttpResponse:
    home = hosts.home_of(get_object_or_404(ExportProof, pk=pk).agent)
    if home is None:
        raise Http404
    hosts.start(home, "watch")
    return redirect("export_proof", pk)


@requires(post=Permission.START)
def widen(request: HttpRequest) -> HttpResponse:
    """Drops the scope from a boundary's policy, behind Warmgate's back."""
    grant = next((each for each in policies.grants(Directory.load()) if each.scope), None)
    if grant is None:
        raise Refused(general.NOT_FOUND, "No boundary is isolated.")
    with identity.root_client() as root:
        Outsider(root).do(writes.update_policy(grant.policy.pk, condition=policies.condition(grant.column, "")))
    checks.check_now()
    return redirect("secrets")


urlpatterns = [
    path("export-policies/widen/", widen, name="demo_export_widen"),
    path("export-proofs/<uuid:pk>/vote/", vote, name="demo_export_vote"),
    path("export-proofs/<uuid:pk>/host/", run_host, name="demo_export_host"),
]
