from collections.abc import Iterable
from typing import Any

from django import template
from django.utils.safestring import SafeString

from adminui.audit.models import Event
from adminui.console.oversight import reports, story
from adminui.console.oversight.links import page_of
from adminui.runs import proof
from adminui.runs.models import Run
from adminui.web import components, states

register = template.Library()


@register.simple_tag
def verdict(value: str) -> SafeString:
    """A run's `fence` or `cleanup`."""
    return components.state(value, *proof.VERDICTS[value])


@register.simple_tag
def proof_of(run: Run) -> dict[str, Any]:
    [(fence, cleanup)] = proof.verdicts(run.pk)
    return {"fence": fence, "cleanup": cleanup, "gate": reports.gate_proof(run)}


@register.filter
def subject_page(event: Event) -> str:
    return page_of(event.subject_kind, event.subject_id)


@register.filter
def tone_icon(tone: str) -> str:
    return states.ICONS[tone]


@register.inclusion_tag("oversight/story.html")
def timeline(events: Iterable[Event], about: object) -> dict[str, Any]:
    """A chapter names its subject unless that has the id `about`."""
    return {"chapters": story.chapters(events), "about": str(about)}
