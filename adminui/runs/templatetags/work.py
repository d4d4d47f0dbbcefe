from django import template
from django.db.models import QuerySet

from adminui.runs.work import approvals
from adminui.runs.work.models import ToolApproval

register = template.Library()


@register.simple_tag
def waiting_tool_approvals() -> QuerySet[ToolApproval]:
    return approvals.waiting()


@register.filter
def visible(text: str) -> str:
    """Spells out what could hide or reorder the text that a person is about to approve."""
    if text.isprintable():
        return text
    return "".join(it if it.isprintable() or it in "\n\t" else it.encode("unicode_escape").decode() for it in text)
