import io
import json
from uuid import UUID, uuid4

from django.core.management import call_command
from django.db import connection
from django.utils.timezone import now

from adminui.audit import chain, guard, log
from adminui.audit.keys import first_id_at
from adminui.audit.models import Event, Subject
from adminui.operations.events import OperationEvent
from adminui.runs.models import Receipt, Run


def audit(*arguments):
    output = io.StringIO()
    call_command("audit", *map(str, arguments), stdout=output)
    return output.getvalue().strip()


def note(count):
    with log.change():
        for number in range(count):
            log.record(OperationEvent.DUTY_OPENED, Subject("thing", number, f"thing {number} é"))


def writable_events():
    """As somebody with the database's owner role would have them."""
    guard.set_append_only(connection, False)
    return Event.objects


def rewrite_from(seq):
    """Edit an event and make every later hash agree with it."""
    events = writable_events()
    events.filter(seq=seq).update(actor="somebody else")
    previous = chain.GENESIS
    for event in list(log.read()):
        previous = chain.link(previous, event)
        events.filter(seq=event["seq"]).update(hash=previous)


def exported(client, path):
    return [json.loads(line) for line in client.get(f"{path}&format=jsonl").getvalue().splitlines()]


def id_at(moment):
    return UUID(int=first_id_at(moment).int | uuid4().int >> 48)


def past_run(at=None, *, agent=None, handed=(), **fields):
    """The row of a run that ended, with a receipt for each `(source, fingerprint)`."""
    at = at or now()
    who = {"agent_id": agent.pk, "agent_name": agent.name} if agent else {"agent_id": uuid4(), "agent_name": "gone"}
    times = {"created_at": at, "deadline": at, "ended_at": at}
    run = Run.objects.create(id=id_at(at), **who | times | {"state": "released", "launched_by": "operator"} | fields)
    run.turns.create(number=1, state="completed", prompt=run.title)
    for source, fingerprint in handed:
        Receipt.objects.create(run=run, purpose="model", source_name=source, fingerprint=fingerprint)
    return run
