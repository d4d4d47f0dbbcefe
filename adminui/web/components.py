"""Template tags that every page may use without loading them."""

from datetime import datetime, timedelta
from functools import cache
from typing import Any

from django import template
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from adminui.audit.text import exact as exact_time
from adminui.operations import timeline
from adminui.operations.kinds import KINDS
from adminui.operations.models import Operation
from adminui.reasons import Refused
from adminui.web import states

register = template.Library()

# No raw HTML, and no images: fetching one would tell its host what the model put in the address.
_markdown = MarkdownIt("js-default", {"breaks": True}).disable("image")


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("vendor/icons.svg"), name
    )


@register.simple_tag
def state(value: str, label: str = "", tone: str = "") -> SafeString:
    """A pill. `tone` is good, busy, warn, bad or idle; states.py has the default for each state."""
    tone = tone or states.TONES.get(value, "idle")
    return format_html(
        '<span class="state {}" data-state="{}">{}{}</span>',
        tone,
        value,
        icon(states.ICONS[tone]),
        label or value.replace("_", " ").capitalize(),
    )


@register.simple_tag
def when(moment: datetime | None) -> SafeString:
    """The exact time with its zone. The page's script shows it as an age, and keeps the exact one at hand."""
    if not moment:
        return mark_safe('<span class="muted">—</span>')
    exact = exact_time(moment)
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, exact)


@register.filter
def short(value: object) -> str:
    """The end of an id: the start of a time-ordered one is the same for its neighbours."""
    text = str(value)
    return text if len(text) <= 20 else f"…{text[-8:]}"


@register.simple_tag
def ident(value: object, whole: bool = False) -> SafeString:
    """An id or key, shortened unless `whole`, with a copy button."""
    if not value:
        return mark_safe('<span class="muted">—</span>')
    return format_html(
        '<span class="ident"><code title="{0}">{1}</code>{2}</span>',
        value,
        value if whole else short(value),
        _copy(value),
    )


@register.simple_block_tag
def copyable(content: SafeString) -> SafeString:
    """A command or other text to take elsewhere."""
    return format_html('<div class="copyable"><pre>{}</pre>{}</div>', mark_safe(content.strip()), _copy(""))


def _copy(value: object) -> SafeString:
    return format_html(
        '<button type="button" class="copy" data-copy="{}" aria-label="Copy">{}</button>', value, icon("copy")
    )


@register.filter
def duration(span: timedelta | None) -> str:
    if not isinstance(span, timedelta):
        return ""
    seconds = span.total_seconds()
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


@register.filter
def markdown(text: str) -> SafeString:
    return SafeString(_markdown.render(text))


@register.filter
def prose(text: str) -> SafeString:
    """A plain sentence in which `backticks` mark code."""
    parts = str(text).split("`")
    return mark_safe("".join(format_html("<code>{}</code>" if i % 2 else "{}", part) for i, part in enumerate(parts)))


@register.inclusion_tag("components/refusal.html")
def refusal(refused: Refused | None, tone: str = "bad") -> dict[str, Any]:
    return {"refused": refused, "tone": tone, "tone_icon": states.ICONS[tone]}


@register.inclusion_tag("components/button.html")
def button(
    label: str,
    url: str,
    *,
    tone: str = "",
    symbol: str = "",
    confirm: str = "",
    why_not: str = "",
    **hidden: object,
) -> dict[str, Any]:
    """A POST. `confirm` names the consequence in a dialog; `why_not` disables the button and says why."""
    shown = {"label": label, "url": url, "tone": tone, "symbol": symbol, "confirm": confirm, "why_not": why_not}
    return shown | {"hidden": hidden}


@register.inclusion_tag("components/steps.html", takes_context=True)
def steps(context: template.Context, operation: Operation) -> dict[str, Any]:
    shown = [(step, states.TONES.get(step.state, "idle")) for step in timeline.steps(operation)]
    return {
        "operation": operation,
        "title": KINDS[operation.kind].title,
        "steps": [(step, tone, states.ICONS[tone]) for step, tone in shown],
        "can": context.get("can"),
    }
