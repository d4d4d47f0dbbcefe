"""The export proof: the host stamps exports of throwaway secrets, and Warmgate sees Turnkey's replies itself."""

from dataclasses import asdict
from datetime import timedelta
from secrets import token_urlsafe

from django.utils.timezone import now
from pydantic import SecretStr

from adminui.audit import log
from adminui.clients.turnkey import Reply, TurnkeyRefused, secrets
from adminui.clients.turnkey.models import Status
from adminui.identity.drift import approvals, readback
from adminui.identity.drift.mirror import Directory
from adminui.identity.exports import importing, planning, probes, stamps, vault, verdicts
from adminui.identity.exports.events import ExportEvent
from adminui.identity.exports.models import ExportProof, ProbeExport
from adminui.identity.exports.planning import Wishes
from adminui.identity.exports.verdicts import Judge
from adminui.identity.flows import steps
from adminui.identity.flows.accepting import held
from adminui.identity.flows.steps import read_now, step, wait
from adminui.identity.flows.verdicts import Outcome
from adminui.identity.models import Agent
from adminui.identity.remote import session
from adminui.operations import duties, engine
from adminui.operations.job import Job
from adminui.operations.kinds import Kind
from adminui.operations.models import Operation
from adminui.operations.queues import Queue
from adminui.reasons import Refused, by_code, general, turnkey
from adminui.reasons import exports as reasons
from adminui.reasons import identity as identity_reasons
from agenthost.wire import stamp

HOST_PATIENCE = timedelta(hours=1)
VOTE_PATIENCE = timedelta(hours=23)
"""Turnkey lets the agent's own vote lapse after a day."""


def refusal_of(check: ProbeExport) -> Refused | None:
    return Refused(by_code(check["reason_code"]), check["reason_detail"]) if check["reason_code"] else None


def _first_refusal(proof: ExportProof) -> Refused | None:
    return next(filter(None, map(refusal_of, proof.checks)), None)


def _require_proven(agent: Agent) -> None:
    """A drifted agent may be probed: that is how to learn what a changed policy does."""
    if agent.state in Agent.ENDED:
        raise Refused(identity_reasons.REVOKED)
    if not agent.acceptance_id:
        raise Refused(identity_reasons.NOT_ACCEPTED)


def _proof_of(job: Job) -> ExportProof:
    proof = ExportProof.objects.select_related("agent").get(pk=job.operation.subject_id)
    _require_proven(proof.agent)
    return proof


def _record(job: Job, proof: ExportProof, check: ProbeExport, outcome: Outcome) -> None:
    why = ExportProof.because(outcome.refusal)
    check["verdict"], check["observed"] = outcome.verdict, outcome.observed
    check["reason_code"], check["reason_detail"] = why["reason_code"], why["reason_detail"]
    with job.write():
        proof.update(checks=proof.checks)
        facts = {"check": check["name"], "verdict": outcome.verdict, "activity": check["activity_id"]}
        log.record(ExportEvent.CHECK_WITNESSED, job.subject, outcome.refusal, **facts)


@step("Read the policies and the secrets")
def plan_checks(job: Job) -> str:
    proof, listed = _proof_of(job), vault.read()
    readback.since(job.operation.created_at)
    plan = planning.plan(proof.agent, Directory.load(), listed, Wishes(**job.data["wishes"]))
    with job.write():
        proof.update(**vars(plan))
    return f"Exports to try: {len(plan.checks)}. No real secret is among them."


@step("Import the probe secrets")
def import_probes(job: Job) -> str:
    proof = _proof_of(job)
    if not job.data.get("sealed"):
        parts = zip(proof.probe_names, proof.probes, importing.targets(job, len(proof.probes)), strict=True)
        entries = [secrets.sealed(name, like, SecretStr(token_urlsafe()), target) for name, like, target in parts]
        importing.keep_sealed(job, entries)
    with probes.owing(job, lambda: probes.owe_secrets(proof)):
        importing.send_sealed(job)
    listed = vault.read()
    if not listed.keys() >= set(proof.probe_names):
        raise Refused(identity_reasons.NOT_CONFIRMED, "Turnkey does not list every probe secret.")
    with job.write():
        proof.update(probe_ids=[listed[name].pk for name in proof.probe_names])
    return f"Imported {len(proof.probes)}, with random values."


@step("Have the host stamp the exports")
def ask_host(job: Job) -> str:
    proof = _proof_of(job)
    if proof.answered_at:
        return f"Stamped on `{proof.host}`, for recipient keys whose private halves it threw away."
    if proof.public_key != proof.agent.public_key:  # also after a rotation
        with job.write():
            proof.update(public_key=proof.agent.public_key)
            log.record(ExportEvent.PROOF_ASKED, job.subject, public_key=proof.public_key)
    raise wait(job, Refused(reasons.AWAITING_HOST), patience=HOST_PATIENCE, timeout=identity_reasons.HOST_SILENT)


@step("Send them, and witness the replies")
def witness_exports(job: Job) -> str:
    proof, directory = _proof_of(job), Directory.load()
    if not all(check["verdict"] for check in proof.checks):
        with session.client() as client:
            requests = stamps.stamped(proof, client.organization_id)
            fingerprints = [stamp.fingerprint(body) for body, _ in requests]
            with probes.owing(job, lambda: probes.owe_exports(proof, fingerprints)):
                for check, request in zip(proof.checks, requests, strict=True):
                    if not check["verdict"]:
                        reply = client.relay("submit/export_secrets", *request)
                        _record(job, proof, check, _judge(job, Judge(proof, check, directory), reply))
    importing.forget(job.subject)
    return f"Turnkey answered all {len(proof.checks)}."


def _judge(job: Job, judge: Judge, reply: Reply) -> Outcome:
    if reply.reason is turnkey.POLICY_DENIED:
        return judge.denial(reply)
    try:
        activity = reply.activity()
    except TurnkeyRefused as refusal:
        if refusal.transient:
            raise
        return verdicts.inconclusive(refusal.message)
    if activity.status in (Status.CREATED, Status.PENDING):  # still running: the same bytes fetch its outcome
        raise wait(job, Refused(turnkey.ACTIVITY_PENDING), retry_in=0.5, patience=steps.OUTAGE_PATIENCE)
    judge.check["activity_id"], judge.check["fingerprint"] = activity.id, activity.fingerprint
    return judge.submission(activity)


@step("Wait for a human approver")
def await_vote(job: Job) -> str:
    proof = _proof_of(job)
    check = next((each for each in proof.checks if each["verdict"] == "waiting"), None)
    if check is None:
        return "No approval export is pending."
    if _first_refusal(proof):
        _record(job, proof, check, Outcome("inconclusive", "Pending. No vote was asked for, as another check failed"))
        return "Skipped, as another check failed."
    with session.client() as client:
        activity = client.activity(check["activity_id"])
    with job.write():
        (approvals.keep if activity.pending else approvals.drop)(activity)
    if activity.pending:
        raise wait(job, Refused(reasons.AWAITING_APPROVER), retry_in=5, patience=VOTE_PATIENCE, timeout=reasons.NO_VOTE)
    judge = Judge(proof, check, read_now())  # who is root, and who carries the tag, as of the vote
    _record(job, proof, check, judge.vote(activity, root_threshold=session.connected().root_threshold))
    return f"{check['observed']}."


@step("Remove the probes")
def remove_probes(job: Job) -> str:
    """What cannot be removed now stays owed, and changes nothing about what was witnessed."""
    owed = duties.of(job.subject).filter(closed_at=None)
    left = duties.settle(owed.filter(kind=probes.PROBE_EXPORTS.name))
    if (first := owed.filter(kind=probes.PROBE_SECRET.name).first()) and (refusal := duties.attempt(first)):
        left.append(refusal)
    if left:
        return f"Not yet removed, and shown under Cleanup until they are. {left[0].message}"
    return "No probe export is pending, and Turnkey lists no probe secret."


@step("Hand-off")
def conclude(job: Job) -> str:
    if refusal := _first_refusal(_proof_of(job)):
        raise refusal
    return "Every check passed."


def _ended(operation: Operation) -> None:
    steps.owe_withdrawal(operation)
    duties.call_in(duties.of(operation.subject))
    refusal = operation.refusal
    ExportProof.objects.filter(pk=operation.subject_id).update(ended_at=now(), **ExportProof.because(refusal))
    log.record(ExportEvent.PROOF_STOPPED if refusal else ExportEvent.PROOF_PASSED, operation.subject, refusal)


PROVE = Kind(
    "prove_exports",
    "Export proof",
    [plan_checks, import_probes, ask_host, witness_exports, await_vote, remove_probes, conclude],
    _ended,
    Queue.BULK,
)


def prove(agent: Agent, wishes: Wishes = Wishes()) -> ExportProof:  # noqa: B008  # it is frozen
    """An agent has one at a time. Asking for the same again gives the one under way."""
    session.connected()
    exclusive = f"export-proof:{agent.pk}"
    with log.change():
        agent = held(agent.pk)
        _require_proven(agent)
        if running := Operation.objects.filter(exclusive=exclusive).first():
            if running.data["wishes"] != asdict(wishes):
                raise Refused(general.OPERATION_IN_PROGRESS, "Cancel this agent's export proof first.")
            return ExportProof.objects.get(pk=running.subject_id)
        scope, _ = planning.grants_for(agent, Directory.load(), wishes.scope)
        proof = ExportProof.objects.create(agent=agent, scope=scope)
        log.record(ExportEvent.PROOF_STARTED, proof.subject, scope=scope)
        engine.start(PROVE, proof.subject, exclusive=exclusive, wishes=asdict(wishes))
    return proof


def cancel(proof: ExportProof) -> None:
    engine.cancel(engine.of(proof.subject), Refused(general.CANCELLED))
