import re

from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from adminui.clients.turnkey import expressions
from adminui.identity import selection
from adminui.identity.drift.mirror import Directory
from adminui.identity.models import Policy, Tag

register = template.Library()
register.filter(selection.carriers)
register.filter(selection.selected)


@register.filter
def item(mapping: dict[str, object], key: object) -> object:
    return mapping.get(str(key))


@register.filter
def naming(tag: Tag, directory: Directory) -> list[Policy]:
    return [policy for policy in directory.policies.values() if str(tag.pk) in policy.consensus + policy.condition]


@register.filter
def plain(constant: str) -> str:
    """Turnkey says `OUTCOME_DENY_IMPLICIT` of a policy that had no say."""
    if constant == "OUTCOME_DENY_IMPLICIT":
        return "Did not match"
    return re.sub("^(OUTCOME|ACTIVITY_STATUS)_", "", constant).replace("_", " ").capitalize()


@register.simple_tag
def expression(text: str, directory: Directory, empty: str = "") -> SafeString:
    """The expression, with the name of each tag or user beside its id."""
    if not text:
        return format_html('<span class="muted">{}</span>', empty)
    parts, shown = [], 0
    for literal in expressions.string_literals(text):
        named = directory.tags.get(literal.value) or directory.members.get(literal.value)
        is_dangling = text[: literal.start - 1].rstrip().endswith("tags.contains(")
        if named or is_dangling:
            label = format_html(
                '<span class="named{}">{}</span>', *(("", named.name) if named else (" bad", "no such tag"))
            )
            parts += [escape(text[shown : literal.end + 1]), label]
            shown = literal.end + 1
    return format_html('<code class="expression">{}{}</code>', mark_safe("".join(parts)), text[shown:])
