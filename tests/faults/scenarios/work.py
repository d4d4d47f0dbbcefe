from contextlib import contextmanager
from pathlib import Path

from adminui.reasons import pod
from adminui.runs import release, turns
from adminui.runs.work import approvals, previews, publishing
from agenthost.sandbox import bubblewrap
from tests import needs
from tests.faults.scenarios.registry import insist, scenario
from tests.faults.scenarios.runs import NEVER_SENT, is_ready, launch_until
from tests.fixtures.capabilities import grant
from tests.fixtures.runs import fresh
from tests.work.support import call, sh


@contextmanager
def a_run(world, agent, prompt="", **options):
    if bubblewrap.probe():
        needs.missing("bubblewrap, with user namespaces allowed,")
    with world.unhurt():
        run = launch_until(world, is_ready, agent, prompt, **options)
    yield run
    with world.unhurt():
        release.end(fresh(run))
        world.settle()


def lines_in(run, name):
    path = Path(run.working_directory, name)
    return len(path.read_text().splitlines()) if path.exists() else 0


@scenario("tool_decision", may_end=NEVER_SENT)
def approve_a_command(world, agent):
    def approve():
        for approval in approvals.waiting():
            approvals.decide(approval, approve=True)

    with a_run(world, agent) as run:
        world.actors.append(approve)
        turns.follow_up(run, prompt=sh("echo ran >> count"))
        world.settle()
        world.actors.remove(approve)
        assert run.approvals.count() <= 1
        assert lines_in(run, "count") == 1 or run.turns.last().state != "completed"
    yield


@scenario("push", "pull_request")
def publish(world, agent, repository, github):
    grant(repository, agent.tags.get())
    with a_run(world, agent, call("write_file", path="new.txt", content="New.\n"), repository=repository.name) as run:
        branch = f"warmgate/{run.pk}"

        def pulls():
            return [pull for pull in github.world.pulls if pull.head == branch]

        def pushed():
            return branch in github.repositories.branches("website")

        insist(world, lambda: publishing.start(run, pull_request=False), pushed)
        insist(world, lambda: publishing.start(run, pull_request=True), pulls)
        world.wake_everyone()
        assert len(pulls()) == 1
    yield


# A worker that dies around the start cannot know whether the command runs, and it must not run twice.
@scenario("preview_start", "preview_probe", "preview_stop", may_end=[pod.POD_NO_REPLY])
def preview(world, agent):
    def state():
        return previews.of(run).state

    with a_run(world, agent) as run:
        previews.start(run, command="echo ran >> count; exec python3 -S -m http.server 8000")
        world.settle()
        if state() == "running":
            previews.probe(run)
            world.settle()
            insist(world, lambda: previews.stop(run), lambda: state() == "stopped")
        assert lines_in(run, "count") <= 1
    yield
