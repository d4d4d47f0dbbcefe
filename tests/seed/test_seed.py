import os
import subprocess

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.timezone import now

from adminui.audit import log
from adminui.audit.keys import first_id_at
from adminui.audit.models import Event
from adminui.console.models import Cursor, Tally
from adminui.console.stats import tallies
from adminui.demo.seeding import history
from adminui.runs import asking
from adminui.runs.models import Run
from benchmarks import addresses
from tests.fixtures.people import person
from tests.fixtures.process import BIN


def indexes():
    with connection.cursor() as cursor:
        return [set(connection.introspection.get_constraints(cursor, table)) for table in ("runs_run", "audit_event")]


@pytest.mark.races
def test_seeded_history_is_a_sound_chain_in_order_of_time_with_every_index(database, monkeypatch):
    monkeypatch.setattr(history, "BATCH", 40)
    monkeypatch.setattr(history, "IN_FULL", 20)
    before = indexes()
    call_command("seed", "--runs", " 1_00 ")
    call_command("seed", "--runs", "5")

    assert Run.objects.count() == 105
    assert indexes() == before
    assert log.verify().sound == Event.objects.count()
    times = list(Event.objects.order_by("seq").values_list("at", flat=True))
    assert times == sorted(times)
    assert set(Event.objects.filter(subject_kind="run").values_list("note", flat=True)) == {"Seeded"}
    for run in Run.objects.all():
        assert run.pk.int >> 80 == first_id_at(run.created_at).int >> 80
        assert run.ended_at < now()
    assert asking.launch(agent=run.agent_name, provider=run.provider_name, prompt="Hello").state == "refused"


def test_the_overview_counts_seeded_runs_once_and_as_it_would_real_ones(database):
    def counted():
        tallies.catch_up()
        return set(Tally.objects.values_list("day", "metric", "key", "count", "total"))

    history.add(30)
    seeded = counted()
    Tally.objects.all().delete()
    Cursor.objects.all().delete()
    assert counted() == seeded


@pytest.mark.slow
def test_every_page_and_route_opens_with_as_many_queries_however_many_runs_there_are(signed_in, api):
    page, program = signed_in("admin"), api("admin")

    def queries():
        counts = {}
        for route, candidates in addresses.routes().items():
            for address in candidates:
                with CaptureQueriesContext(connection) as made:
                    status = (program if route.startswith(("/api/", "/metrics")) else page).get(address).status_code
                assert status < 500, address
                if status == 200:
                    counts[route] = len(made)
                    break
        return counts

    history.add(8)
    few = queries()
    history.add(60)
    many = queries()
    assert {"/", "/runs/", "/runs/ID/", "/runs/ID/report/", "/audit/", "/api/v1/runs", "/agents/ID/"} <= set(few)
    assert {route: count for route, count in many.items() if count > few[route]} == {}


def test_a_database_with_real_data_is_refused(database):
    person("admin")
    with pytest.raises(CommandError, match="holds real data"):
        call_command("seed", "--runs", "5")
    assert not Run.objects.exists()


def test_a_folder_with_real_data_is_refused_untouched(tmp_path):
    (tmp_path / "db.sqlite3").write_text("real")
    environment = {**os.environ, "WARMGATE_HOME": str(tmp_path), "DATABASE_URL": ""}
    done = subprocess.run([BIN / "warmgate", "seed", "--runs", "5"], env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "holds real data" in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"db.sqlite3": "real"}


@pytest.mark.parametrize("count", ["0", "-3", "1.5", "many", "99999999999"])
def test_a_count_that_is_not_one_is_named(count):
    with pytest.raises(CommandError, match="a whole number from 1 to"):
        call_command("seed", f"--runs={count}")
