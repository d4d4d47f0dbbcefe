"""Reading back every minute and on request, and restoring the fence for every agent at once."""

from contextlib import suppress
from datetime import timedelta

from django.db.models import Q
from django.utils.timezone import now

from adminui.audit import log
from adminui.clients.turnkey import writes
from adminui.identity import agents
from adminui.identity.drift import blame, compare, fence, patrol, readback
from adminui.identity.drift.mirror import Directory
from adminui.identity.events import IdentityEvent
from adminui.identity.flows import changes
from adminui.identity.flows.fencing import ensure_tag, restore_deny
from adminui.identity.flows.steps import fence_of, read_now, step, write
from adminui.identity.models import ORGANIZATION, Agent, Finding, Organization
from adminui.identity.remote import session
from adminui.operations import engine
from adminui.operations.job import Job
from adminui.operations.kinds import Kind
from adminui.operations.models import Operation
from adminui.operations.queues import Queue
from adminui.reasons import Refused
from adminui.reasons import identity as reasons

EVERY = timedelta(seconds=55)
"""The beat asks every 5 seconds whether this has passed, so that a restart does not cost a minute."""


def tick() -> None:
    due = Q(polled_at=None) | Q(polled_at__lte=now() - EVERY)
    if Organization.objects.filter(due, connected_at__isnull=False).update(polled_at=now()):
        patrol.look_now()
    ask_for_proofs()


def ask_for_proofs() -> None:
    """Once nothing is wrong with a drifted agent any longer, ask its host, once, for a new acceptance."""
    unasked = [reason.code for reason in (reasons.DRIFTED, *blame.CAUSES)]  # any other is how a proof or repair ended
    drifted = list(Agent.objects.filter(state=Agent.State.DRIFTED, reason_code__in=unasked))
    if not drifted:
        return
    directory = Directory.load()
    standing = fence.standing(session.connected(), directory.tags, directory.policies)
    for agent in drifted:
        if not compare.of_agent(agent, standing, directory):
            with suppress(Refused), readback.as_warmgate():
                agents.prove(agent)


@step("Read the organization back")
def read_back(job: Job) -> str:
    patrol.look(job.operation.created_at)
    ask_for_proofs()
    found = Finding.objects.filter(resolved_at=None).count()
    return f"Open findings: {found}." if found else "Nothing has drifted."


CHECK = Kind("check", "Check", [read_back])


def check_now() -> Operation:
    session.connected()
    with log.change():
        log.record(IdentityEvent.CHECK_ASKED, ORGANIZATION)
        return engine.start(CHECK, ORGANIZATION)


@step("Tag every agent")
def tag_agents(job: Job) -> str:
    members = read_now().members
    user_ids = Agent.objects.exclude(state__in=Agent.ENDED).order_by("pk").values_list("user_id", flat=True)
    untagged = [each for each in user_ids if each in members and job.data["tag_id"] not in members[each].tag_ids]
    if untagged:
        write(job, writes.update_user_tag(job.data["tag_id"], add=untagged))
    job.data["tagged"] = bool(untagged)
    return f"Added the tag to {len(untagged)}." if untagged else "Every agent carries the tag."


@step("Confirm by reading back")
def confirm_fence(job: Job) -> str:
    if differences := compare.of_fence(fence_of(job), read_now() if job.data["tagged"] else Directory.load()):
        raise Refused(reasons.NOT_CONFIRMED, differences[0].reason.message)
    ask_for_proofs()
    return "The fence stands. An agent that drifted still needs a new acceptance."


RESTORE = Kind(
    "restore_fence",
    "Restore the fence",
    [ensure_tag, restore_deny, tag_agents, confirm_fence],
    changes.ended,
    Queue.BULK,
)


def restore_fence() -> Operation:
    return changes.ask(RESTORE, ORGANIZATION, RESTORE.title, exclusive=RESTORE.name, page="organization")
