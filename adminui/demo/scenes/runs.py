"""Sample runs: a conversation, a live run, one that waits for an approval, a failed one, and a refused launch."""

import shutil
from pathlib import Path

from django.conf import settings
from django.db.models import Q

from adminui.audit import actor
from adminui.demo import stage
from adminui.demo.scenes import capabilities
from adminui.demo.standins.model.plays import FIX_PROMPT, HUNT_PROMPT, WHY_PROMPT
from adminui.runs import asking, forms, release, turns
from adminui.runs.models import Run
from adminui.runs.work.models import ToolApproval

WEBSITE = "acme/website"


def start() -> None:
    """Pods are real, so there is no stand-in to serve."""
    for root in settings.SHARED_WORKSPACE_ROOTS:
        Path(root).mkdir(mode=0o700, exist_ok=True)
    common = {"agent": "triage-bot", "provider": "demo"}
    forms.EXAMPLES |= {
        "Fix a failing test and open a pull request": {**common, "repository": WEBSITE, "prompt": FIX_PROMPT},
        "Look for credentials, and find none": {**common, "repository": WEBSITE, "prompt": HUNT_PROMPT},
        "Ask the assistant why a launch was refused": {
            **common,
            "purpose": Run.Purpose.OPERATOR_ASSISTANT,
            "prompt": WHY_PROMPT,
        },
    }


def seed() -> None:
    with actor.acting_as(actor.Actor("operator")), capabilities.quick_model():
        notes = _launch("release-notes", "Draft the release notes for version 2.4 from the merged pull requests.")
        _launch("unfenced", "Summarise yesterday's failed deployments.")
        _launch("docs-writer", "Check the API guide for broken links.", provider="wrong-key")
        _settled(notes)
        turns.follow_up(notes, prompt="Shorter, please: three bullet points.")
        _launch("triage-bot", "Label the new bug reports, and list the three most urgent.")
        if shutil.which("git"):
            _launch("triage-bot", FIX_PROMPT, repository=WEBSITE)
        release.end(_settled(notes))
        for run in Run.objects.filter(ended_at=None):
            _settled(run)


def _launch(agent: str, prompt: str, *, provider: str = "demo", repository: str = "") -> Run:
    return asking.launch(agent=agent, provider=provider, repository=repository, prompt=prompt)


def _settled(run: Run) -> Run:
    busy = (Run.State.LAUNCHING, Run.State.RUNNING, Run.State.RELEASING)
    at_rest = run.row.filter(~Q(state__in=busy) | Q(approvals__state=ToolApproval.State.WAITING))
    return stage.until(at_rest.first, "a sample run")
