import threading
from datetime import timedelta

import pytest
from django.db import connection, connections
from django.utils.timezone import now

from adminui.audit import log, sql
from adminui.audit.models import Subject
from adminui.operations.models import Duty

pytestmark = pytest.mark.races

ABOUT = Duty.about(Subject("thing", "1", "Ünï 'quoted' %s"))


def duty(target, **more):
    return Duty(kind="kind", target=target, **ABOUT, **more)


def columns(rows):
    return [{name: value for name, value in vars(row).items() if name != "_state"} for row in rows]


def test_rows_go_in_and_come_back_as_through_the_orm(database):
    made = [duty(str(number), data={"n": [number, "%s"]}, due_at=now() + timedelta(number)) for number in range(600)]
    made[1].closed_at = now()
    assert sql.insert(*made) == 600

    assert columns(Duty.objects.order_by("pk")) == columns(made)
    assert columns(sql.find(Duty, kind="kind", closed_at=None)) == columns([made[0], *made[2:]])
    assert columns([sql.get(Duty, str(made[7].pk))]) == columns([made[7]])
    assert sql.by_id(Duty, None) is None
    due_before = sql.prepared(lambda moment: Duty.objects.filter(kind="kind", due_at__lt=moment).values_list("pk"))
    assert sorted(due_before(made[2].due_at)) == [(made[0].pk,), (made[1].pk,)]


def test_an_update_touches_only_what_matches(database):
    held, due, closed = duty("a"), duty("b", state="due"), duty("c", state="done", closed_at=now())
    sql.insert(held, due, closed)
    assert sql.insert(duty("a"), on_conflict="DO NOTHING") == 0

    assert sql.update(Duty, {"state": ("due", "done"), "closed_at": None}, data={"seen": True}) == 1
    assert not sql.update_row(held, {"state": "due"}, attempts=9)
    assert sql.update_row(closed, attempts=2)
    expected = [({}, 0), ({"seen": True}, 0), ({}, 2)]
    assert list(Duty.objects.order_by("target").values_list("data", "attempts")) == expected


def test_a_commit_hook_may_write_and_holds_up_no_other_writer(database):
    def write_elsewhere():
        sql.insert(duty("other thread"))
        connections.close_all()

    def hook():
        other = threading.Thread(target=write_elsewhere)
        other.start()
        other.join()
        sql.insert(duty("hook"))

    with log.change():
        connection.on_commit(hook)
    assert sorted(Duty.objects.values_list("target", flat=True)) == ["hook", "other thread"]
