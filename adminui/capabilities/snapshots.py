"""What a run was allowed at launch, and whether that still holds. Reads and writes only the database."""

from datetime import datetime
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.timezone import now

from adminui.audit import log, sql
from adminui.audit.models import Subject
from adminui.capabilities import access
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import Grant, Snapshot, Source
from adminui.identity.models import Agent
from adminui.reasons import Refused
from adminui.reasons import capabilities as reasons


def capture(run: Subject, agent: Agent, source: Source, *, deadline: datetime) -> Snapshot:
    """A run has one snapshot for each purpose: capturing again returns the first."""
    with log.change():
        snapshot = _taken(run, source) or _insert(run, agent, sql.get(Source, source.pk), deadline)
    if snapshot.source_id != source.pk:
        raise Refused(reasons.SOURCE_CHANGED, f"The run was launched with `{snapshot.source_name}`.")
    return snapshot


def check(reference: UUID | str | None, *, run_id: object, purpose: str) -> Snapshot:
    snapshot = _find(reference)
    source, grant = sql.get(Source, snapshot.source_id), sql.get(Grant, snapshot.grant_id)
    if str(snapshot.run_id) != str(run_id):
        raise Refused(reasons.SNAPSHOT_OTHER_RUN)
    if snapshot.purpose != purpose:
        raise Refused(reasons.SNAPSHOT_OTHER_PURPOSE)
    if snapshot.expires_at <= now():
        raise Refused(reasons.SNAPSHOT_EXPIRED)
    if refusal := access.why_unusable(source):
        raise refusal
    if grant.revoked_at or grant.version != snapshot.grant_version:
        raise Refused(reasons.GRANT_REVOKED, f"It gave `{source.name}` to the tag `{grant.tag_name}`.")
    if source.version != snapshot.source_version:
        raise Refused(reasons.SOURCE_CHANGED, access.about(source))
    if not _carriers(snapshot.agent_id, grant.tag_id):
        raise Refused(reasons.TAG_LOST, f"The tag is `{grant.tag_name}`.")
    return snapshot


@sql.prepared
def _carriers(agent_id: UUID, tag_id: UUID) -> QuerySet[Agent, tuple[UUID]]:
    return Agent.objects.filter(pk=agent_id, tags=tag_id, tags__deleted_at=None).values_list("pk")


def _taken(run: Subject, source: Source) -> Snapshot | None:
    return next(iter(sql.find(Snapshot, run_id=run.id, purpose=source.purpose)), None)


def _find(reference: UUID | str | None) -> Snapshot:
    try:
        return sql.get(Snapshot, str(reference))
    except (Snapshot.DoesNotExist, ValidationError):
        raise Refused(reasons.SNAPSHOT_MISSING) from None


def _insert(run: Subject, agent: Agent, source: Source, deadline: datetime) -> Snapshot:
    if refusal := access.why_unusable(source):
        raise refusal
    grant = access.widest_grant(agent, source)
    if grant is None:
        raise Refused(reasons.NOT_GRANTED, access.about(source))
    facts = {"source_name": source.name, "source_version": source.version, "expires_at": deadline}
    granted = {"agent_id": agent.pk, "source": source, "grant": grant, "grant_version": grant.version}
    snapshot = Snapshot(run_id=UUID(str(run.id)), purpose=source.purpose, **granted, **facts)
    if not sql.insert(snapshot, on_conflict="DO NOTHING"):
        return Snapshot.objects.get(run_id=snapshot.run_id, purpose=source.purpose)
    chosen = {"snapshot": snapshot.pk, "purpose": snapshot.purpose, "grant": grant.pk, "tag": grant.tag_name}
    log.record(CapabilityEvent.SNAPSHOT_CAPTURED, run, **chosen, **facts)
    return snapshot
