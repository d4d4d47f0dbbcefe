"""Granting a source to a tag, and taking it back."""

from uuid import UUID

from django.db.models import F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.dispatch import receiver
from django.utils.timezone import now

from adminui.audit import actor, log
from adminui.capabilities import access, repository_tokens, sources
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import Grant, Source, State
from adminui.identity.models import Tag
from adminui.identity.signals import tag_replaced
from adminui.reasons import Refused
from adminui.reasons import capabilities as reasons


def find_tag(name_or_id: str) -> Tag:
    text = name_or_id.strip()
    try:
        found = list(Tag.objects.filter(pk=UUID(text)))
    except ValueError:
        may_be_a_name = text.isprintable() and len(text) <= 256  # a database raises on a NUL, or on a huge pattern
        found = list(Tag.objects.filter(name__iexact=text)) if may_be_a_name else []
    found = [tag for tag in found if tag.name == text] or found
    if len(found) != 1:
        raise Refused(reasons.TAG_AMBIGUOUS if found else reasons.TAG_UNKNOWN)
    return found[0]


def live() -> QuerySet[Grant]:
    """Each with `label`: its tag's name today, or the name that it had if the tag is gone."""
    name = Subquery(Tag.objects.filter(pk=OuterRef("tag_id")).values("name"))
    return Grant.objects.filter(revoked_at=None).annotate(label=Coalesce(name, "tag_name")).order_by("pk")


def grant(source: Source, tag: Tag, *, allow_network: bool = False) -> Grant:
    """Granting twice makes one grant. Granting on other terms revokes the first."""
    with log.change():
        if sources.locked(source).state == State.REVOKED:
            raise Refused(reasons.SOURCE_REVOKED, access.about(source))
        for earlier in live().filter(source=source, tag_id=tag.pk).exclude(allow_network=allow_network):
            revoke(earlier)
        defaults = {"allow_network": allow_network, "tag_name": tag.name, "granted_by": actor.current().name}
        row, created = Grant.objects.get_or_create(source=source, tag_id=tag.pk, revoked_at=None, defaults=defaults)
        if created:
            log.record(
                CapabilityEvent.GRANTED,
                source.subject,
                grant=row.pk,
                tag=tag.name,
                tag_id=tag.pk,
                network=allow_network,
            )
    return row


def revoke(row: Grant) -> None:
    with log.change():
        if Grant.objects.filter(pk=row.pk, revoked_at=None).update(revoked_at=now(), version=F("version") + 1):
            log.record(
                CapabilityEvent.GRANT_REVOKED, row.source.subject, grant=row.pk, tag=row.tag_name, tag_id=row.tag_id
            )
            repository_tokens.call_in(grant=row.pk)


@receiver(tag_replaced)
def follow_tag(*, old: Tag, new: Tag, **signal: object) -> None:
    """What was granted to the tag that every agent carried passes to its successor."""
    for row in live().filter(tag_id=old.pk):
        grant(row.source, new, allow_network=row.allow_network)
        revoke(row)
