"""Witnessed acceptance: the host stamps three requests, and Warmgate sends them and sees Turnkey's replies itself."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.utils.timezone import now

from adminui.audit import log
from adminui.clients.turnkey import Reply, Turnkey, TurnkeyRefused
from adminui.identity.drift import compare, readback
from adminui.identity.drift.mirror import Directory
from adminui.identity.events import IdentityEvent
from adminui.identity.flows import stamps, verdicts
from adminui.identity.flows.steps import agent_of, fence_of, wait
from adminui.identity.flows.verdicts import Outcome
from adminui.identity.models import Acceptance, Agent, Check, Member
from adminui.identity.remote import session
from adminui.operations import duties
from adminui.operations.duties import DutyKind
from adminui.operations.events import OperationEvent
from adminui.operations.job import Job
from adminui.operations.models import Duty
from adminui.reasons import Refused
from adminui.reasons import identity as reasons
from agenthost.wire import enrolment, stamp
from agenthost.wire.enrolment import Answer, Challenge

NEXT_READBACK_WITHIN = timedelta(seconds=70)
_PATHS = ("query/whoami", "submit/create_api_keys", "query/get_api_keys")


def _confirm_probe_gone(duty: Duty) -> None:
    """Only confirms. Deleting the key before the DENY is proven would leave a window to register another."""
    with session.client() as client:
        pending = any(each.fingerprint == duty.data["fingerprint"] for each in client.pending_activities())
        user = client.user(duty.data["user_id"])
    if user and (pending or any(key.public_key == duty.target for key in user.api_keys)):
        raise Refused(reasons.FENCE_FIRST)


PROBE_KEY = DutyKind("probe_key", "Key from a self-registration probe", _confirm_probe_gone)


def challenge_of(acceptance: Acceptance, organization_id: str) -> Challenge:
    return Challenge(
        id=acceptance.pk,
        organization_id=UUID(organization_id),
        user_id=UUID(acceptance.user_id),
        public_key=acceptance.public_key,
    )


def _stamps_name(acceptance: Acceptance) -> str:
    return f"acceptance/{acceptance.pk}/{acceptance.probe_key[-16:]}"


def take_answer(agent: Agent, answer: Answer, organization_id: str) -> None:
    """Rebuilds the bodies, so a stamp over any other bytes, or by any other key, is refused."""
    asked = agent.acceptances.filter(pk=answer.challenge_id, answered_at=None, ended_at=None)
    acceptance = asked.first()
    if acceptance is None:
        return  # another command on the host was quicker, or the operation has ended
    stamps.require_timely(answer.timestamp_ms)
    bodies = enrolment.bodies(challenge_of(acceptance, organization_id), answer.probe_key, answer.timestamp_ms)
    is_fresh = stamp.is_public_key(answer.probe_key) and answer.probe_key not in agent.own_keys
    if not (is_fresh and stamps.are_by(acceptance.public_key, bodies, answer.stamps)):
        raise Refused(reasons.STAMPS_WRONG)
    acceptance.probe_key = answer.probe_key
    stamps.keep(_stamps_name(acceptance), answer.stamps, agent.subject)
    probe = {"probe_key": answer.probe_key, "probe_timestamp_ms": answer.timestamp_ms}
    with log.change():
        if taken := asked.update(answered_at=now(), host=agent.host, profile=agent.profile, **probe):
            log.record(IdentityEvent.PROOF_ANSWERED, agent.subject, acceptance=acceptance.pk, host=agent.host)
    if not taken and not agent.acceptances.filter(probe_key=answer.probe_key).exists():
        stamps.discard(_stamps_name(acceptance), agent.subject)


def witness(job: Job, purpose: str, public_key: str, *, keys: set[str] | None) -> str:
    """Run the three checks from `public_key`. The key list must be exactly `keys`; with None, others may be there."""
    agent = agent_of(job)
    acceptance = _ask(job, agent, purpose, public_key)
    if not acceptance.answered_at:
        why = Refused(reasons.AWAITING_HOST, f"The registered key is `{public_key}`.")
        raise wait(job, why, timeout=reasons.HOST_SILENT)
    if not acceptance.witnessed_at:
        _relay(job, acceptance, keys)
    if refusal := acceptance.refusal:
        raise refusal
    job.data["acceptance"] = str(acceptance.pk)
    if acceptance.checks[1]["verdict"] == "proven":
        return f"Three checks passed from `{acceptance.host}`. Turnkey named the DENY."
    _read_deny_back(job, acceptance)
    return f"Three checks passed from `{acceptance.host}`: blocked, policy not named. The DENY was read back."


def _ask(job: Job, agent: Agent, purpose: str, public_key: str) -> Acceptance:
    asked = job.data.setdefault("asked", {})
    if purpose not in asked:
        with job.write():
            new = agent.acceptances.create(public_key=public_key, user_id=agent.user_id, **vars(fence_of(job)))
            asked[purpose] = str(new.pk)
            log.record(IdentityEvent.PROOF_ASKED, agent.subject, acceptance=new.pk, public_key=public_key)
    return agent.acceptances.get(pk=asked[purpose])


def _relay(job: Job, acceptance: Acceptance, keys: set[str] | None) -> None:
    with session.client() as client:
        checks, refusal = _run_checks(job, client, acceptance, keys)
    outcome = {"checks": checks, "witnessed_at": now(), "ended_at": now(), **Acceptance.because(refusal)}
    with job.write():
        Acceptance.objects.filter(pk=acceptance.pk).update(**outcome)
        summary = [f"{check['name']}: {check['verdict']}" for check in checks]
        log.record(IdentityEvent.PROOF_WITNESSED, job.subject, refusal, acceptance=acceptance.pk, checks=summary)
        if len(checks) > 1 and checks[1]["verdict"] in ("proven", "blocked"):
            for duty in duties.of(job.subject).filter(target=acceptance.probe_key):
                duties.close(duty, Duty.State.DONE, OperationEvent.DUTY_DONE)
    vars(acceptance).update(outcome)
    duties.settle(duties.of(job.subject).filter(target=_stamps_name(acceptance)))


def _run_checks(
    job: Job, client: Turnkey, acceptance: Acceptance, keys: set[str] | None
) -> tuple[list[Check], Refused | None]:
    challenge = challenge_of(acceptance, client.organization_id)
    bodies = enrolment.bodies(challenge, acceptance.probe_key, acceptance.probe_timestamp_ms)
    requests = zip(_PATHS, bodies, stamps.load(_stamps_name(acceptance)), strict=True)
    send_whoami, send_probe, send_list = (partial(client.relay, *request) for request in requests)
    is_root = Member.objects.filter(pk=acceptance.user_id, is_root=True).exists()

    look_up = partial(client.user, acceptance.user_id)
    who = _judged(send_whoami, partial(verdicts.whoami, user_id=acceptance.user_id, is_root=is_root, look_up=look_up))
    checks = [who.as_check(verdicts.WHOAMI, f"User `{acceptance.user_id}`, outside the root quorum")]
    if who.refusal:
        return checks, who.refusal

    with job.write():
        fingerprint = stamp.fingerprint(bodies[1])
        duties.owe(PROBE_KEY, acceptance.probe_key, job.subject, user_id=acceptance.user_id, fingerprint=fingerprint)
    probe = _judged(send_probe, partial(verdicts.probe, deny_id=acceptance.deny_id))
    checks.append(probe.as_check(verdicts.PROBE, f"403, explicitly denied by `{acceptance.deny_id}`"))

    expected = keys or {acceptance.public_key}
    listed = _judged(send_list, partial(verdicts.key_list, expected=expected, exactly=keys is not None))
    names = " and ".join(f"`{key}`" for key in sorted(expected))
    checks.append(listed.as_check(verdicts.KEY_LIST, f"{'Exactly' if keys else 'Includes'} {names}, with no expiry"))
    return checks, probe.refusal or listed.refusal


def _judged(send: Callable[[], Reply], judge: Callable[[Reply], Outcome]) -> Outcome:
    try:
        return judge(send())
    except TurnkeyRefused as refusal:
        return verdicts.inconclusive(refusal.message)


def _read_deny_back(job: Job, acceptance: Acceptance) -> None:
    probed_at = acceptance.witnessed_at or now()
    unread = (session.connected().read_at or probed_at) <= probed_at
    if unread and job.data.get("in_batch") and now() - probed_at < NEXT_READBACK_WITHIN:
        # One periodic read-back serves the whole batch.
        raise wait(job, Refused(reasons.AWAITING_READBACK), retry_in=3)
    readback.since(probed_at)
    if differences := compare.of_fence(fence_of(job), Directory.load()):
        raise Refused(reasons.DENY_UNPROVEN, differences[0].reason.message)
