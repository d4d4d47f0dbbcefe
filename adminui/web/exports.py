"""Streams a list as CSV or JSON Lines, in flat memory."""

import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from defusedcsv import csv
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse

from adminui.audit import log
from adminui.audit.chain import canonical
from adminui.audit.models import Subject
from adminui.reasons import Refused, general
from adminui.web.events import WebEvent

CHUNK = 2000
JSON_LINES = "application/jsonl"
Chunks = Iterator[list[tuple[Any, ...]]]


def reverse_order(order: str) -> str:
    return order[1:] if order.startswith("-") else f"-{order}"


def _key_columns(rows: QuerySet[Any], column: str) -> list[str]:
    """A filter that joins may alias the joined table's copy of the key as `page_key`, so that its index is walked."""
    return ["page_key", column] if "page_key" in rows.query.annotations else [column]


def bounded(rows: QuerySet[Any], column: str, lookup: str, key: object) -> QuerySet[Any]:
    """On each copy of the key, as PostgreSQL carries no range across a join."""
    return rows.filter(**{f"{each}__{lookup}": key for each in _key_columns(rows, column)})


def past(rows: QuerySet[Any], order: str, key: object) -> QuerySet[Any]:
    """The rows in this order that come after the one with this key."""
    column = order.lstrip("-")
    sign, lookup = ("-", "lt") if order.startswith("-") else ("", "gt")
    rows = rows.order_by(sign + _key_columns(rows, column)[0])
    return bounded(rows, column, lookup, key) if key else rows


def chunks(rows: QuerySet[Any], columns: Sequence[str], order: str) -> Chunks:
    """A query for each chunk, so that a slow download holds no cursor or snapshot open."""
    key = None
    while chunk := list(past(rows, order, key).values_list(order.lstrip("-"), *columns)[:CHUNK]):
        key = chunk[-1][0]
        yield [row[1:] for row in chunk]


def respond(
    request: HttpRequest, name: str, rows: QuerySet[Any], columns: Sequence[str], order: str
) -> StreamingHttpResponse:
    return stream(request, name, columns, chunks(rows, columns, order))


def stream(request: HttpRequest, name: str, columns: Sequence[str], source: Chunks) -> StreamingHttpResponse:
    extension = request.GET["format"].strip().lower()
    if extension not in _FORMATS:
        raise Refused(general.INVALID_INPUT, "The format is `csv` or `jsonl`.")
    write, content_type = _FORMATS[extension]
    filters = sorted(key[:40] for key, value in request.GET.items() if value and key != "format")
    log.record(WebEvent.EXPORTED, Subject("list", name, name), format=extension, filters=filters)
    headings = [column.replace("__", "_") for column in columns]
    return download(f"{name}.{extension}", write(headings, source), content_type)


def download(filename: str, text: Iterable[str], content_type: str = JSON_LINES) -> StreamingHttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return StreamingHttpResponse(text, content_type=content_type, headers=headers)


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return canonical(value) if isinstance(value, dict | list) else value


def _csv_text(rows: Sequence[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue()


def _csv(headings: Sequence[str], source: Chunks) -> Iterator[str]:
    yield _csv_text([headings])
    yield from map(_csv_text, source)


def _json_lines(headings: Sequence[str], source: Chunks) -> Iterator[str]:
    for chunk in source:
        yield "".join(canonical(dict(zip(headings, row, strict=True))) + "\n" for row in chunk)


_FORMATS = {"csv": (_csv, "text/csv; charset=utf-8"), "jsonl": (_json_lines, JSON_LINES)}
