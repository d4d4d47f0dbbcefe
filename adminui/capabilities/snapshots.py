"""What a run was allowed at launch, and whether that still holds. Reads and writes only the database."""

from datetime import datetime
from uuid import UUID

from django.core.exceptions import ValidationError
from django.utils.timezone import now

from adminui.audit import log
from adminui.audit.models import Subject
from adminui.capabilities import access
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import Snapshot, Source
from adminui.identity.models import Agent
from adminui.reasons import Refused
from adminui.reasons import capabilities as reasons


def capture(run: Subject, agent: Agent, source: Source, *, deadline: datetime) -> Snapshot:
    """A run has one snapshot for each purpose: capturing again returns the first."""
    with log.change():
        taken = Snapshot.objects.filter(run_id=str(run.id), purpose=source.purpose).first()
        snapshot = taken or _insert(run, agent, Source.objects.get(pk=source.pk), deadline)
    if snapshot.source_id != source.pk:
        raise Refused(reasons.SOURCE_CHANGED, f"The run was launched with `{snapshot.source_name}`.")
    return snapshot


def check(reference: UUID | str | None, *, run_id: object, purpose: str) -> Snapshot:
    snapshot = _find(reference)
    source, grant = snapshot.source, snapshot.grant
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
    if not Agent.objects.filter(pk=snapshot.agent_id, tags=grant.tag_id, tags__deleted_at=None).exists():
        raise Refused(reasons.TAG_LOST, f"The tag is `{grant.tag_name}`.")
    return snapshot


def _find(reference: UUID | str | None) -> Snapshot:
    try:
        return Snapshot.objects.select_related("source", "grant").get(pk=str(reference))
    except (Snapshot.DoesNotExist, ValidationError):
        raise Refused(reasons.SNAPSHOT_MISSING) from None


def _insert(run: Subject, agent: Agent, source: Source, deadline: datetime) -> Snapshot:
    if refusal := access.why_unusable(source):
        raise refusal
    grant = access.grants_of(agent).filter(source=source).order_by("-allow_network", "pk").first()
    if grant is None:
        raise Refused(reasons.NOT_GRANTED, access.about(source))
    facts = {"source_name": source.name, "source_version": source.version, "expires_at": deadline}
    snapshot, created = Snapshot.objects.get_or_create(
        run_id=UUID(str(run.id)),
        purpose=source.purpose,
        defaults={"agent_id": agent.pk, "source": source, "grant": grant, "grant_version": grant.version, **facts},
    )
    if created:
        chosen = {"snapshot": snapshot.pk, "purpose": snapshot.purpose, "grant": grant.pk, "tag": grant.tag_name}
        log.record(CapabilityEvent.SNAPSHOT_CAPTURED, run, **chosen, **facts)
    return snapshot
