"""An auditor's two verdicts on a run, as columns: was its agent fenced, and was everything removed."""

from typing import Any

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce, Now

from adminui.audit.keys import AsUuid
from adminui.identity.drift.readback import FRESH_FOR
from adminui.identity.models import Finding
from adminui.operations.models import Duty
from adminui.runs.models import Run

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


def drift(agent_id: Any, began: Any, ended: Any) -> QuerySet[Finding]:
    """Drift is found after the fact. Unless Turnkey's history dates it, it may be as old as a read-back may be."""
    found = Finding.objects.filter(agent_id=agent_id, found_at__gte=began)
    return found.alias(began=Coalesce("changed_at", F("found_at") - FRESH_FOR)).filter(began__lte=ended)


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


def with_drift(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.filter(_drifted(), agent_id__in=Finding.objects.values("agent_id"))


def not_removed(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Live runs too: they still hold what they were handed."""
    return runs.filter(_owing([state for states in _UNCONFIRMED.values() for state in states]))
