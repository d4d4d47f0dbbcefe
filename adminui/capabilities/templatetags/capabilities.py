from typing import Any

from django import template
from django.utils.safestring import SafeString

from adminui.capabilities import access
from adminui.capabilities.models import Connection, Provider, Source, State
from adminui.identity.models import Agent
from adminui.web.components import state

register = template.Library()


@register.inclusion_tag("capabilities/for_agent.html")
def agent_capabilities(agent: Agent) -> dict[str, Any]:
    """What one agent may use and why not, as the inside of a card."""
    choices = [choice for choice in access.choices(agent) if choice[0].state != State.REVOKED]
    return {"choices": sorted(choices, key=lambda choice: choice[1] is not None)}


@register.simple_tag
def connection_state(connection: Connection) -> SafeString:
    """A provider with a key is always active, so its pill tells how its last test went."""
    shown = connection.details if isinstance(connection, Source) else connection
    if isinstance(shown, Provider) and shown.test_state:
        return state(shown.test_state, shown.get_test_state_display())
    label = "Connected" if shown.state == State.ACTIVE and not getattr(shown, "is_byok", False) else ""
    return state(shown.state, label or shown.get_state_display())
