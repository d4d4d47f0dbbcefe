"""Filters that the run list and the event list share."""

import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import Model

from adminui import reasons
from adminui.audit import sql
from adminui.audit.models import Event
from adminui.capabilities.models import Source
from adminui.identity.events import IdentityEvent
from adminui.identity.models import Agent, Tag
from adminui.runs.receipts import OWN
from adminui.web import filters

_FINGERPRINT = re.compile(r"(?:fp_)?([0-9a-f]{16})")


class Credential(NamedTuple):
    kind: str
    """`fingerprint` or `source`."""
    value: str


def as_uuid(text: str) -> UUID | None:
    with suppress(ValueError):
        return UUID(text)
    return None


def as_fingerprint(text: str) -> str | None:
    found = _FINGERPRINT.fullmatch(text.lower())
    return f"fp_{found[1]}" if found else None


class _Named(NamedTuple):
    pk: UUID
    name: str


def _names(model: type[Model], where: str = "") -> list[str]:
    return [name for (name,) in sql.rows(f"SELECT name FROM {model._meta.db_table} {where} ORDER BY name")]


def _named(model: type[Model], text: str) -> list[_Named]:
    """Compared here, as SQLite folds the case of ASCII alone. These tables are small."""
    wanted, its_id = text.casefold(), as_uuid(text)
    return [
        _Named(UUID(str(pk)), name)
        for pk, name in sql.rows(f"SELECT id, name FROM {model._meta.db_table}")
        if wanted == name.casefold() or (its_id and UUID(str(pk)) == its_id)
    ]


def _agent(text: str) -> UUID:
    if found := _named(Agent, text):
        return found[0].pk
    raise ValidationError("No agent has this name or id.")


def _carriers(text: str) -> set[UUID]:
    """Revoking an agent takes its tags away. Its runs must not drop out of an auditor's list for that."""
    tags = _named(Tag, text)
    if not tags:
        raise ValidationError("No tag has this name or id.")
    ids, names = [tag.pk for tag in tags], {tag.name for tag in tags}
    revoked = Agent.objects.filter(state=Agent.State.REVOKED)
    changes = Event.objects.filter(code=IdentityEvent.TAGS_CHANGED).values_list("agent_id", "data")
    once = {agent_id for agent_id, data in changes if agent_id and names.intersection(data.get("tags") or ())}
    return {
        *Agent.objects.filter(tags__in=ids).values_list("pk", flat=True),
        *revoked.filter(pk__in=once).values_list("pk", flat=True),
        *revoked.filter(acceptances__tag_id__in=list(map(str, ids))).values_list("pk", flat=True),
    }


def _actor(text: str) -> str:
    prefix, _, name = text.partition(":")
    hosts = _named(Agent, name.strip()) if prefix.lower() == "host" else []
    return f"host:{hosts[0].name}" if hosts else text.lower()


def _credential(text: str) -> Credential:
    if found := _named(Source, text):
        return Credential("source", found[0].name)
    if fingerprint := as_fingerprint(text):
        return Credential("fingerprint", fingerprint)
    if text.lower() == OWN.lower():
        return Credential("source", OWN)
    raise ValidationError("Give a fingerprint, or the name of a provider or repository.")


def agent() -> filters.Text:
    return filters.Text("agent_id", label="Agent", about="A name or id.", parse=_agent, suggest=lambda: _names(Agent))


def tag() -> filters.Text:
    about = "A name or id: the agents that carry it, and revoked agents that did."
    return filters.Text(
        "agent_id",
        lookup_expr="in",
        label="Tag",
        about=about,
        parse=_carriers,
        suggest=lambda: _names(Tag, "WHERE deleted_at IS NULL"),
    )


def actor(column: str, label: str) -> filters.Text:
    return filters.Text(column, label=label, parse=_actor)


def reason() -> filters.Text:
    return filters.Text(
        "reason_code", label="Reason code", parse=filters.as_code, suggest=cache(lambda: sorted(reasons.catalogue()))
    )


def credential(method: str) -> filters.Text:
    return filters.Text(
        label="Credential",
        about="A fingerprint, or the name of a provider or repository.",
        method=method,
        parse=_credential,
        suggest=lambda: [*_names(Source), OWN],
        attrs={"placeholder": "Name or fp_…", "data-credential": True},
    )
