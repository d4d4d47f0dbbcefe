"""What needs a person now, worst first."""

from collections.abc import Iterator
from typing import NamedTuple

from django.template.defaultfilters import pluralize

from adminui.console.health import readings
from adminui.identity.models import Agent, Approval
from adminui.operations.models import Duty
from adminui.runs.work import approvals

MOST_AGENTS = 5


class Concern(NamedTuple):
    tone: str
    title: str
    detail: str
    href: str


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{pluralize(number)}"


def concerns(agents: list[Agent]) -> list[Concern]:
    return sorted([*_health(), *_agents(agents), *_waiting()], key=lambda concern: concern.tone != "bad")


def _health() -> Iterator[Concern]:
    for part in readings.parts():
        if part.refusal:
            yield Concern(
                "warn" if part.name == readings.SANDBOX else "bad", part.title, part.refusal.message, "/health/"
            )
    if expiring := readings.expiring():
        title = f"{_count(len(expiring), 'credential')} near expiry"
        yield Concern("warn", title, "Replace each before it expires.", "/health/")


def _agents(agents: list[Agent]) -> Iterator[Concern]:
    for state, tone, says in ((Agent.State.DRIFTED, "bad", "drifted"), (Agent.State.REFUSED, "warn", "not accepted")):
        these = [agent for agent in agents if agent.state == state]
        if len(these) > MOST_AGENTS:
            yield Concern(tone, f"{len(these)} agents {says}", "None of them may run.", f"/agents/?state={state}")
            continue
        for agent in these:
            refusal = agent.refusal
            yield Concern(tone, f"{agent.name}: {says}", refusal.message if refusal else "", f"/agents/{agent.pk}/")


def _waiting() -> Iterator[Concern]:
    if stuck := Duty.objects.filter(closed_at=None, state=Duty.State.DUE).exclude(reason_code="").count():
        yield Concern("bad", f"{_count(stuck, 'removal')} not confirmed", "Warmgate keeps trying.", "/cleanup/")
    if calls := approvals.waiting().count():
        yield Concern(
            "warn", f"{_count(calls, 'tool call')} waiting for approval", "Each is denied on timeout.", "/approvals/"
        )
    if votes := Approval.objects.count():
        yield Concern("warn", f"{_count(votes, 'change')} waiting for votes at Turnkey", "", "/approvals/")
