"""What the sweep has a `World` do. Each errand must end somehow, whichever remote fails beneath it."""

import secrets
from datetime import timedelta

from django.utils.timezone import now

from adminui.capabilities.models import Provider
from adminui.demo.standins.model.plays import FIX_PROMPT, HUNT_PROMPT
from adminui.identity.models import Agent
from adminui.operations import engine
from adminui.runs import pools
from adminui.runs.models import Run
from adminui.runs.work import previews
from agenthost.wire.stamp import Key
from tests.fixtures import strictpod
from tests.fixtures.runs import StrictPool
from tests.waiting import until
from tests.work import support as work


def _name():
    return f"n{secrets.token_hex(4)}"


def try_provider(world):
    world.post(f"/providers/{world.provider['id']}/test")


def run_on_a_real_pod(world):
    world.release(world.launch("[stand-in: echo-key]"))


def run_on_a_strict_pod(world, configure=(), turn=("echo",), **options):
    pod = world.fixture("strict_pods")()
    pod.script_configure(*configure)
    pod.script_turn(*turn)
    with world.fixture("monkeypatch").context() as patch:
        patch.setitem(pools.POOLS, pools.LOCAL, StrictPool([pod, pod]))
        run = world.launch(**options)
        world.release(run)
    return run


def publish_from_a_real_pod(world):
    """Git and the pod's own client carry the repository token."""
    run = world.launch(work.call("write_file", path="new.txt", content=_name()), repository="acme/website")
    world.post(f"/runs/{run.pk}/pull-request")
    world.release(run)


def fail_a_turn(world, code):
    """The pod gives one of its codes, with all that it holds as the message."""
    with world.fixture("monkeypatch").context() as patch:
        failure = strictpod._Handler.failure
        patch.setattr(strictpod._Handler, "failure", lambda pod, _, said: failure(pod, code, said))
        run_on_a_strict_pod(world, turn=["echo_error"])


def work_in_a_repository(world):
    """Tools, commands, Git, a pull request and a preview, on a real pod that stays live."""
    world.worker.start()
    asked = {"agent": world.agent.name, "provider": "demo", "repository": "acme/website", "prompt": FIX_PROMPT}
    run = Run.objects.get(pk=world.programs["admin"].post("/api/v1/runs", asked).json()["id"])
    work.finish(run)
    work.tell(run, HUNT_PROMPT)
    world.programs["admin"].post(f"/api/v1/runs/{run.pk}/preview", {"command": "env; python3 -m http.server 8000"})
    until(lambda: not engine.of(run.subject).filter(ended_at=None).exists(), timeout=60)
    world.worker.stop()
    assert (len(world.github.world.pulls), previews.of(run).state) == (1, "running")


def refresh_copilot(world):
    provider = world.authorize(name := _name())
    world.post("/grants", source=name, tag="agent")
    Provider.objects.filter(pk=provider["id"]).update(token_expires_at=now() + timedelta(seconds=30))
    run_on_a_strict_pod(world, provider=name)


def enter_app_key(world):
    world.post(f"/github-apps/{world.app['id']}/key", **world.app_key)


def create_app(world):
    world.create_app()


def report(world):
    world.post(f"/webhooks/{world.webhook['id']}/test")


def read_back(world):
    world.post("/organization/check")


def add_tag(world):
    world.post("/tags", name=_name())


def import_secret(world):
    world.post(
        "/secrets",
        name=_name().upper(),
        scope="billing",
        consensus="unilateral",
        value=world.marker("an imported secret"),
    )


def prove_exports(world):
    desk = world.fixture("desk")
    desk.grant("unilateral")
    assert desk.prove(world.agent).checks


def prove(world):
    """Turnkey is sent stamps that the agent's host made."""
    host = world.agent.local_host
    host.exchange("prove")
    world.worker.drain()
    host.exchange()
    world.worker.drain()


def recover(world):
    """Once its remotes answer again, the world is fit for the next errand."""
    world.worker.skip_ahead()
    world.agent.local_host.work()
    if Agent.objects.get(pk=world.agent.pk).state != Agent.State.ACCEPTED:
        assert world.agent.local_host.work("prove").state == "accepted"


def keep_house(world):
    """Leaves a row behind each page that no other errand gives one."""
    world.post("/agents/batches", agents=f"{_name()}, {Key.generate().public_key}")
    add_tag(world)
    world.post("/audit/verifications")
    world.post("/audit/erasures", days=30)
    world.post("/cleanup", keys=["duty:none"])
    world.beat()


BY_REMOTE = {
    "model": [try_provider, run_on_a_real_pod],
    "github": [publish_from_a_real_pod, refresh_copilot, enter_app_key, create_app],
    "receiver": [report],
    "turnkey": [read_back, add_tag, import_secret, prove],
}
