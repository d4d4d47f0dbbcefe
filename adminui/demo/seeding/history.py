"""A year of made-up runs, added in one transaction."""

import random
from collections.abc import Callable
from datetime import timedelta

from django.db import connection
from django.utils.timezone import now

from adminui.accounts.models import User
from adminui.audit import log
from adminui.audit.models import Event, Subject
from adminui.console.events import ConsoleEvent
from adminui.console.models import Cursor
from adminui.console.stats import tallies
from adminui.console.stats.tallies import Metric
from adminui.demo.seeding import cast, rows, stories, tables
from adminui.runs.models import Run

PERIOD = timedelta(days=365)
IN_FULL = 2000
"""The newest runs have every step, duty and event. In full, a million would take 30 million rows."""
BATCH = 2000
LARGE = 10_000
DRIFTS = 12
_WRITING = 0.6
"""The share of the time that passes before the indexes are built."""
_SHORT_ENDS = {Run.State.REFUSED: Metric.REFUSED, Run.State.FAILED: Metric.FAILED}


def holds_real_data() -> bool:
    """Anything but nothing, or than a seeding that nothing has followed."""
    if not {Event._meta.db_table, User._meta.db_table} <= set(connection.introspection.table_names()):
        return bool(connection.introspection.table_names())
    newest = Event.objects.order_by("-seq").values_list("code", flat=True).first()
    return User.objects.exists() or newest not in (None, ConsoleEvent.SEEDED)


def add(count: int, advance: Callable[[float], object] = lambda share: None) -> None:
    """`advance` gets each further share of the work as it is done."""
    if count >= LARGE:
        tables.prepare_session()
    tallies.catch_up()
    with log.change():
        if connection.vendor == "postgresql":  # no index is built on a table that has checks pending
            connection.cursor().execute("SET CONSTRAINTS ALL IMMEDIATE")
        worth_rebuilding = count > max(BATCH, Run.objects.count() // 4)
        unindexed = rows.MODELS if worth_rebuilding else []
        with tables.without_indexes(unindexed, lambda among: advance((1 - _WRITING) / among)):
            _write(count, advance)
        # The seeded events are counted already, and are no news for a webhook.
        Cursor.objects.update(seq=log.latest())
        log.record(ConsoleEvent.SEEDED, Subject("history", "seeded", "Seeded history"), runs=count)
    if connection.vendor == "postgresql":  # as its autovacuum soon would
        connection.cursor().execute("VACUUM ANALYZE")


def _write(count: int, advance: Callable[[float], object]) -> None:
    chance, first = random.Random(log.latest()), now() - PERIOD
    batch, counts = tables.Tables(rows.MODELS), tallies.Counts()
    events = rows.Chain(batch)
    for number, story in enumerate(stories.draw(count, cast.find_or_make(first), first, now(), chance), 1):
        events.link(story.began)
        rows.Scribe(story, batch, events, chance, in_full=number > count - IN_FULL).write()
        _tally(story, counts)
        if story.launched and number % max(count // DRIFTS, 50) == 0:
            cast.drift(story.agent, story.answered)
        if number % BATCH == 0:
            batch.flush()
            advance(_WRITING * BATCH / count)
    events.link()
    batch.flush()
    counts.save()


def _tally(story: stories.Story, counts: tallies.Counts) -> None:
    counts.add(Metric.LAUNCHES, story.began)
    if story.launched:
        counts.add(Metric.LAUNCH_MS, story.began, took=story.launched - story.began)
    if metric := _SHORT_ENDS.get(story.state):
        counts.add(metric, story.began, story.reason_code)
