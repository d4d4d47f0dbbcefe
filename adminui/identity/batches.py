"""Provisioning many agents at once."""

from dataclasses import replace

from adminui.audit import log
from adminui.audit.models import Subject
from adminui.identity import agents, intake
from adminui.identity.drift.mirror import Directory
from adminui.identity.events import IdentityEvent
from adminui.identity.flows.provisioning import BATCH
from adminui.identity.models import Agent
from adminui.identity.pasted import Row
from adminui.operations import engine
from adminui.operations.models import Operation, new_id
from adminui.reasons import Refused, by_code
from adminui.reasons import identity as reasons


def preview(rows: list[Row], directory: Directory) -> list[Row]:
    """Each row with what provisioning would make of it. Nothing is changed."""
    judged: list[Row] = []
    room = intake.room_for_users(directory)
    for row in rows:
        going = [each for each in judged if not each.refusal and not each.agent]
        try:
            judged.append(row if row.refusal else _judge(row, going, directory, room))
        except Refused as refusal:
            judged.append(replace(row, refusal=refusal))
    return judged


def _judge(row: Row, going: list[Row], directory: Directory, room: int) -> Row:
    same = Agent.objects.filter(name__iexact=row.name, public_key=row.public_key).exclude(state__in=Agent.ENDED)
    if agent := same.exclude(intake.NEVER_CREATED).first():
        return replace(row, agent=agent)
    for earlier in going:
        if earlier.public_key == row.public_key:
            raise Refused(reasons.KEY_USED, f"Line {earlier.line} has it.")
        if earlier.name.lower() == row.name.lower():
            raise Refused(reasons.NAME_TAKEN, f"Line {earlier.line} has it.")
    intake.require_free(row.name, row.public_key, directory)
    if len(going) >= room:
        raise Refused(reasons.USER_LIMIT)
    return row


def start(rows: list[Row]) -> Operation:
    """Provisions the good rows. The same list again gives the batch that it already made."""
    with agents.admitting() as directory:
        rows = preview(rows, directory)
        new = [row for row in rows if not row.refusal and not row.agent]
        if not new:
            return _earlier_batch(rows)
        subject = Subject("batch", new_id(), f"Batch of {len(new)}")
        made = {row.line: agents.admit(row.name, row.public_key, batch_id=subject.id) for row in new}
        log.record(IdentityEvent.BATCH_STARTED, subject, agents=len(new), skipped=len(rows) - len(new))
        return engine.start(BATCH, subject, rows=[_stored(row, made.get(row.line) or row.agent) for row in rows])


def _earlier_batch(rows: list[Row]) -> Operation:
    batch_ids = [str(row.agent.batch_id) for row in rows if row.agent]
    if earlier := Operation.objects.filter(kind=BATCH.name, subject_id__in=batch_ids).order_by("id").last():
        return earlier
    first = next((f" Line {row.line}: {row.refusal.message}" for row in rows if row.refusal), "")
    raise Refused(reasons.NOTHING_TO_PROVISION, first.strip())


def _stored(row: Row, agent: Agent | None) -> dict[str, object]:
    return {"line": row.line, "name": row.name, "agent": str(agent.pk) if agent else "", **Agent.because(row.refusal)}


def results(batch: Operation) -> list[Row]:
    stored = batch.data["rows"]
    made = {
        str(agent.pk): agent for agent in Agent.objects.filter(pk__in=[row["agent"] for row in stored if row["agent"]])
    }
    return [
        Row(row["line"], agent.name, agent.public_key, agent.refusal, agent)
        if (agent := made.get(row["agent"]))
        else Row(row["line"], row["name"], refusal=Refused(by_code(row["reason_code"]), row["reason_detail"]))
        for row in stored
    ]
