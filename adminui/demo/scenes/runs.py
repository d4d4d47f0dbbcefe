"""Sample runs: a conversation, a live run, a failed one, and launches that the gate refused."""

from contextlib import ExitStack

from django.urls import URLPattern

from adminui.audit import actor
from adminui.demo import stage
from adminui.runs import asking, release, turns
from adminui.runs.models import Run

urlpatterns: list[URLPattern] = []


def start(running: ExitStack) -> None:
    """Pods are real, so there is no stand-in to serve."""


def seed() -> None:
    with actor.acting_as(actor.Actor("operator")):
        notes = _launch("release-notes", "Draft the release notes for version 2.4 from the merged pull requests.")
        _launch("unfenced", "Summarise yesterday's failed deployments.")
        _launch("docs-writer", "Check the API guide for broken links.", provider="wrong-key")
        _settled(notes)
        turns.follow_up(notes, prompt="Shorter, please: three bullet points.")
        _launch("triage-bot", "Label the new bug reports, and list the three most urgent.", repository="acme/website")
        release.end(_settled(notes))
    for run in Run.objects.all():
        _settled(run)


def _launch(agent: str, prompt: str, *, provider: str = "demo", repository: str = "") -> Run:
    return asking.launch(agent=agent, provider=provider, repository=repository, prompt=prompt)


def _settled(run: Run) -> Run:
    busy = (Run.State.LAUNCHING, Run.State.RUNNING, Run.State.RELEASING)
    return stage.until(run.row.exclude(state__in=busy).first, "a sample run")
