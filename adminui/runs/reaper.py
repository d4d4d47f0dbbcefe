"""The second net: ends runs that cannot go on, and removes what belongs to ended ones."""

import logging
from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from django.utils.timezone import now

from adminui.audit import log, sql
from adminui.audit.models import Subject
from adminui.operations import duties
from adminui.operations.models import Duty
from adminui.reasons import Refused
from adminui.reasons import runs as reasons
from adminui.runs import claims, credentials, permits, pools, release
from adminui.runs.models import Pod, Run
from adminui.runs.pools.base import Pool

logger = logging.getLogger(__name__)

YOUNG = timedelta(minutes=2)
_POD_FIELDS = [field.attname for field in Pod._meta.concrete_fields]


def _live() -> Iterable[Run]:
    return Run.objects.filter(ended_at=None, state__in=Run.LIVE)


def ended(run_ids: Iterable[UUID | None]) -> set[UUID]:
    """Look at what exists first and ask this afterwards: an ended run never comes back."""
    ids = {run_id for run_id in run_ids if run_id}
    return ids - set(Run.objects.filter(ended_at=None).values_list("pk", flat=True)) if ids else set()


def subject_of(run_id: UUID | None) -> Subject:
    return Run.subject_for(run_id, Run.objects.filter(pk=str(run_id)).values_list("agent_id", flat=True).first())


def end_runs_cut_off() -> None:
    """At start-up: local pods do not outlive the console."""
    for run in _live():
        if run.pool == pools.LOCAL and run.claim:
            release.end(run, Run.State.FAILED, Refused(reasons.CONSOLE_RESTARTED))
    Pod.objects.filter(pool=pools.LOCAL).delete()


def end_overdue_runs() -> None:
    for run in _live():
        if refusal := permits.out_of_time(run):
            release.end(run, why=refusal)
        elif run.idle_until and run.idle_until <= now():
            with log.change():
                if run.row.filter(idle_since=run.idle_since).select_for_update(no_key=True).first():  # no turn since
                    release.end(run, why=Refused(reasons.RUN_IDLE))


def watch_pods() -> None:
    for pool in list(pools.POOLS.values()):
        try:
            _watch(pool)
        except Refused as refusal:  # which says nothing of any pod
            logger.warning("Pool %s was not surveyed: %s", pool.name, refusal.reason.code)


def _watch(pool: Pool) -> None:
    pods = pool.survey()
    left_over = orphans(pods)
    for pod in left_over:
        pod.state = Pod.State.ORPHANED
    _mirror(pool, pods)
    owed = Duty.objects.filter(kind=claims.POD.name, closed_at=None, state=Duty.State.DUE)
    being_removed = set(owed.values_list("target", flat=True)) if left_over else set()
    for pod in left_over:
        if pod.claim not in being_removed:
            remove_orphan(pod)
    healthy = {pod.uid for pod in pods if pod.state == Pod.State.CLAIMED}
    configured = Run.objects.filter(ended_at=None, pool=pool.name, state__in=Run.CONFIGURED)
    for run_id, pod_uid in configured.values_list("pk", "pod_uid"):
        if pod_uid not in healthy:
            end_if_lost(sql.get(Run, run_id))


def _mirror(pool: Pool, pods: list[Pod]) -> None:
    rows = Pod.objects.filter(pool=pool.name)
    saved = {row[1:]: row[0] for row in rows.values_list("pk", *_POD_FIELDS)}
    seen = {tuple(getattr(pod, name) for name in _POD_FIELDS): pod for pod in pods}
    if saved.keys() != seen.keys():
        with log.change():
            rows.filter(pk__in=[saved[row] for row in saved.keys() - seen.keys()]).delete()
            Pod.objects.bulk_create([seen[row] for row in seen.keys() - saved.keys()], ignore_conflicts=True)


def orphans(pods: list[Pod]) -> list[Pod]:
    """A young claim is left to the run that made it, whose release may be about to remove it."""
    over, old = ended(pod.run_id for pod in pods), now() - YOUNG
    return [pod for pod in pods if pod.run_id in over and pod.started_at < old]


def remove_orphan(pod: Pod) -> None:
    with log.change():
        claims.owe(pod.claim, pod.pool, subject_of(pod.run_id))
        remove_credentials(pod.run_id)


def remove_credentials(run_id: UUID | None) -> None:
    """And whatever else is held for this ended run."""
    run = subject_of(run_id)
    with log.change():
        credentials.owe(run)
        duties.call_in(duties.of(run))


def end_if_lost(run: Run) -> None:
    """The survey may be older than the run's pod, so look at the pod itself before calling it lost."""
    try:
        claims.connect(run)
    except Refused as refusal:
        if refusal.reason is reasons.POD_LOST:
            release.end(run, Run.State.FAILED, refusal)


def collect_leftovers() -> None:
    """A worker that had lost its lease may have stored something after its run was released."""
    for run_id in ended(credentials.runs_with_any()):
        remove_credentials(run_id)
    held = Duty.objects.filter(closed_at=None, state=Duty.State.HELD, subject_kind="run")
    over = ended(map(UUID, held.values_list("subject_id", flat=True)))
    duties.call_in(held.filter(subject_id__in=map(str, over)))
