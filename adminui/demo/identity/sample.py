"""Sample agents, made through the real flows. Their hosts run on this thread, and keep real tk profiles."""

from collections.abc import Sequence

from django.conf import settings
from django.core.management import CommandError
from django.utils.timezone import now

from adminui.audit import actor
from adminui.clients.turnkey import Turnkey, writes
from adminui.clients.turnkey.models import Effect
from adminui.demo import stage
from adminui.demo.identity import hosts
from adminui.demo.identity.outsider import Outsider
from adminui.identity import agents, batches, checks, connection, pasted
from adminui.identity.drift import fence, patrol
from adminui.identity.models import Agent, Organization
from adminui.operations import engine
from adminui.operations.models import Operation
from agenthost.identity.console import Console
from agenthost.identity.host import Host
from agenthost.identity.profiles import Profiles

RATE = 1000
IN_A_BATCH = ("log-reader", "docs-writer", "triage-bot")


def seed(outsider: Outsider, url: str) -> None:
    with actor.acting_as(actor.Actor("admin")):
        _connect(outsider, url)
    with actor.acting_as(actor.Actor("operator")):
        _fail_an_acceptance(outsider)
        finish(checks.restore_fence())
        its_hosts = [_host() for _ in IN_A_BATCH]
        rows = "\n".join(f"{name} {_key(host)}" for name, host in zip(IN_A_BATCH, its_hosts, strict=True))
        finish(batches.start(pasted.read(rows)))
        its_hosts.append(_host())
        agents.provision(name="release-notes", public_key=_key(its_hosts[-1]))
        _answer(its_hosts)
    outsider.extra_key(Agent.objects.get(name="log-reader"))
    _work_done_elsewhere(outsider, url)
    patrol.look(now())


def _connect(outsider: Outsider, url: str) -> None:
    key = writes.NewKey("warmgate-key", connection.make_key().public_key)
    [user_id] = outsider.do(writes.create_users(writes.NewUser("warmgate", [key])))["userIds"]
    outsider.do(writes.update_root_quorum(1, [*outsider.turnkey.root_quorum().user_ids, user_id]))
    finish(connection.connect(organization_id=outsider.turnkey.organization_id, base_url=url, requests_per_second=RATE))


def _fail_an_acceptance(outsider: Outsider) -> None:
    """The DENY is pointed at the wrong tag after its step has passed, so only the probe can tell."""
    host = _host()
    agent, _ = agents.provision(name="unfenced", public_key=_key(host))
    stage.until(lambda: engine.of(agent.subject).filter(reason_code="awaiting_host").exists(), "the first user")
    wrong = outsider.do(writes.create_user_tag("contractors"))["userTagId"]
    outsider.do(writes.update_policy(Organization.objects.get().deny_id, consensus=fence.consensus(wrong)))
    _answer([host])


def _work_done_elsewhere(outsider: Outsider, url: str) -> None:
    """An agent to adopt, and an activity that waits for a second vote."""
    made_by_tk = writes.NewUser(
        "made-with-tk", [writes.NewKey("tk-key", _key(_host()))], [Organization.objects.get().tag_id]
    )
    key = _host().profiles.ensure("agent").key
    root_id = outsider.turnkey.whoami().user_id
    approver = outsider.do(writes.create_user_tag("human-approver", [root_id]))["userTagId"]
    deployer = outsider.do(writes.create_user_tag("deployer"))["userTagId"]
    outsider.do(
        writes.create_users(made_by_tk, writes.NewUser("ci", [writes.NewKey("ci-key", key.public_key)], [deployer]))
    )
    both = f"{fence.consensus(deployer)} && {fence.consensus(approver)}"
    condition = "activity.type == 'ACTIVITY_TYPE_CREATE_USER_TAG'"
    outsider.do(writes.create_policy(writes.NewPolicy("deployers-tag-with-approval", Effect.ALLOW, both, condition)))
    with Turnkey(url, outsider.turnkey.organization_id, key) as ci:
        ci.submit(writes.create_user_tag("staging"))


def _host() -> Host:
    return Host(Console(settings.ORIGIN), Profiles(hosts.new_home()), "agent")


def _key(host: Host) -> str:
    return host.profiles.ensure(host.name).key.public_key


def _answer(its_hosts: Sequence[Host]) -> None:
    waiting = list(its_hosts)

    def all_done() -> bool:
        waiting[:] = [host for host in waiting if (standing := host.exchange()) is None or standing.busy]
        return not waiting

    stage.until(all_done, "the sample agents' acceptance")


def finish(operation: Operation) -> None:
    ended = stage.until(
        lambda: Operation.objects.filter(pk=operation.pk).exclude(ended_at=None).first(), operation.kind
    )
    if ended.refusal:
        raise CommandError(f"The sample data is incomplete: {ended.refusal.message}")
