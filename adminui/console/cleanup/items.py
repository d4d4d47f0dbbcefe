"""What is left over. Each finder reads only the database and the secret store, and may be asked about one item."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Exists, Model, OuterRef, Q, QuerySet, Subquery
from django.utils.timezone import now

from adminui.audit.models import Event, Subject
from adminui.identity import agents
from adminui.identity.events import IdentityEvent
from adminui.identity.models import Agent
from adminui.operations import duties, timeline
from adminui.operations.models import Duty, Operation
from adminui.reasons import Refused, upkeep
from adminui.runs import claims, credentials, reaper, release
from adminui.runs.models import Pod, Run

M = TypeVar("M", bound=Model)

MOST_DUTIES = 500
ABANDONED_AFTER = timedelta(hours=1)
_END_RUN = "End the run as failed, and remove what it holds."


@dataclass(frozen=True)
class Item:
    key: str
    what: str
    subject: Subject
    why: str
    plan: str
    """What cleaning it will do."""
    since: datetime
    begin: Callable[[], object]
    """For a worker: starts the removal, which leaves duties on the subject."""
    duty: Duty | None = None

    @property
    def refusal(self) -> Refused | None:
        return self.duty.refusal if self.duty else None


def _among(rows: QuerySet[M], only: str | None, column: str = "pk") -> QuerySet[M]:
    return rows if only is None else rows.filter(**{column: only})


def _outstanding() -> QuerySet[Duty]:
    return Duty.objects.filter(closed_at=None, state=Duty.State.DUE)


def outstanding_duties(only: str | None = None) -> Iterator[Item]:
    for duty in _among(_outstanding(), only).order_by("pk")[:MOST_DUTIES]:
        why = f"Its removal has failed {duty.attempts} times." if duty.attempts > 1 else "Its removal is not confirmed."
        what = duties.DUTY_KINDS[duty.kind].title
        yield Item(f"duty:{duty.pk}", what, duty.subject, why, "Try to remove it now.", duty.created_at, object, duty)


def orphan_pods(only: str | None = None) -> Iterator[Item]:
    owed = _outstanding().filter(kind=claims.POD.name, target=OuterRef("claim"))
    for pod in reaper.orphans(list(_among(Pod.objects.exclude(claim="").exclude(Exists(owed)), only, "uid"))):
        yield Item(
            f"pod:{pod.uid}",
            f"Orphan pod {pod.name}",
            reaper.subject_of(pod.run_id),
            "Its run has ended, or is unknown.",
            "Remove the pod, and any credentials stored for its run.",
            pod.started_at,
            partial(reaper.remove_orphan, pod),
        )


def runs_without_pod(only: str | None = None) -> Iterator[Item]:
    has_pod = Exists(Pod.objects.filter(uid=OuterRef("pod_uid"), state=Pod.State.CLAIMED))
    settled = Run.objects.filter(ended_at=None, state__in=Run.CONFIGURED, launched_at__lt=now() - timedelta(seconds=10))
    for run in _among(settled.exclude(has_pod), only):
        end = partial(reaper.end_if_lost, run)
        why = "The last survey did not find its pod running."
        yield Item(f"lost:{run.pk}", "Run with no pod", run.subject, why, _END_RUN, run.created_at, end)


def runs_without_worker(only: str | None = None) -> Iterator[Item]:
    unattended = _among(Operation.objects.filter(timeline.unattended(), subject_kind="run"), only, "subject_id")
    stuck = {operation.subject_id for operation in unattended if timeline.lacks_worker(operation)}
    for run in Run.objects.filter(pk__in=stuck, state__in=Run.LIVE):
        end = partial(release.end, run, Run.State.FAILED, Refused(upkeep.WORKER_GONE))
        why = "Its work is waiting, and no worker is alive to take it."
        yield Item(f"stuck:{run.pk}", "Run with no worker", run.subject, why, _END_RUN, run.created_at, end)


def leftover_credentials(only: str | None = None) -> Iterator[Item]:
    """Raises `Refused` if the store cannot be read."""
    owed = _among(_outstanding().filter(kind=credentials.STORED.name), only, "target")
    already = set(map(UUID, owed.values_list("target", flat=True)))
    stored = credentials.runs_with_any() if only is None else filter(credentials.has_any, [UUID(only)])
    run_ids = reaper.ended(stored) - already
    ends = dict(Run.objects.filter(pk__in=run_ids).values_list("pk", "ended_at"))
    for run_id in run_ids:
        yield Item(
            f"credentials:{run_id}",
            "Leftover stored credentials",
            reaper.subject_of(run_id),
            "Their run has ended, or is unknown.",
            "Delete them from the secret store.",
            ends.get(run_id) or now(),
            partial(reaper.remove_credentials, run_id),
        )


def abandoned_enrolments(only: str | None = None, quiet_for: timedelta = ABANDONED_AFTER) -> Iterator[Item]:
    """Only users that Warmgate created: an adopted one is somebody else's."""
    events = Event.objects.filter(agent_id=OuterRef("pk"))
    last_event = events.order_by("-seq").values("at")[:1]
    cutoff = now() - quiet_for
    unfinished = Agent.objects.filter(
        Q(host_seen_at=None) | Q(host_seen_at__lt=cutoff),
        ~Exists(events.filter(code=IdentityEvent.ADOPTION_STARTED)),
        acceptance=None,
        state__in=[Agent.State.PROVISIONING, Agent.State.REFUSED],
    )
    unfinished = _among(unfinished.exclude(user_id=""), only)
    for agent in unfinished.annotate(moved=Subquery(last_event)).filter(moved__lt=cutoff):
        yield Item(
            f"enrolment:{agent.pk}",
            "Abandoned enrolment",
            agent.subject,
            "Warmgate created its Turnkey user, but it was never accepted and nothing has happened since.",
            "Revoke the agent: delete its Turnkey user. This is final.",
            agent.moved,
            partial(agents.revoke, agent),
        )


_FINDERS: dict[str, Callable[[str | None], Iterator[Item]]] = {
    "pod": orphan_pods,
    "lost": runs_without_pod,
    "stuck": runs_without_worker,
    "credentials": leftover_credentials,
    "enrolment": abandoned_enrolments,
    "duty": outstanding_duties,
}


def listed() -> list[Item]:
    """Oldest first."""
    found: list[Item] = []
    for finder in _FINDERS.values():
        with suppress(Refused):  # the Health page says why, and what is owed is listed as duties
            found += finder(None)
    return sorted(found, key=lambda item: item.since)


def chosen(keys: Iterable[str]) -> list[Item]:
    """Those that are still left over, oldest first. It refuses where it cannot tell."""
    wanted = set(keys)
    kinds = _FINDERS.keys() & {key.partition(":")[0] for key in wanted}
    found = (item for kind in kinds for item in _FINDERS[kind](None) if item.key in wanted)
    return sorted(found, key=lambda item: item.since)


def find(key: str) -> Item | None:
    """One that was listed, as it stands now, if it is still left over. It refuses where it cannot tell."""
    kind, _, target = key.partition(":")
    return next(_FINDERS[kind](target), None)


def subject_of(key: str) -> Subject | None:
    """Whose an item was, once it has left the list. None if nothing is on record under the key."""
    kind, _, target = key.partition(":")
    with suppress(ValueError, ObjectDoesNotExist):
        match kind:
            case "pod":
                return reaper.subject_of(Pod.objects.exclude(run_id=None).get(uid=target).run_id)
            case "lost" | "stuck" | "credentials":
                return reaper.subject_of(UUID(target))
            case "enrolment":
                return Agent.objects.get(pk=UUID(target)).subject
            case "duty":
                return Duty.objects.get(pk=UUID(target)).subject
    return None
