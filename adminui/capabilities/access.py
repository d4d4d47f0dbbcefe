"""Which sources an agent may use, and why not. Reads only the database."""

from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from adminui.audit import sql
from adminui.capabilities.models import Grant, Provider, Repository, Source, State
from adminui.identity.models import Agent, Tag
from adminui.reasons import Refused
from adminui.reasons import capabilities as reasons

_STATE_REASONS = {State.REVOKED: reasons.SOURCE_REVOKED, State.REAUTHORIZE: reasons.REAUTHORIZE}


def grants_of(agent_id: UUID) -> QuerySet[Grant]:
    return Grant.objects.filter(revoked_at=None, tag_id__in=Tag.objects.filter(agents=agent_id).values("pk"))


@sql.prepared
def _grants(agent_id: UUID, source_id: UUID) -> QuerySet[Grant]:
    return grants_of(agent_id).filter(source=source_id).order_by("-allow_network", "pk")


def widest_grant(agent: Agent, source: Source) -> Grant | None:
    return next(iter(_grants(agent.pk, source.pk)), None)


def why_unusable(source: Source) -> Refused | None:
    """A failed test does not count: the provider may be back, and a pod may reach what the console cannot."""
    if source.state == State.ACTIVE:
        return None
    return Refused(_STATE_REASONS.get(State(source.state), reasons.NOT_CONNECTED), about(source))


def why_not(agent: Agent, source: Source) -> Refused | None:
    return _verdict(sql.get(Source, source.pk), granted=widest_grant(agent, source) is not None)


def choices(agent: Agent) -> list[tuple[Provider | Repository, Refused | None]]:
    """Providers and then repositories, each by name."""
    providers = Provider.objects.annotate(granted=_granted(agent)).order_by("name")
    repositories = Repository.objects.annotate(granted=_granted(agent)).order_by("name")
    return [(source, _verdict(source, granted=source.granted)) for rows in (providers, repositories) for source in rows]


def provider_named(name: str) -> Provider:
    if found := sql.named(Provider, _searchable(name)):
        return found[0]
    raise Refused(reasons.PROVIDER_UNKNOWN)


def repository_named(name: str) -> Repository:
    if found := sql.named(Repository, _searchable(name)):
        return found[0]
    raise Refused(reasons.REPOSITORY_UNKNOWN)


def default_provider(agent: Agent) -> Provider:
    """BYOK before Copilot; among those, one whose test has not failed; then the oldest."""
    granted = list(Provider.objects.filter(_granted(agent)))
    granted.sort(key=lambda each: (each.is_copilot, each.test_state == Provider.Test.FAILED, each.pk))
    for provider in granted:
        if provider.state == State.ACTIVE:
            return provider
    raise (why_unusable(granted[0]) if granted else None) or Refused(reasons.NO_PROVIDER)


def about(source: Source) -> str:
    return f"The source is `{source.name}`."


def _granted(agent: Agent) -> Exists:
    return Exists(grants_of(agent.pk).filter(source=OuterRef("pk")))


def _verdict(source: Source, *, granted: bool) -> Refused | None:
    return why_unusable(source) or (None if granted else Refused(reasons.NOT_GRANTED, about(source)))


def _searchable(name: str) -> str:
    """PostgreSQL raises on a NUL, and no name holds one."""
    name = " ".join(name.split())
    return name if name.isprintable() else ""
