"""Reading agents from a pasted list or a CSV file."""

import csv
import io
import re
from dataclasses import dataclass

from adminui.identity import intake
from adminui.identity.models import Agent
from adminui.reasons import Refused
from adminui.reasons import identity as reasons

MAX_CHARACTERS, MAX_ROWS = 100_000, 200
_NAME_HEADINGS = {"name", "agent", "agentname", "user", "username"}
_KEY_HEADINGS = {"publickey", "key", "pubkey", "apikey", "apipublickey"}


@dataclass(frozen=True)
class Row:
    """A row that may hold a private key keeps neither its name nor its key."""

    line: int
    name: str = ""
    public_key: str = ""
    refusal: Refused | None = None
    agent: Agent | None = None
    """The agent that already has this name and key."""


def decode(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refused(reasons.LIST_UNREADABLE, "The file is not UTF-8 text. Save it as CSV UTF-8.") from None


def read(text: str) -> list[Row]:
    if len(text) > MAX_CHARACTERS:
        raise Refused(reasons.LIST_UNREADABLE, f"It has over {MAX_CHARACTERS:,} characters.")
    if is_key_file(text):
        raise Refused(reasons.PRIVATE_KEY)
    lines = _lines(text.removeprefix("\ufeff"))
    headed = [(number, columns) for number, cells in lines if (columns := _columns(cells))]
    starts_at, columns = headed[0] if headed else (0, None)
    rows = [
        _row(number, cells, columns)
        for number, cells in lines
        if not _columns(cells) and (number > starts_at or any(len(cell) >= 64 and " " not in cell for cell in cells))
    ]
    if not 0 < len(rows) <= MAX_ROWS:
        raise Refused(reasons.LIST_UNREADABLE, f"It has over {MAX_ROWS} rows." if rows else "It holds no agents.")
    return rows


def is_key_file(text: str) -> bool:
    return any(intake.KEY_FILE.search(word) and intake.may_be_private(word) for word in re.split(r"[,;\t\r\n]", text))


def without_secrets(text: str, rows: list[Row]) -> str:
    """What may be shown again of what was typed. Line numbers stay as they were."""
    if is_key_file(text):
        return ""
    exposed = {row.line for row in rows if row.refusal and row.refusal.reason is reasons.PRIVATE_KEY}
    lines = enumerate(io.StringIO(text, newline=None), 1)
    return "".join(
        "\n" if number in exposed or _exposes(re.split(r"[,;\t|]", line)) else line for number, line in lines
    )


def _exposes(cells: list[str]) -> bool:
    return any(map(intake.may_be_private, cells))


def _lines(text: str) -> list[tuple[int, list[str]]]:
    if "\x00" in text:
        raise Refused(reasons.LIST_UNREADABLE, "It is not UTF-8 text. Save it as CSV UTF-8.")
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=max(",;\t|", key=text.count), skipinitialspace=True)
    lines, number = [], 1
    for cells in reader:
        if len(cells) == 1:  # a pasted list, whose lines need not agree on a separator
            cells = re.split(r"\s*[,;|:]\s*|\s+", cells[0].strip(), maxsplit=1)
        cells = [cell.strip() for cell in cells]
        if any(cells) and not (cells[0].startswith("#") and not _columns(cells)):
            lines.append((number, cells))
        number = reader.line_num + 1
    return lines


def _columns(cells: list[str]) -> tuple[int, int] | None:
    """Where the name and the key stand, if this is a row of headings."""
    words = [re.sub(r"[^a-z0-9]", "", cell.lower()) for cell in cells]
    name, key = ([at for at, word in enumerate(words) if word in known] for known in (_NAME_HEADINGS, _KEY_HEADINGS))
    return (name[0], key[0]) if name and key else None


def _row(line: int, cells: list[str], columns: tuple[int, int] | None) -> Row:
    if _exposes(cells):
        return Row(line, refusal=Refused(reasons.PRIVATE_KEY))
    if columns and len(cells) > max(columns):
        name, key = (cells[at] for at in columns)
    elif len(filled := [cell for cell in cells if cell]) == 2:
        name, key = reversed(filled) if len(filled[0]) >= 66 else filled
    else:
        return Row(line, refusal=Refused(reasons.ROW_UNREADABLE))
    try:
        name = intake.clean_name(name)
        return Row(line, name, intake.clean_key(key))
    except Refused as refusal:
        return Row(line, name[:60], refusal=refusal)
