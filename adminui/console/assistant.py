"""What an operator assistant may ask. It learns states and reasons, and never a prompt, answer or secret."""

from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, Field

from adminui.audit.models import HasReason
from adminui.capabilities import access
from adminui.console.health import readings
from adminui.identity import gate
from adminui.identity.models import Agent
from adminui.operations import engine, timeline
from adminui.reasons import Refused, general
from adminui.reasons import runs as reasons
from adminui.runs import pause
from adminui.runs.launch import LAUNCH
from adminui.runs.models import Run
from adminui.web.schemas import Name, ReasonOut

Answer = dict[str, Any]


def _reason(refusal: Refused | None) -> Answer | None:
    return {**ReasonOut.of(refusal).model_dump(), "role": refusal.reason.role} if refusal else None


def _facts(row: HasReason, *names: str) -> Answer:
    return {name: getattr(row, name) for name in names} | {"reason": _reason(row.refusal)}


def _summary(run: Run) -> Answer:
    return _facts(run, "id", "state", "agent_name", "provider_name", "launched_by", "created_at")


class Tool(BaseModel):
    """The fields are its arguments, and the docstring is what the model reads."""

    def answer(self) -> Answer:
        raise NotImplementedError


class FindRuns(Tool):
    """The latest runs, newest first, each with its state and reason."""

    state: Run.State | None = None
    agent: Name | None = None
    limit: Annotated[int, Field(ge=1, le=50)] = 10

    def answer(self) -> Answer:
        filters = {name: value for name, value in (("state", self.state), ("agent_name", self.agent)) if value}
        return {"runs": [_summary(run) for run in Run.objects.filter(**filters).order_by("-pk")[: self.limit]]}


class ExplainRun(Tool):
    """Why one run stands as it does: its reason, the next action, and how far its launch and turns got."""

    run_id: UUID

    def answer(self) -> Answer:
        run = Run.objects.filter(pk=self.run_id).first()
        if run is None:
            raise Refused(general.NOT_FOUND)
        launch = engine.of(run.subject).filter(kind=LAUNCH.name).first()
        return _summary(run) | {
            "steps": [{"step": step.title, "state": step.state} for step in timeline.steps(launch)] if launch else [],
            "turns": [_facts(turn, "number", "state") for turn in run.turns.all()],
        }


class ExplainAgent(Tool):
    """Whether an agent may run and which providers and repositories it may use, with the reason where it may not."""

    name: Name

    def answer(self) -> Answer:
        agent = Agent.objects.filter(name__iexact=self.name.strip()).first()
        if agent is None:
            raise Refused(reasons.AGENT_UNKNOWN)
        return {
            "name": agent.name,
            "state": agent.state,
            "why_it_may_not_run": _reason(gate.why_not(agent)),
            "capabilities": [{"name": source.name, "why_not": _reason(why)} for source, why in access.choices(agent)],
        }


class CheckHealth(Tool):
    """Whether launches are paused, and how each part of the installation is."""

    def answer(self) -> Answer:
        parts = [
            {"part": part.title, "state": part.state, "reason": _reason(part.refusal)} for part in readings.parts()
        ]
        return {"launches_paused": _reason(pause.why_not()), "parts": parts}


TOOLS: dict[str, type[Tool]] = {
    "find_runs": FindRuns,
    "explain_run": ExplainRun,
    "explain_agent": ExplainAgent,
    "check_health": CheckHealth,
}
