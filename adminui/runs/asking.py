"""Asking for a run. Pages and the API both come through here."""

from datetime import timedelta

from django.conf import settings
from django.utils.text import Truncator
from django.utils.timezone import now

from adminui.audit import actor, log, sql
from adminui.capabilities import access
from adminui.capabilities.models import Repository
from adminui.identity import gate
from adminui.identity.models import Agent
from adminui.operations import engine
from adminui.reasons import Refused
from adminui.reasons import runs as reasons
from adminui.runs import pause, pools, release, turns
from adminui.runs.events import RunEvent
from adminui.runs.launch import LAUNCH, sources
from adminui.runs.models import Run, Turn
from adminui.runs.work import workspace

_SAME_REQUEST = ("agent_id", "provider_name", "repository_name", "pool", "purpose", "retry_of_id")
_SAME_WORKSPACE = ("workspace", "base_branch", "shared_directory")


def launch(
    *,
    agent: str,
    prompt: str,
    provider: str = "",
    repository: str = "",
    base_branch: str = "",
    read_only: bool = False,
    shared_directory: str = "",
    pool: str = "",
    purpose: str = Run.Purpose.DEFAULT,
    stepwise: bool = False,
    request_key: str | None = None,
    retry_of: Run | None = None,
) -> Run:
    """The same key again returns the same run. A launch that the gate turns away is kept, as a refused run."""
    prompt, who = turns.clean(prompt), _agent_named(agent)
    chosen = sources(provider.strip() or access.default_provider(who).name, repository.strip())
    run = Run(
        title=Truncator(" ".join(prompt[:400].split())).chars(100),
        purpose=purpose,
        agent_id=who.pk,
        agent_name=who.name,
        provider_name=chosen[0].name,
        repository_name=chosen[1].name if chosen[1:] else "",
        launched_by=actor.current().name,
        request_key=request_key or None,
        retry_of=retry_of,
        pool=pools.chosen(pool),
        deadline=now() + timedelta(minutes=settings.RUN_MAX_MINUTES),
    )
    granted = next((source for source in chosen if isinstance(source, Repository)), None)
    workspace.choose(run, granted, base_branch=base_branch, read_only=read_only, directory=shared_directory)
    refusals = [pause.why_not(), gate.why_not(who), *(access.why_not(who, source) for source in chosen)]
    refusal = next(filter(None, refusals), None)
    with log.change():
        if not sql.insert(run, on_conflict="DO NOTHING"):
            return _earlier(run, prompt)
        sql.insert(Turn(run=run, number=1, prompt=prompt, actor=run.launched_by))
        _record_request(run)
        if refusal:
            release.end(run, Run.State.REFUSED, refusal)
        else:
            engine.start(LAUNCH, run.subject, stepwise=stepwise)
    return run


def retry(run: Run, *, request_key: str | None = None) -> Run:
    """The first prompt again, through the whole gate and with fresh tokens."""
    if run.is_live:
        raise Refused(reasons.RUN_STILL_LIVE)
    if run.erased_at:
        raise Refused(reasons.TRANSCRIPT_ERASED)
    return launch(
        agent=run.agent_name,
        prompt=run.turns.get(number=1).prompt,
        provider=run.provider_name,
        repository=run.repository_name,
        base_branch=run.base_branch,
        read_only=run.workspace == Run.Workspace.READ_ONLY,
        shared_directory=run.shared_directory,
        pool=run.pool,
        purpose=run.purpose,
        request_key=request_key,
        retry_of=run,
    )


def _agent_named(name: str) -> Agent:
    if found := sql.named(Agent, name.strip()):
        return found[-1]
    raise Refused(reasons.AGENT_UNKNOWN)


def _record_request(run: Run) -> None:
    log.record(
        RunEvent.REQUESTED,
        run.subject,
        agent=run.agent_name,
        provider=run.provider_name,
        repository=run.repository_name,
        workspace=str(run.workspace),
        purpose=str(run.purpose),
        retry_of=run.retry_of_id,
    )


def _earlier(repeat: Run, prompt: str) -> Run:
    run = Run.objects.get(launched_by=repeat.launched_by, request_key=repeat.request_key)
    same = all(getattr(run, name) == getattr(repeat, name) for name in _SAME_REQUEST + _SAME_WORKSPACE)
    if not same or run.turns.get(number=1).prompt != prompt:
        raise Refused(reasons.KEY_REUSED)
    return run
