"""The syntax of Turnkey's policy language. It resembles CEL but is not CEL, and only Turnkey checks field names."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

MAX_LENGTH = 16_384
MAX_DEPTH = 50

_GRAMMAR = r"""
?start: either
?either: both ("||" both)*
?both: compare ("&&" compare)*
?compare: unary ((COMPARISON | IN) unary)?
?unary: access | "!" unary -> negate
?access: atom
    | access "." NAME -> field
    | access "." NAME "(" _items? ")" -> method
    | access "[" either "]" -> index
    | access "[" either ".." either "]" -> slice
?atom: STRING -> string
    | INTEGER -> integer
    | NAME -> name
    | NAME "(" _items? ")" -> call
    | "[" _items? "]" -> sequence
    | "{" (_entry ("," _entry)*)? "}" -> struct
    | "(" either ")" -> group
_items: either ("," either)* ","?
_entry: NAME ":" either
COMPARISON: "==" | "!=" | "<=" | ">=" | "<" | ">"
IN: /in\b/
NAME: /(?!in\b)[A-Za-z_][A-Za-z0-9_]*/
STRING: /'[^']*'/
INTEGER: /-?[0-9]{1,78}/
%ignore /[ \t\r\n]+/
"""
BINDING_METHODS = ("any", "all", "filter")
_METHOD_ARGUMENTS = {"any": 2, "all": 2, "filter": 2, "contains": 1, "count": 0}
_TERMINALS = {
    "NAME": "a name",
    "STRING": "a 'string'",
    "INTEGER": "a number",
    "COMPARISON": "a comparison",
    "IN": "`in`",
    "$END": "the end",
}
_HINTS = {
    "'": "this string has no closing quote",
    "=": "write == to compare",
    "&": "write && for 'and'",
    "|": "write || for 'or'",
    "\xa0": "this is a non-breaking space; use a plain one",
    **dict.fromkeys('"\u2018\u2019\u201c\u201d', "strings take straight single quotes"),
}


class ExpressionError(ValueError):
    """`position` counts characters from 0. The message counts from 1."""

    def __init__(self, problem: str, position: int) -> None:
        super().__init__(f"At character {position + 1}: {problem}.")
        self.problem = problem
        self.position = position


@dataclass(frozen=True)
class Node:
    """`kind` is or, and, not, compare, field, method, call, index, slice, list, struct, name, string, integer or bool.

    `value` is the literal, name or operator; for a struct, its keys. A method's first child is its receiver.
    """

    kind: str
    value: Any
    children: tuple["Node", ...]
    start: int
    depth: int = 1

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True)
class StringLiteral:
    """`text[start:end]` is `value`, without its quotes."""

    value: str
    start: int
    end: int


def parse(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"an expression holds at most {MAX_LENGTH:,} characters", MAX_LENGTH)
    try:
        tree: Any = _parser().parse(text)
    except UnexpectedCharacters as error:
        raise ExpressionError(
            _HINTS.get(error.char, f"{error.char!r} is not allowed"), error.pos_in_stream or 0
        ) from None
    except UnexpectedToken as error:
        raise _unexpected(error, text) from None
    assert isinstance(tree, Node)
    return tree


def same(first: str, second: str) -> bool:
    """Equal but for spacing, needless parentheses and the names of bound variables. Empty means `true`.

    An expression that does not parse is the same as nothing, itself included.
    """
    try:
        return _content(parse(first.strip() or "true")) == _content(parse(second.strip() or "true"))
    except ExpressionError:
        return False


def string_literals(text: str) -> list[StringLiteral]:
    """In order of position. An expression that is empty or does not parse has none."""
    try:
        strings = [node for node in parse(text).walk() if node.kind == "string"]
    except ExpressionError:
        return []
    return [StringLiteral(node.value, node.start + 1, node.start + 1 + len(node.value)) for node in strings]


def quote(value: str) -> str:
    """A string literal. Turnkey documents no escapes, so a value that would need one is refused."""
    for position, character in enumerate(value):
        if character in "'\\" or not character.isprintable():
            raise ExpressionError(f"a policy string cannot hold {character!r}", position)
    return f"'{value}'"


def _content(node: Node, bound: tuple[str, ...] = ()) -> tuple[Any, ...]:
    if node.kind == "name" and node.value in bound:
        return ("bound", bound.index(node.value))
    if node.kind == "method" and node.value in BINDING_METHODS:
        receiver, variable, predicate = node.children
        return (node.kind, node.value, _content(receiver, bound), _content(predicate, (variable.value, *bound)))
    return (node.kind, node.value, *(_content(child, bound) for child in node.children))


def _unexpected(error: UnexpectedToken, text: str) -> ExpressionError:
    names = error.accepts or error.expected
    expected = sorted(_TERMINALS.get(name) or f"`{_parser().get_terminal(name).pattern.value}`" for name in names)
    choices = " or ".join(filter(None, [", ".join(expected[:-1]), expected[-1]]))
    if error.token.type == "$END":
        return ExpressionError(f"the expression ends early; expected {choices}", len(text))
    return ExpressionError(f"found `{error.token[:20]}`; expected {choices}", _start(error.token))


def _start(token: Token) -> int:
    return token.start_pos or 0


def _node(kind: str, value: Any, children: list[Node], start: int | None = None) -> Node:
    start = (children[0].start if children else 0) if start is None else start
    return _limited(Node(kind, value, tuple(children), start, 1 + max((child.depth for child in children), default=0)))


def _limited(node: Node) -> Node:
    if node.depth > MAX_DEPTH:
        raise ExpressionError(f"an expression nests at most {MAX_DEPTH} deep", node.start)
    return node


def _chain(kind: str, operands: list[Node]) -> Node:
    return _node(kind, None, [part for each in operands for part in (each.children if each.kind == kind else [each])])


class _Builder(Transformer[Token, Node]):
    """Runs inside the parser, which does not recurse, so the depth limit holds before anything walks the tree."""

    def either(self, parts: list[Node]) -> Node:
        return _chain("or", parts)

    def both(self, parts: list[Node]) -> Node:
        return _chain("and", parts)

    def compare(self, parts: list[Any]) -> Node:
        return _node("compare", str(parts[1]), [parts[0], parts[2]])

    def negate(self, parts: list[Node]) -> Node:
        return _node("not", None, parts)

    def field(self, parts: list[Any]) -> Node:
        return _node("field", str(parts[1]), parts[:1])

    def method(self, parts: list[Any]) -> Node:
        receiver, name, *arguments = parts
        count = _METHOD_ARGUMENTS.get(name, len(arguments))
        if len(arguments) != count:
            raise ExpressionError(f"{name}() takes {count} argument{'' if count == 1 else 's'}", _start(name))
        if name in BINDING_METHODS and arguments[0].kind != "name":
            raise ExpressionError(f"{name}() takes a variable's name first", _start(name))
        return _node("method", str(name), [receiver, *arguments])

    def call(self, parts: list[Any]) -> Node:
        return _node("call", str(parts[0]), parts[1:], _start(parts[0]))

    def index(self, parts: list[Node]) -> Node:
        return _node("index", None, parts)

    def slice(self, parts: list[Node]) -> Node:
        return _node("slice", None, parts)

    def sequence(self, parts: list[Node]) -> Node:
        return _node("list", None, parts)

    def struct(self, parts: list[Any]) -> Node:
        return _node("struct", tuple(map(str, parts[::2])), parts[1::2])

    def group(self, parts: list[Node]) -> Node:
        return _limited(replace(parts[0], depth=parts[0].depth + 1))

    def string(self, parts: list[Token]) -> Node:
        return _node("string", parts[0][1:-1], [], _start(parts[0]))

    def integer(self, parts: list[Token]) -> Node:
        return _node("integer", int(parts[0]), [], _start(parts[0]))

    def name(self, parts: list[Token]) -> Node:
        if parts[0] in ("true", "false"):
            return _node("bool", parts[0] == "true", [], _start(parts[0]))
        return _node("name", str(parts[0]), [], _start(parts[0]))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())
