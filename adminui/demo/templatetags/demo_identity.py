from typing import Any

from django import template

from adminui.demo.identity import hosts
from adminui.demo.identity.outsider import MENU
from adminui.identity.models import Agent

register = template.Library()


@register.simple_tag
def demo_controls(agent: Agent) -> dict[str, Any]:
    home = hosts.home_of(agent)
    return {
        "has_home": home is not None,
        "watching": home and hosts.is_running(home, "watch"),
        "output": home and "\n".join(hosts.output(home).splitlines()[-5:]),
        "drifts": {group: [(drift.__name__, label) for drift, label in each.items()] for group, each in MENU.items()},
    }
