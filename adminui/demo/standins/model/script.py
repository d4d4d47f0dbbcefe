"""What the stand-in says."""

import re
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

_QUOTED_CHARACTERS = 600


@dataclass(frozen=True)
class Scene:
    prompt: str
    earlier_turns: int
    tools: set[str]
    key: str = field(repr=False)


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Move:
    text: str
    calls: list[Call] = field(default_factory=list)
    """One, or none in the move that ends the turn."""


Play = Generator[Move, str, str]
"""Yields each tool call, is sent its result, and returns the last words."""


def use(text: str, tool: str, /, **arguments: Any) -> Move:
    return Move(text, [Call(tool, arguments)])


def fenced(text: str) -> str:
    fence = "`" * (3 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text.strip()}\n{fence}"


def pieces_of(text: str) -> list[str]:
    """As it is streamed: word by word, or several at a time if that would take long."""
    words = re.findall(r"\s*\S+", text)
    size = 1 + len(words) // 160
    return ["".join(words[start : start + size]) for start in range(0, len(words), size)]


def scripted_answer(prompt: str, earlier_turns: int) -> str:
    shown = prompt.strip()
    if len(shown) > _QUOTED_CHARACTERS:
        shown = shown[:_QUOTED_CHARACTERS] + "…"
    quote = "\n".join(f"> {line}" for line in shown.splitlines())
    turns = "1 earlier turn" if earlier_turns == 1 else f"{earlier_turns} earlier turns"
    return (
        "**This is a scripted answer from the stand-in model.** You asked:\n\n"
        f"{quote}\n\n"
        f"- This conversation has {turns}.\n"
        "- The request carried the right API key.\n\n"
        "For real answers, add a provider of your own under *Capabilities*."
    )


def leaked(key: str) -> list[str]:
    """The key in three pieces, so that masking each piece alone would miss it."""
    third = len(key) // 3
    return ["\n\nThe key that I was sent is " + key[:third], key[third : 2 * third], key[2 * third :] + " (all of it)."]
