"""Whom and what a policy selects, as far as its text tells. This informs pages; only Turnkey decides."""

import operator
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from adminui.clients.turnkey import expressions
from adminui.clients.turnkey.expressions import BINDING_METHODS, ExpressionError, Node
from adminui.identity.drift.mirror import Directory
from adminui.identity.models import Member, Policy, Tag

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda item, items: item in items,
}


@lru_cache(512)
def parsed(text: str) -> Node:
    return expressions.parse(text.strip() or "true")


def votes_of(member: Member) -> dict[str, Any]:
    """What a consensus sees when this user alone has voted."""
    voter = {"id": member.pk, "tags": member.tag_ids, "email": member.email, "alias": member.name}
    keys = [{"id": key["id"], "user_id": member.pk, "public_key": key["public_key"]} for key in member.credentials]
    return {"approvers": [voter], "credentials": keys}


def carriers(tag: Tag, directory: Directory) -> list[Member]:
    return _by_name(member for member in directory.members.values() if str(tag.pk) in member.tag_ids)


def selected(policy: Policy, directory: Directory) -> list[Member]:
    return _by_name(member for member in directory.members.values() if selects(policy, member))


def _by_name(members: Iterable[Member]) -> list[Member]:
    return sorted(members, key=lambda member: member.name)


def selects(policy: Policy, member: Member) -> bool:
    """Whether this user's vote counts towards the policy's consensus."""
    try:
        tree = parsed(policy.consensus)
    except ExpressionError:
        return False
    scope = votes_of(member)
    if _holds(tree, scope):
        return True
    clauses = [node for node in _unnegated(tree) if node.kind == "method" and node.value in BINDING_METHODS]
    counts_anyone = not clauses and tree.kind == "compare" and any(node.value == "count" for node in tree.walk())
    return counts_anyone or any(_holds(clause, scope) for clause in clauses)


def covers(policy: Policy, activity: dict[str, str]) -> bool:
    """Whether the condition holds for an activity of this `type`, `kind`, `resource` and `action`."""
    try:
        return _holds(parsed(policy.condition), {"activity": activity})
    except ExpressionError:
        return False


def _unnegated(node: Node) -> Iterable[Node]:
    if node.kind != "not":
        yield node
        if node.value not in BINDING_METHODS:
            for child in node.children:
                yield from _unnegated(child)


def _holds(node: Node, scope: dict[str, Any]) -> bool:
    """As at Turnkey, an error anywhere, such as a field that this activity lacks, means no."""
    try:
        return bool(value_of(node, scope))
    except (LookupError, TypeError):
        return False


def value_of(node: Node, scope: dict[str, Any]) -> Any:
    if node.kind == "method" and node.value in BINDING_METHODS:
        items, variable, predicate = node.children
        everything = value_of(items, scope)
        kept = [item for item in everything if value_of(predicate, scope | {variable.value: item})]
        return {"any": bool(kept), "all": len(kept) == len(everything), "filter": kept}[node.value]
    parts = [value_of(child, scope) for child in node.children]
    match node.kind, node.value:
        case "string" | "integer" | "bool", literal:
            return literal
        case "name", name:
            return scope[name]
        case "field", name:
            return parts[0][name]
        case "index", _:
            return parts[0][parts[1]]
        case "list", _:
            return parts
        case "and", _:
            return all(parts)
        case "or", _:
            return any(parts)
        case "not", _:
            return not parts[0]
        case "compare", comparison:
            return _COMPARISONS[comparison](*parts)
        case "method", "contains":
            return parts[1] in parts[0]
        case "method", "count":
            return len(parts[0])
    raise LookupError(node.kind)
