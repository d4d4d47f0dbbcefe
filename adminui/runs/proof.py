"""An auditor's two verdicts on a run, as columns: was its agent fenced, and was everything removed."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Case, Exists, F, Max, OuterRef, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce, Now

from adminui.audit import sql
from adminui.audit.keys import AsUuid, first_id_at
from adminui.identity.drift.readback import FRESH_FOR
from adminui.identity.models import Finding
from adminui.operations.models import Duty
from adminui.runs.models import RUN_SECONDS, Run

VERDICTS = {
    "fenced": ("Fenced", "good"),
    "drift": ("Drift found", "bad"),
    "not_cleared": ("Gate not passed", "idle"),
    "removed": ("All removed", "good"),
    "in_use": ("Still live", "idle"),
    "outstanding": ("Outstanding", "bad"),
    "abandoned": ("Closed unconfirmed", "warn"),
    "expired": ("Left to expire", "warn"),
}
_CLEARED = Q(clearance__has_key="acceptance_id")
_UNCONFIRMED = {"outstanding": Duty.OPEN, "abandoned": [Duty.State.ABANDONED], "expired": [Duty.State.EXPIRED]}
_CLOCK_SLACK = timedelta(minutes=1)
_MOST_RANGES = 50


def _dated(findings: QuerySet[Finding]) -> QuerySet[Any, Finding]:
    """Drift is found after the fact. Unless Turnkey's history dates it, it may be as old as a read-back may be."""
    return findings.alias(began=Coalesce("changed_at", F("found_at") - FRESH_FOR))


def drift(agent_id: Any, began: Any, ended: Any) -> QuerySet[Finding]:
    return _dated(Finding.objects.filter(agent_id=agent_id, found_at__gte=began)).filter(began__lte=ended)


def _drifted() -> Q:
    ended = Coalesce(OuterRef("ended_at"), Now())
    return _CLEARED & Q(Exists(drift(OuterRef("agent_id"), OuterRef("created_at"), ended)))


def _owing(states: Any) -> Q:
    """Few duties are in any state but done, so this set is small however many runs there are."""
    duties = Duty.objects.filter(state__in=states, subject_kind="run")
    return Q(pk__in=duties.values(run=AsUuid("subject_id")))


def judged(runs: QuerySet[Run]) -> QuerySet[Any]:
    """Adds `fence` and `cleanup`, each a key of `VERDICTS`."""
    return runs.annotate(
        fence=Case(
            When(_drifted(), then=Value("drift")), When(_CLEARED, then=Value("fenced")), default=Value("not_cleared")
        ),
        cleanup=Case(
            When(ended_at=None, then=Value("in_use")),
            *(When(_owing(states), then=Value(verdict)) for verdict, states in _UNCONFIRMED.items()),
            default=Value("removed"),
        ),
    )


@sql.prepared
def verdicts(run_id: UUID) -> QuerySet[Any, tuple[str, str]]:
    return judged(Run.objects.filter(pk=run_id)).values_list("fence", "cleanup")


def with_drift(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Only a run that is live, or began within the longest run's length of a finding, is worth the test."""
    longest = Run.objects.aggregate(seconds=Max(RUN_SECONDS))["seconds"] or 0
    reach = timedelta(seconds=max(longest, 0)) + _CLOCK_SLACK
    dated = _dated(Finding.objects.all()).annotate(since=F("began"))
    found = sorted(dated.values_list("since", "found_at", "agent_id"))
    near, size = Run.objects.filter(ended_at=None).values("pk"), len(found) // _MOST_RANGES + 1
    ranges = []
    for first in range(0, len(found), size):
        starts, ends, agents = zip(*found[first : first + size], strict=True)
        ids = first_id_at(starts[0] - reach), first_id_at(max(ends) + _CLOCK_SLACK)
        ranges.append(Run.objects.filter(agent_id__in=set(agents), pk__range=ids).values("pk"))
    return runs.filter(_drifted(), pk__in=near.union(*ranges, all=True))


def not_removed(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Live runs too: they still hold what they were handed."""
    return runs.filter(_owing([state for states in _UNCONFIRMED.values() for state in states]))
