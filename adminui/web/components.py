"""Template tags that every page may use without loading them."""

import re
from datetime import datetime, timedelta
from functools import cache, lru_cache
from html import escape
from typing import Any

from django import template
from django.template.loader import render_to_string
from django.templatetags import static as static_files
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from adminui.audit.models import Event
from adminui.audit.text import exact as exact_time
from adminui.operations import timeline
from adminui.operations.kinds import KINDS
from adminui.operations.models import Operation
from adminui.reasons import Refused
from adminui.web import navigation, states

register = template.Library()

_ID = re.compile("[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32,}")

# No raw HTML, and no images: fetching one would tell its host what the model put in the address.
_markdown = MarkdownIt("js-default", {"breaks": True}).disable("image")
_remembered = lru_cache(maxsize=128)(_markdown.render)


def fill(markup: str, **values: object) -> SafeString:
    """`format_html`, less the support for lazy text that takes two thirds of its time."""
    escaped = {name: each if isinstance(each, SafeString) else escape(str(each)) for name, each in values.items()}
    return SafeString(markup.format_map(escaped))


@register.simple_tag
@cache
def static(path: str) -> str:
    return static_files.static(path)


@register.simple_tag
@lru_cache(maxsize=64)
def section_links(area: str) -> SafeString:
    return render_to_string("layout/sections.html", {"sections": navigation.sections(), "area": area})


@register.simple_tag
@lru_cache(maxsize=64)
def crumb(area: str) -> str:
    """The way back to the menu's page for this area."""
    link = next((link for links in navigation.sections().values() for link in links if link.path == area), None)
    return format_html('<a class="crumb" href="{}">{}</a>', link.path, link.label) if link else ""


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("vendor/icons.svg"), name
    )


@register.simple_tag
@lru_cache(maxsize=256)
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
    return SafeString(f'<time datetime="{moment.isoformat()}" title="{exact}">{exact}</time>')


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
    markup = '<span class="ident"><code title="{id}">{shown}</code>{copy}</span>'
    return fill(markup, id=value, shown=value if whole else short(value), copy=_copy(value))


@register.simple_block_tag
def copyable(content: SafeString) -> SafeString:
    """A command or other text to take elsewhere."""
    unbroken = re.sub(r"(?<= )--[a-z-]+", r'<span class="flag">\g<0></span>', content.strip())
    return format_html('<div class="copyable"><pre>{}</pre>{}</div>', mark_safe(unbroken), _copy(""))


def _copy(value: object) -> SafeString:
    markup = '<button type="button" class="copy" data-copy="{value}" aria-label="Copy">{icon}</button>'
    return fill(markup, value=value, icon=icon("copy"))


@register.filter
def duration(span: timedelta | None) -> str:
    if not isinstance(span, timedelta):
        return ""
    seconds = span.total_seconds()
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


@register.filter
def markdown(text: str, finished: object = False) -> SafeString:
    """A page is rendered again at each change, so text that is finished is not."""
    return SafeString((_remembered if finished else _markdown.render)(text))


@register.filter
def prose(text: str) -> SafeString:
    """A plain sentence in which `backticks` mark code."""
    parts = str(text).split("`")
    return mark_safe("".join(format_html("<code>{}</code>" if i % 2 else "{}", part) for i, part in enumerate(parts)))


@register.filter
def prose_with_ids(text: str) -> SafeString:
    """As `prose`, and code that is an id or a key is shortened, with a copy button."""
    return SafeString(re.sub(f"<code>({_ID.pattern})</code>", lambda code: ident(code[1]), prose(text)))


@register.simple_tag
def fact(key: str, value: str) -> SafeString:
    shown = ident(value) if _ID.fullmatch(value) else value
    return fill('<span class="fact">{key} <span>{value}</span></span>', key=key, value=shown)


@register.simple_tag
def event_facts(event: Event) -> SafeString:
    said = [fact(key, value) for key, value in event.facts]
    if event.note:
        said.insert(0, fill('<q dir="auto">{note}</q>', note=event.note))
    if refused := event.refusal:
        why = {"message": refused.reason.message, "code": event.reason_code, "detail": prose(event.reason_detail)}
        said.insert(0, fill('<code class="code" title="{message}">{code}</code> {detail}', **why))
    return SafeString(f'<small class="sub">{" ".join(said)}</small>')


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
    about: str = "",
    needs_note: bool = False,
    why_not: str = "",
    **hidden: object,
) -> dict[str, Any]:
    """A POST. `confirm` names the consequence, and `about` its object. `why_not` disables the button and says why."""
    shown = {"label": label, "url": url, "tone": tone, "symbol": symbol, "confirm": confirm, "why_not": why_not}
    return shown | {"about": about, "needs_note": needs_note, "hidden": hidden}


@register.inclusion_tag("components/steps.html", takes_context=True)
def steps(context: template.Context, operation: Operation) -> dict[str, Any]:
    shown = [(step, states.TONES.get(step.state, "idle")) for step in timeline.steps(operation)]
    return {
        "operation": operation,
        "title": KINDS[operation.kind].title,
        "steps": [(step, tone, states.ICONS[tone]) for step, tone in shown],
        "can": context.get("can"),
    }
