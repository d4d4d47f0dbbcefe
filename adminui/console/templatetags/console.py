from django import template

from adminui.identity.models import Agent
from adminui.runs.models import Run

register = template.Library()


@register.simple_tag
def latest_runs(agent: Agent) -> list[Run]:
    return list(Run.objects.filter(agent_id=agent.pk).order_by("-pk")[:5])
