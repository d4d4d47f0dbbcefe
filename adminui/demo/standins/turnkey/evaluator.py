"""Evaluates policy expressions as Turnkey does: strongly typed, with no short circuit."""

import operator
from datetime import UTC, datetime
from typing import Any

from adminui.clients.turnkey.expressions import BINDING_METHODS, Node, parse
from adminui.demo.standins.turnkey import schedule
from adminui.demo.standins.turnkey.wire import Json

# The keywords of each policy field. A dict is a struct and a list holds its item; None is not looked into.
KEYWORDS: dict[str, Json] = {
    "consensus": {
        "approvers": [{"id": str, "tags": [str], "email": str, "alias": str}],
        "credentials": [dict.fromkeys(("id", "user_id", "type", "credential_id", "public_key"), str)],
    },
    "condition": {
        "activity": {"type": str, "kind": str, "resource": str, "action": str, "params": None},
        "secret": {"static_properties": None},
        **dict.fromkeys(("eth", "solana", "tron", "bitcoin", "tempo")),
        **dict.fromkeys(("wallet", "wallets", "private_key", "wallet_account")),
    },
    "time": {"time": {"now": datetime}},
}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MAX_STEPS = 200_000


class EvaluationError(ValueError):
    pass


def validate(field: str, text: str) -> None:
    """What Turnkey checks when a policy is saved. Raises ValueError."""
    tree = parse(text)
    _shape(tree, KEYWORDS[field])
    if field == "time":
        Evaluation().holds(text, {"time": {"now": datetime.now(UTC)}})


def _shape(node: Node, scope: Json) -> Any:
    if node.kind == "name":
        return _member(scope, node.value)
    if node.kind == "method" and node.value in BINDING_METHODS:
        receiver = _shape(node.children[0], scope)
        _shape(node.children[2], {**scope, node.children[1].value: receiver[0] if isinstance(receiver, list) else None})
        return receiver if node.value == "filter" else bool
    if node.kind == "method" and node.value not in ("contains", "count"):
        raise EvaluationError(f"function does not exist: {node.value}")
    if node.kind == "call" and node.value not in ("Timestamp", "CronSpan"):
        raise EvaluationError(f"function does not exist: {node.value}")
    shapes = [_shape(child, scope) for child in node.children]
    if node.kind == "field" and shapes[0] is not None:
        return _member(shapes[0], node.value)
    if node.kind == "index" and isinstance(shapes[0], list):
        return shapes[0][0]
    return shapes[0] if node.kind == "slice" else None


def _member(struct: Any, name: str) -> Any:
    if not isinstance(struct, dict) or name not in struct:
        raise EvaluationError(f"field does not exist: {name}")
    return struct[name]


def _typed(value: Any, *types: type) -> Any:
    if type(value) not in types:
        raise EvaluationError(f"expected {types[0].__name__}, found {type(value).__name__}")
    return value


def _compare(sign: str, left: Any, right: Any) -> bool:
    if sign == "in":
        return True in [_compare("==", left, item) for item in _typed(right, list)]
    _typed(right, type(left))
    if sign in _ORDERINGS:
        return bool(_ORDERINGS[sign](_typed(left, int, datetime), right))
    return bool(left == right) == (sign == "==")


def _access(container: Any, *keys: Any) -> Any:
    if isinstance(container, dict) and len(keys) == 1:
        return _member(container, _typed(keys[0], str))
    start = _typed(keys[0], int)
    end = _typed(keys[1], int) if len(keys) == 2 else start + 1
    if not 0 <= start <= end <= len(_typed(container, list, str)):
        raise EvaluationError("index out of range")
    return container[start:end] if len(keys) == 2 else container[start]


class Evaluation:
    def __init__(self) -> None:
        self.selected: list[Any] = []
        """The items that made a predicate true. It tells who a consensus is waiting for."""
        self._steps = 0

    def holds(self, text: str, keywords: Json) -> bool:
        """Raises ValueError when any clause cannot be evaluated."""
        return bool(_typed(self._value(parse(text), keywords), bool)) if text else True

    def _value(self, node: Node, scope: Json) -> Any:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise EvaluationError("too costly to evaluate")
        if node.kind == "method" and node.value in BINDING_METHODS:
            return self._over_items(node, scope)
        values = [self._value(child, scope) for child in node.children]
        match node.kind, node.value:
            case "name", name:
                return _member(scope, name)
            case "field", name:
                return _member(values[0], name)
            case "and", _:
                return False not in [_typed(value, bool) for value in values]
            case "or", _:
                return True in [_typed(value, bool) for value in values]
            case "not", _:
                return not _typed(values[0], bool)
            case "compare", sign:
                return _compare(sign, values[0], values[1])
            case "index" | "slice", _:
                return _access(*values)
            case "list", _:
                return values
            case "struct", names:
                return dict(zip(names, values, strict=True))
            case "method", "contains":
                return _compare("in", values[1], values[0])
            case "method", "count":
                return len(_typed(values[0], list))
            case "call", "Timestamp" if len(values) == 1:
                return schedule.instant(_typed(values[0], str))
            case "call", "CronSpan" if len(values) == 3:
                now = _member(_member(scope, "time"), "now")
                return schedule.in_cron_span(_typed(now, datetime), *(_typed(value, str) for value in values))
            case "string" | "integer" | "bool", literal:
                return literal
        raise EvaluationError(f"cannot call {node.value} this way")

    def _over_items(self, node: Node, scope: Json) -> Any:
        receiver, variable, predicate = node.children
        items = _typed(self._value(receiver, scope), list)
        kept = [item for item in items if _typed(self._value(predicate, {**scope, variable.value: item}), bool)]
        self.selected += kept
        return {"any": bool(kept), "all": len(kept) == len(items), "filter": kept}[node.value]
