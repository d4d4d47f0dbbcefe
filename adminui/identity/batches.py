"""Provisioning many agents from a pasted list or a CSV file."""

import csv
import io
import re
from dataclasses import dataclass, replace

from adminui.audit import log
from adminui.audit.models import Subject
from adminui.identity import agents, intake
from adminui.identity.drift.mirror import Directory
from adminui.identity.events import IdentityEvent
from adminui.identity.flows.provisioning import BATCH
from adminui.identity.models import Agent
from adminui.operations import engine
from adminui.operations.models import Operation, new_id
from adminui.reasons import Refused, by_code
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


def preview(rows: list[Row], directory: Directory) -> list[Row]:
    """Each row with what provisioning would make of it. Nothing is changed."""
    judged: list[Row] = []
    room = intake.room_for_users(directory)
    for row in rows:
        going = [each for each in judged if not each.refusal and not each.agent]
        try:
            judged.append(row if row.refusal else _judge(row, going, directory, room))
        except Refused as refusal:
            judged.append(replace(row, refusal=refusal))
    return judged


def _judge(row: Row, going: list[Row], directory: Directory, room: int) -> Row:
    same = Agent.objects.filter(name__iexact=row.name, public_key=row.public_key).exclude(state__in=Agent.ENDED)
    if agent := same.exclude(intake.NEVER_CREATED).first():
        return replace(row, agent=agent)
    for earlier in going:
        if earlier.public_key == row.public_key:
            raise Refused(reasons.KEY_USED, f"Line {earlier.line} has it.")
        if earlier.name.lower() == row.name.lower():
            raise Refused(reasons.NAME_TAKEN, f"Line {earlier.line} has it.")
    intake.require_free(row.name, row.public_key, directory)
    if len(going) >= room:
        raise Refused(reasons.USER_LIMIT)
    return row


def start(rows: list[Row]) -> Operation:
    """Provisions the good rows. The same list again gives the batch that it already made."""
    with agents.admitting() as directory:
        rows = preview(rows, directory)
        new = [row for row in rows if not row.refusal and not row.agent]
        if not new:
            return _earlier_batch(rows)
        subject = Subject("batch", new_id(), f"Batch of {len(new)}")
        made = {row.line: agents.admit(row.name, row.public_key, batch_id=subject.id) for row in new}
        log.record(IdentityEvent.BATCH_STARTED, subject, agents=len(new), skipped=len(rows) - len(new))
        return engine.start(BATCH, subject, rows=[_stored(row, made.get(row.line) or row.agent) for row in rows])


def _earlier_batch(rows: list[Row]) -> Operation:
    batch_ids = [str(row.agent.batch_id) for row in rows if row.agent]
    if earlier := Operation.objects.filter(kind=BATCH.name, subject_id__in=batch_ids).order_by("id").last():
        return earlier
    first = next((f" Line {row.line}: {row.refusal.message}" for row in rows if row.refusal), "")
    raise Refused(reasons.NOTHING_TO_PROVISION, first.strip())


def _stored(row: Row, agent: Agent | None) -> dict[str, object]:
    return {"line": row.line, "name": row.name, "agent": str(agent.pk) if agent else "", **Agent.because(row.refusal)}


def results(batch: Operation) -> list[Row]:
    stored = batch.data["rows"]
    made = {
        str(agent.pk): agent for agent in Agent.objects.filter(pk__in=[row["agent"] for row in stored if row["agent"]])
    }
    return [
        Row(row["line"], agent.name, agent.public_key, agent.refusal, agent)
        if (agent := made.get(row["agent"]))
        else Row(row["line"], row["name"], refusal=Refused(by_code(row["reason_code"]), row["reason_detail"]))
        for row in stored
    ]
