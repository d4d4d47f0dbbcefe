"""Finds secrets in what was seen. It shares no code with the scrubber, whose work it checks."""

import base64
import html
import json
from array import array
from collections import Counter
from urllib.parse import quote, quote_plus

SHORTEST = 12
PIECE = 20


def pieces(secret):
    """Each line, and of a long token also its middle and its end: half a secret is a leak too."""
    for line in map(str.strip, secret.splitlines()):
        if len(line) >= SHORTEST and not line.startswith("-----"):
            yield line
            if len(line) >= 2 * PIECE and " " not in line and "://" not in line:
                yield from (line[len(line) // 2 :][:PIECE], line[-PIECE:])


def spellings(text):
    raw = text.encode(errors="replace")
    found = {raw: "plain"}
    escaped = {"HTML": html.escape(text), "JSON": json.dumps(text)[1:-1], "hex": raw.hex(), "HEX": raw.hex().upper()}
    escaped |= {"URL": quote(raw), "URL, slashes too": quote(raw, safe=""), "form": quote_plus(raw)}
    for form, spelling in escaped.items():
        found.setdefault(spelling.encode(errors="replace"), form)
    for skipped in range(3):  # inside a longer text, one of these starts on a group of three bytes
        groups = raw[skipped : len(raw) - (len(raw) - skipped) % 3]
        found |= dict.fromkeys([base64.b64encode(groups), base64.urlsafe_b64encode(groups)], "base64")
    return found


def _sieve(data):
    """Spares a pass over all the data for each spelling: any 11 bytes of it hold an aligned word of 8."""
    words = {word for start in (0, 4) for word in array("Q", data[start : len(data) - (len(data) - start) % 8])}
    return lambda text: any(array("Q", text[start : start + 8])[0] in words for start in range(4))


class Haystack:
    """Keeps each distinct line once, as pages share most of theirs."""

    def __init__(self):
        self.lines = {}
        self.items, self.size = Counter(), 0

    def add(self, kind, where, content):
        content = content if isinstance(content, bytes) else str(content).encode(errors="replace")
        self.items[kind] += 1
        self.size += len(content)
        for line in content.split(b"\n"):
            self.lines.setdefault(line, (kind, where))

    def add_files(self, kind, folder):
        for path in folder.rglob("*"):
            if path.is_file() and not path.is_symlink():
                self.add(kind, path.name, path.read_bytes())

    def find(self, secrets):
        """`secrets` maps each value to where it came from."""
        lines = dict(self.lines)
        everything, leaks = b"\n".join(lines), set()
        may_hold = _sieve(everything)
        for secret, origin in list(secrets.items()):
            for piece in pieces(secret):
                for spelling, form in spellings(piece).items():
                    if may_hold(spelling) and spelling in everything:
                        places = {place for line, place in lines.items() if spelling in line}
                        leaks |= {f"a secret from {origin} is in {kind} {where} ({form})" for kind, where in places}
        return sorted(leaks)
