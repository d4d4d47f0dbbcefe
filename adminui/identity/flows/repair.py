"""Repair, in the only safe order. Deleting a key before the DENY is proven leaves a window to register another."""

from django.utils.timezone import now

from adminui.audit import log
from adminui.clients.turnkey import writes
from adminui.identity.drift import mirror
from adminui.identity.events import IdentityEvent
from adminui.identity.flows import rotation, steps
from adminui.identity.flows.accepting import agent_kind, hand_off, held, witnessed_acceptance
from adminui.identity.flows.fencing import ensure_tag, restore_deny
from adminui.identity.flows.provisioning import new_user
from adminui.identity.flows.steps import agent_of, read_now, step, write
from adminui.identity.flows.witness import PROBE_KEY, witness
from adminui.identity.models import Agent, Member
from adminui.identity.remote import session, submissions
from adminui.operations import duties
from adminui.operations.job import Job
from adminui.operations.queues import Queue
from adminui.reasons import Refused, findings, turnkey
from adminui.reasons import identity as reasons

_DELETIONS = {
    "key": writes.delete_api_keys,
    "authenticator": writes.delete_authenticators,
    "oauth": writes.delete_oauth_providers,
}
_NEW_CREDENTIAL = tuple(f"ACTIVITY_TYPE_CREATE_{kind}" for kind in ("API_KEYS", "AUTHENTICATORS", "OAUTH_PROVIDERS"))


def _leave_root_quorum(job: Job, user_id: str) -> None:
    with session.client(urgent=True) as client:
        quorum = client.root_quorum()
    if user_id not in quorum.user_ids:
        return
    others = [each for each in quorum.user_ids if each != user_id]
    if not others:
        raise Refused(reasons.ROOT_MEMBER)
    try:
        write(job, writes.update_root_quorum(min(quorum.threshold, len(others)), others), urgent=True)
    except Refused as refusal:
        raise Refused(reasons.ROOT_MEMBER) if refusal.reason is turnkey.POLICY_DENIED else refusal from None


@step("Put the user back under the DENY")
def refence_user(job: Job) -> str:
    agent = agent_of(job)
    member = read_now().members.get(agent.user_id)
    if member is None:
        return "The user is gone. The next step creates it again, with a new key."
    done = []
    if job.data["tag_id"] not in member.tag_ids:
        write(job, writes.update_user_tag(job.data["tag_id"], add=[member.pk]))
        done.append("Added the tag.")
    if member.is_root:
        _leave_root_quorum(job, member.pk)
        done.append("Took it out of the root quorum.")
    if done:
        read_now()
    return " ".join(done) or "It carries the tag, and is outside the root quorum."


@step("Replace the enrolled key if it is gone")
def replace_lost_key(job: Job) -> str:
    agent = agent_of(job)
    member = Member.objects.filter(pk=agent.user_id).first()
    enrolled = member.keys.get(agent.public_key) if member else None
    if enrolled and not enrolled["expires_at"] and not agent.next_key and "wants_key" not in job.data:
        return "Not needed: the enrolled key is there."
    public_key, user_id = rotation.new_key(job), agent.user_id
    if not job.data.get("replaced"):
        if job.data.setdefault("user_exists", member is not None):
            rotation.register(job, agent, public_key)
        else:
            [user_id] = write(job, writes.create_users(new_user(agent.name, public_key, job.data["tag_id"])))["userIds"]
        with job.write():
            job.data["replaced"] = True
            rotation.enrol_new_key(job)
            if user_id != agent.user_id:
                agent.expect(user_id=user_id)
                log.record(IdentityEvent.USER_RECORDED, agent.subject, user=user_id)
    return f"Registered `{public_key}`" + ("." if job.data["user_exists"] else ", for a new user.")


@step("Prove the DENY")
def prove_deny(job: Job) -> str:
    return witness(job, "fence", agent_of(job).public_key, keys=None)


@step("Reject pending probes, delete unauthorized credentials")
def remove_unauthorized(job: Job) -> str:
    agent = agent_of(job)
    if agent.old_key and agent.old_key_in_use:
        raise steps.wait(job, Refused(reasons.AWAITING_SWITCH))
    with session.client() as client:
        for activity in client.pending_activities():
            if activity.type.startswith(_NEW_CREDENTIAL) and activity.parameters.get("userId") == agent.user_id:
                job.save()
                submissions.reject(client, activity, agent.subject)
                job.data["rejected"] = job.data.get("rejected", 0) + 1
        user = client.user(agent.user_id)
    if user is None:
        raise Refused(findings.USER_DELETED)
    extra = [each for each in mirror.member_of(user).credentials if each["public_key"] != agent.public_key]
    deleted = job.data.setdefault("deleted", len(extra))
    for kind, deletion in _DELETIONS.items():
        if ids := [each["id"] for each in extra if each["kind"] == kind]:
            write(job, deletion(agent.user_id, *ids))
    leftovers = duties.of(agent.subject).filter(kind__in=[PROBE_KEY.name, rotation.SPARE_KEY.name])
    rotation.raise_first(duties.settle(leftovers))
    return f"Rejected {job.data.get('rejected', 0)} pending, and deleted {deleted}."


REPAIR = agent_kind(
    "repair",
    "Repair",
    ensure_tag,
    restore_deny,
    refence_user,
    replace_lost_key,
    prove_deny,
    remove_unauthorized,
    *rotation.STEPS,
    witnessed_acceptance,
    hand_off,
)


@step("Delete the user", outage_patience=steps.DAY)
def delete_user(job: Job) -> str:
    rotation.raise_first(duties.settle(duties.of(job.subject).filter(kind=steps.UNFINISHED_WRITE.name)))
    member = read_now().members.get(agent_of(job).user_id)
    if member is None:
        return "Turnkey holds no such user."
    if member.is_root:
        _leave_root_quorum(job, member.pk)
    write(job, writes.delete_users(member.pk), urgent=True)
    return f"Deleted `{member.pk}`."


@step("Confirm by reading back", outage_patience=steps.DAY)
def confirm_deletion(job: Job) -> str:
    directory, agent = read_now(), agent_of(job)
    if agent.user_id in directory.members:
        raise Refused(reasons.NOT_CONFIRMED)
    with job.write():
        mark_revoked(held(agent.pk))
    duties.settle(duties.of(job.subject))
    holder = directory.holder(agent.public_key)
    return f"The user is gone, but `{holder.name}` now holds its key." if holder else "The user and its key are gone."


def mark_revoked(agent: Agent) -> None:
    agent.findings.filter(resolved_at=None).update(resolved_at=now())
    agent.tags.clear()
    agent.expect(state=Agent.State.REVOKED, user_asked_for=False, **Agent.because(None))
    log.record(IdentityEvent.REVOKED, agent.subject, user=agent.user_id)


REVOKE = agent_kind("revoke", "Revocation", delete_user, confirm_deletion, queue=Queue.DEFAULT)
