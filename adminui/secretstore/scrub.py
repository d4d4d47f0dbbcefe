"""Masks known secrets in text from outside, before it is saved. This is the second net, not the first."""

import base64
import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from pydantic import SecretStr

from adminui.audit.text import storable
from adminui.secretstore.shapes import MASK

SHORTEST = 6
"""A shorter value is a placeholder such as `none`, and masking it would eat ordinary words."""


def _spellings(value: str) -> set[str]:
    raw = value.encode()
    spellings = {value, raw.hex(), raw.hex().upper(), quote(value), quote(value, safe=""), json.dumps(value)[1:-1]}
    # As .NET, and so an upstream pod, writes it into a URL and into JSON.
    spellings.add(re.sub("%..", lambda escape: escape[0].lower(), quote(value, safe="")))
    spellings.add(json.dumps(value)[1:-1].replace("+", "\\u002B"))
    # Inside a longer base64 text the value starts at one of three offsets; keep the characters that it alone decides.
    for offset in range(3):
        start, end = -(-offset * 4 // 3), (offset + len(raw)) * 4 // 3
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            spellings.add(encode(bytes(offset) + raw).decode()[start:end])
    return spellings


def _gives_away(size: int, spelling: str) -> bool:
    """Whether a piece of this size is more than the prefix that all such keys share, or most of a short one."""
    return size > min(SHORTEST + 2, len(spelling) // 2)


class Scrubber:
    def __init__(self, secrets: Iterable[SecretStr]) -> None:
        self._spellings: list[str] = []
        self._held = ""
        self.add(secrets)

    def add(self, secrets: Iterable[SecretStr]) -> None:
        values = (secret.get_secret_value() for secret in secrets)
        spellings = {spelling for value in values if len(value) >= SHORTEST for spelling in _spellings(value)}
        self._spellings = sorted({*spellings, *self._spellings}, key=len, reverse=True)

    def _pattern(self, text: str) -> re.Pattern[str]:
        """Of only the spellings that are there, which is nearly always none: compiling them all takes milliseconds."""
        return re.compile("|".join([re.escape(each) for each in self._spellings if each in text]) or "(?!)")

    def text(self, text: str) -> str:
        return storable(self._pattern(text).sub(MASK, text))

    def json(self, value: Any) -> Any:
        match value:
            case str():
                return self.text(value)
            case list():
                return [self.json(item) for item in value]
            case dict():
                return {self.text(key): self.json(item) for key, item in value.items()}
        return value

    def feed(self, chunk: str) -> str:
        """The part of a stream that is safe to save. A tail that may grow into a secret is held back."""
        text = self._held + chunk
        cut = self._open_tail(text)
        for match in self._pattern(text).finditer(text):
            if match.start() < cut < match.end():
                cut = match.start()
        self._held = text[cut:]
        return self.text(text[:cut])

    def finish(self) -> str:
        """The held tail. A long one is the start of a secret whose stream was cut, so it is masked too."""
        held, self._held = self._held, ""
        cut_off = any(each.startswith(held) and _gives_away(len(held), each) for each in self._spellings)
        return MASK if cut_off or len(held) > SHORTEST + 2 else self.text(held)

    def excerpt(self, text: str) -> str:
        """Text that was cut to size before it came here, so that it may start or end inside a secret."""
        ends = (
            size
            for each in self._spellings
            for size in range(1, len(each))
            if _gives_away(size, each) and text.startswith(each[-size:])
        )
        cut = max(ends, default=0)
        return (MASK if cut else "") + self.feed(text[cut:]) + self.finish()

    def _open_tail(self, text: str) -> int:
        """Where the longest tail begins that is the unfinished start of a secret."""
        cut = len(text)
        for spelling in self._spellings:
            start = text.find(spelling[0], max(0, len(text) - len(spelling) + 1), cut)
            while start != -1 and not spelling.startswith(text[start:]):
                start = text.find(spelling[0], start + 1, cut)
            if start != -1:
                cut = start
        return cut
