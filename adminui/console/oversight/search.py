"""One box for any id, name, pod, public key or fingerprint.

What was typed may be a secret pasted by mistake, so it is posted, and never shown, recorded or fingerprinted.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from adminui.accounts.access import requires
from adminui.accounts.models import ApiToken, User
from adminui.accounts.roles import Permission
from adminui.audit import signing
from adminui.audit.keys import TAIL, Fact, Tail
from adminui.audit.models import INDEXED_FACTS, Event, Subject
from adminui.audit.text import storable
from adminui.capabilities.models import GitHubApp, Grant, Snapshot, Source
from adminui.console.oversight.event_list import of_request
from adminui.console.oversight.links import page_of
from adminui.identity.events import IdentityEvent
from adminui.identity.models import (
    ORGANIZATION,
    Acceptance,
    Agent,
    Approval,
    Finding,
    Member,
    Organization,
    Policy,
    Tag,
)
from adminui.operations.models import Duty, Operation
from adminui.runs.filters import as_fingerprint, as_uuid
from adminui.runs.models import Pod, Receipt, Run, Turn

LONGEST = 300
MOST = 25
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SHORTENED = re.compile(rf"(?:run )?(?:…|\.\.\.)?([0-9a-f]{{{TAIL}}})")
_KINDS = {"github_app": "GitHub App", "approval": "Pending activity"}


class Hit(NamedTuple):
    kind: str
    name: str
    url: str


class _Known(NamedTuple):
    """A thing of which there are few, with every name and id that it goes by."""

    subject: Subject
    names: tuple[object, ...]
    ids: tuple[object, ...]


def find(typed: str) -> list[Hit]:
    """Exact matches, or if there is none, names that contain the text."""
    text = " ".join(storable(typed[: LONGEST * 2]).split()).strip("`'\"").casefold()
    if not 0 < len(text) <= LONGEST:
        return []
    its_id = as_uuid(found[0] if (found := _UUID.search(text)) else text)
    if its_id and Run.objects.filter(pk=its_id).exists():  # the commonest searches need no other table
        return [_hit(Run.subject_for(its_id))]
    if its_id and of_request(Event.objects.all(), its_id.hex).exists():
        return [_request(its_id.hex)]
    if pinned := _ids(Run.objects.filter(pod_name=text)):
        return _runs(pinned)
    if (fingerprint := as_fingerprint(text)) and (handed := _handed(fingerprint)):
        return handed
    known = list(_known())
    hits = _exact(known, text, its_id) or _by_id(its_id) or _numbered(text) or _containing(known, text)
    return list(dict.fromkeys(hits))[:MOST]


def _hit(subject: Subject) -> Hit:
    url = page_of(subject.kind, subject.id) or _listed("audit", subject=subject.id)
    return Hit(_KINDS.get(subject.kind, subject.kind.replace("_", " ").capitalize()), subject.name, url)


def _listed(page: str, **filters: object) -> str:
    return f"{reverse(page)}?{urlencode(filters)}"


def _runs(ids: Iterable[object]) -> list[Hit]:
    return [_hit(Run.subject_for(run_id)) for run_id in ids]


def _request(request_id: str) -> Hit:
    return Hit("Request", f"Events of request {request_id}", _listed("audit", request=request_id))


def _ids(rows: QuerySet[Any], column: str = "pk") -> list[Any]:
    return list(rows.values_list(column, flat=True)[:MOST])


def _known() -> Iterator[_Known]:
    former_keys: dict[UUID, list[object]] = {}
    for agent_id, *ids in Acceptance.objects.values_list("agent_id", "pk", "public_key"):
        former_keys.setdefault(agent_id, []).extend(ids)
    users = set()
    for pk, name, *ids in Agent.objects.values_list("pk", "name", "user_id", "public_key", "next_key", "old_key"):
        users.add(ids[0])
        yield _Known(Subject("agent", pk, name), (name,), (pk, *ids, *former_keys.get(pk, ())))
    for connection in (*Source.objects.all(), *GitHubApp.objects.all()):
        yield _Known(connection.subject, (connection.name,), (connection.pk, connection.fingerprint))
    for subject in (
        *(tag.subject for tag in Tag.objects.all()),
        *(each.subject for each in Policy.objects.only("name")),
    ):
        yield _Known(subject, (subject.name,), (subject.id,))
    for person in User.objects.only("username"):
        yield _Known(person.subject, (person.username,), ())
    for approval in Approval.objects.only("type", "fingerprint"):
        yield _Known(Subject("approval", approval.pk, approval.title), (), (approval.pk, approval.fingerprint))
    for uid, name in Pod.objects.filter(run_id=None).values_list("uid", "name"):
        yield _Known(Subject("pod", uid, name), (name,), (uid,))
    for own in Organization.objects.all():
        yield _Known(ORGANIZATION, (own.name,), (own.turnkey_id, own.public_key))
    for member in Member.objects.exclude(pk__in=users):
        yield _Known(Subject("turnkey_user", member.pk, member.name), (member.name,), (member.pk, *member.keys))
    yield _Known(Subject("audit_log", "", "Audit signing key"), (), (signing.existing_public_key(),))


def _exact(known: list[_Known], text: str, its_id: UUID | None) -> list[Hit]:
    wanted = {text, text.removeprefix("0x"), str(its_id or text), as_fingerprint(text)}
    tail = found[1] if (found := _SHORTENED.fullmatch(text)) else None

    def matches(thing: _Known) -> bool:
        ids = [str(each).lower() for each in thing.ids if each]
        named = any(str(name).casefold() == text for name in thing.names)
        return named or any(each in wanted or each[-TAIL:] == tail for each in ids)

    hits = [_hit(thing.subject) for thing in known if matches(thing)]
    return hits + _ending(str(its_id or tail)) if its_id or tail else hits


def _ending(its_id: str) -> list[Hit]:
    """In the large tables, by a whole id or by its end."""
    tail = its_id[-TAIL:]
    pod = Q(tail=tail, pod_uid__endswith=its_id)
    requests = _ids(of_request(Event.objects.all(), its_id.replace("-", "")), "request_id")
    return [
        *_runs(_ids(Run.objects.alias(tail=Tail("id")).filter(tail=its_id))),
        *_runs(_ids(Run.objects.alias(tail=Tail("pod_uid")).filter(pod))),
        *_runs(_ids(Receipt.objects.alias(tail=Tail("pod_uid")).filter(pod).order_by(), "run_id")),
        *map(_request, requests),
    ]


def _handed(fingerprint: str) -> list[Hit]:
    """An auditor who holds a fingerprint wants to know where it went."""
    if Receipt.objects.filter(fingerprint=fingerprint).exists():
        return [Hit("Credential", f"Runs that were handed {fingerprint}", _listed("runs", credential=fingerprint))]
    current = Source.objects.filter(fingerprint=fingerprint) or GitHubApp.objects.filter(fingerprint=fingerprint)
    if not current and Event.objects.alias(fact=INDEXED_FACTS["fingerprint"]).filter(fact=fingerprint).exists():
        return [Hit("Credential", f"Events that name {fingerprint}", _listed("audit", credential=fingerprint))]
    return []


def _by_id(its_id: UUID | None) -> list[Hit]:
    """An id that has no page of its own leads to what it belongs to."""
    if its_id is None:
        return []
    owners = [
        *(Run.subject_for(pk) for model in (Turn, Snapshot) for pk in _ids(model.objects.filter(pk=its_id), "run_id")),
        *(row.subject for model in (Operation, Duty) for row in model.objects.filter(pk=its_id)),
        *(grant.source.subject for grant in Grant.objects.filter(pk=its_id)),
        *(finding.agent.subject for finding in Finding.objects.filter(pk=its_id)),
        *(token.user.subject for token in ApiToken.objects.filter(pk=its_id)),
        *(agent.subject for agent in Agent.objects.filter(batch_id=its_id)),
    ]
    if owners:
        return list(map(_hit, owners))
    if gone := Event.objects.filter(subject_id=str(its_id)).order_by("-seq").first():
        return [Hit("History", gone.subject_name, _listed("audit", subject=its_id))]
    read_backs = Event.objects.filter(code=IdentityEvent.READ_CHANGED).alias(fact=Fact("data", name="readback"))
    return _events(read_backs.filter(fact=str(its_id)))


def _numbered(text: str) -> list[Hit]:
    found = re.fullmatch(r"(?:event )?#?([0-9]{1,15})", text)
    return _events(Event.objects.filter(seq=int(found[1]))) if found else []


def _events(events: QuerySet[Event]) -> list[Hit]:
    return [Hit("Event", f"{each.seq}: {each.label}", _listed("audit", after=each.seq + 1)) for each in events[:MOST]]


def _containing(known: list[_Known], text: str) -> list[Hit]:
    return [_hit(thing.subject) for thing in known if any(text in str(name).casefold() for name in thing.names)]


@requires(Permission.VIEW, post=Permission.VIEW)
def search_page(request: HttpRequest) -> HttpResponse:
    typed = request.POST.get("q") or request.GET.get("q", "")
    hits = find(typed)
    if len(hits) == 1:
        return redirect(hits[0].url)
    return render(request, "oversight/search.html", {"hits": hits, "asked": bool(typed.strip()), "most": MOST})


urlpatterns = [
    path("search/", search_page, name="search"),
]
