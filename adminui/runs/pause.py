"""The switch that stops all launches. Live runs go on."""

from adminui.audit import actor, log, sql
from adminui.audit.models import Subject
from adminui.audit.text import storable
from adminui.reasons import Refused
from adminui.reasons import runs as reasons
from adminui.runs.events import RunEvent
from adminui.runs.models import Pause

LAUNCHES = Subject("launches", "launches", "All launches")


def current() -> Pause | None:
    return sql.by_id(Pause, 1)


def why_not() -> Refused | None:
    pause = current()
    return None if pause is None else Refused(reasons.LAUNCHES_PAUSED, f"{pause.actor} paused them.")


def pause() -> None:
    who = actor.current()
    with log.change():
        _, created = Pause.objects.get_or_create(pk=1, defaults={"actor": who.name, "note": storable(who.note)})
        if created:
            log.record(RunEvent.PAUSED, LAUNCHES)


def resume() -> None:
    with log.change():
        deleted, _ = Pause.objects.all().delete()
        if deleted:
            log.record(RunEvent.RESUMED, LAUNCHES)
