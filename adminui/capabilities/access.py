"""Which sources an agent may use, and why not. Reads only the database."""

from django.db.models import Exists, OuterRef, QuerySet

from adminui.capabilities.models import Grant, Provider, Repository, Source, State
from adminui.identity.models import Agent
from adminui.reasons import Refused
from adminui.reasons import capabilities as reasons

_STATE_REASONS = {State.REVOKED: reasons.SOURCE_REVOKED, State.REAUTHORIZE: reasons.REAUTHORIZE}


def grants_of(agent: Agent) -> QuerySet[Grant]:
    return Grant.objects.filter(revoked_at=None, tag_id__in=agent.tags.values("pk"))


def why_unusable(source: Source) -> Refused | None:
    """A failed test does not count: the provider may be back, and a pod may reach what the console cannot."""
    if source.state == State.ACTIVE:
        return None
    return Refused(_STATE_REASONS.get(State(source.state), reasons.NOT_CONNECTED), about(source))


def why_not(agent: Agent, source: Source) -> Refused | None:
    current = Source.objects.annotate(granted=_granted(agent)).get(pk=source.pk)
    return _verdict(current, granted=current.granted)


def choices(agent: Agent) -> list[tuple[Provider | Repository, Refused | None]]:
    """Providers and then repositories, each by name."""
    providers = Provider.objects.annotate(granted=_granted(agent)).order_by("name")
    repositories = Repository.objects.annotate(granted=_granted(agent)).order_by("name")
    return [(source, _verdict(source, granted=source.granted)) for rows in (providers, repositories) for source in rows]


def provider_named(name: str) -> Provider:
    if provider := Provider.objects.filter(name__iexact=_searchable(name)).first():
        return provider
    raise Refused(reasons.PROVIDER_UNKNOWN)


def repository_named(name: str) -> Repository:
    if repository := Repository.objects.filter(name__iexact=_searchable(name)).first():
        return repository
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
    return Exists(grants_of(agent).filter(source=OuterRef("pk")))


def _verdict(source: Source, *, granted: bool) -> Refused | None:
    return why_unusable(source) or (None if granted else Refused(reasons.NOT_GRANTED, about(source)))


def _searchable(name: str) -> str:
    """PostgreSQL raises on a NUL, and no name holds one."""
    name = " ".join(name.split())
    return name if name.isprintable() else ""
