from datetime import timedelta

from django.utils.timezone import now

from adminui.console.cleanup import cleaning, items
from adminui.console.oversight import erasing
from adminui.operations.models import Duty
from adminui.reasons import pod
from adminui.runs import asking, broker, reaper, release, turns
from adminui.runs.models import Pod, Run, Turn
from tests.faults.scenarios.registry import scenario, unique
from tests.fixtures.capabilities import grant
from tests.fixtures.runs import fresh

NEVER_SENT = (pod.TURN_NOT_REPLAYABLE,)
"""A worker died between marking a turn as sent and sending it. At most once means that it is not sent now."""


def launch(agent, prompt="", **options):
    return asking.launch(agent=agent.name, provider="demo", prompt=f"{unique('prompt')}\n{prompt}", **options)


def launch_until(world, condition, agent, prompt="", **options):
    for _ in range(12):
        run = launch(agent, prompt, **options)
        world.run(lambda run=run: condition(fresh(run)) or fresh(run).ended_at)
        if fresh(run).is_live:
            return fresh(run)
    raise AssertionError(f"No launch got through: {fresh(run).reason_code}")


def is_ready(run):
    return run.state == Run.State.READY


@scenario("launch", "turn", "release", may_end=NEVER_SENT)
def launch_and_release(world, agent, repository):
    grant(repository, agent.tags.get())
    run = launch(agent, repository=repository.name)
    world.settle()
    if is_ready(fresh(run)):  # it would fail if a worker that woke late had changed what the run holds
        turns.follow_up(run, prompt=unique("prompt"))
        world.settle()
    release.end(fresh(run))
    yield


@scenario("turn", may_end=NEVER_SENT)
def renew_an_assistants_token(world, agent):
    with world.unhurt():
        run = launch_until(world, is_ready, agent, purpose=Run.Purpose.OPERATOR_ASSISTANT)
    run.receipts.update(expires_at=now() + broker.RENEW_WITHIN / 2)
    turns.follow_up(run, prompt=unique("prompt"))
    world.settle()
    release.end(fresh(run))
    yield


@scenario("stop_turn", may_end=NEVER_SENT)
def cancel_a_turn(world, agent, model):
    with world.unhurt():
        run = launch_until(world, lambda run: model.holding.is_set(), agent, "[stand-in: hold]")
    turns.cancel(run)
    world.settle()
    model.release()
    assert run.turns.get().state == Turn.State.CANCELLED
    release.end(fresh(run))
    yield


@scenario("cleanup", "erase_transcripts")
def clean_up_and_erase(world, agent, pool):
    with world.unhurt():
        run = launch_until(world, is_ready, agent)
        world.drain()
    # As if its duties had been lost, say with a restored database.
    run.row.update(state=Run.State.FAILED, ended_at=now())
    Duty.objects.filter(subject_id=str(run.pk)).delete()
    Pod.objects.all().delete()
    Pod.objects.bulk_create(pool.survey())
    Pod.objects.update(started_at=now() - reaper.YOUNG - timedelta(minutes=1))
    cleaning.start(item.key for item in items.listed() if item.subject.id == run.pk)
    erasing.start(now())
    world.settle()
    assert fresh(run).erased_at
    yield
