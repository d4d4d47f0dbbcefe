from django import template

from adminui.console import checklist
from adminui.identity.models import Agent
from adminui.runs.models import Run

register = template.Library()


@register.simple_tag(takes_context=True)
def next_errand(context: template.Context) -> checklist.Errand | None:
    """None on the page where it is done, and for someone who may not do it."""
    errand = checklist.next_of(checklist.errands())
    return errand if errand and errand.path != context["request"].path and context["can"][errand.needs] else None


@register.simple_tag
def latest_runs(agent: Agent) -> list[Run]:
    return list(Run.objects.filter(agent_id=agent.pk).order_by("-pk")[:5])
