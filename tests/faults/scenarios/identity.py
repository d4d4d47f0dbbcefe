from contextlib import contextmanager

from adminui.clients.turnkey import writes
from adminui.identity import agents, batches, checks, connection, editing
from adminui.identity.drift import patrol
from adminui.identity.models import Agent, Organization, Tag
from adminui.operations.models import Operation
from agenthost.wire.stamp import Key
from tests.faults.scenarios.registry import insist, scenario, unique

State = Agent.State


def current(name):
    return Agent.objects.get(name=name)


@contextmanager
def watching(world, *hosts):
    """Each host runs `watch`, and an operator confirms any key that one offers."""

    def act():
        for host in hosts:
            host.exchange()
        for agent in Agent.objects.exclude(offered_key=""):
            agents.confirm_key(agent, agent.offered_key)

    world.actors.append(act)
    yield
    world.actors.remove(act)


def until_accepted(world, name, host):
    def try_again():
        if (agent := current(name)).state == State.ACCEPTED:
            return
        agents.repair(agent) if agent.user_id else agents.provision(name=name, public_key=host.public_key)

    world.settle()
    insist(world, try_again, lambda: current(name).state == State.ACCEPTED)


def until_done(world, ask):
    asked = []
    insist(world, lambda: asked.append(ask().pk), lambda: Operation.objects.filter(pk__in=asked, state="done").exists())


def revoke(world, name):
    insist(world, lambda: agents.revoke(current(name)), lambda: current(name).state == State.REVOKED)


def take_down_fence(world, turnkey):
    """Behind Warmgate's back."""
    for policy in turnkey.root.policies():
        turnkey.do(writes.delete_policy(policy.policy_id))
    for tag in turnkey.root.tags():
        turnkey.do(writes.delete_user_tags(tag.tag_id))
    patrol.look_now()


@contextmanager
def an_agent(world, new_host):
    """One that is there only to be worked on."""
    name, host = unique("agent"), new_host()
    with watching(world, host):
        with world.unhurt():
            agents.provision(name=name, public_key=host.public_key)
            until_accepted(world, name, host)
        yield name, host
        with world.unhurt():
            revoke(world, name)


@scenario("provision", "revoke")
def provision_and_revoke(world, turnkey, new_host):
    name, host = unique("agent"), new_host()
    with watching(world, host):
        agents.provision(name=name, public_key=host.public_key)
        until_accepted(world, name, host)
    assert turnkey.client(host.key).whoami().user_id == current(name).user_id
    revoke(world, name)
    yield
    take_down_fence(world, turnkey)


@scenario("batch", "enrol")
def provision_a_batch(world, turnkey, new_host):
    hosts = {unique("agent"): new_host() for _ in range(2)}
    with watching(world, *hosts.values()):
        batches.start([batches.Row(1, name, host.public_key) for name, host in hosts.items()])
        for name, host in hosts.items():
            until_accepted(world, name, host)
    yield
    with world.unhurt():
        for name in hosts:
            revoke(world, name)
    take_down_fence(world, turnkey)


@scenario("adopt")
def adopt(world, turnkey, new_host):
    name, host = unique("agent"), new_host()
    turnkey.add_user(name, host.public_key)
    patrol.look_now()
    with watching(world, host):
        agents.adopt(public_key=host.public_key)
        until_accepted(world, name, host)
    yield
    with world.unhurt():
        revoke(world, name)


@scenario("prove", "rotate")
def prove_and_rotate(world, turnkey, new_host):
    with an_agent(world, new_host) as (name, host):
        agents.prove(current(name))
        until_accepted(world, name, host)
        agents.rotate(current(name))
        until_accepted(world, name, host)
        yield
        host.exchange()
        assert turnkey.client(host.key).whoami().user_id == current(name).user_id


@scenario("repair")
def repair(world, turnkey, new_host):
    with an_agent(world, new_host) as (name, host):
        yield
        turnkey.add_api_key(current(name).user_id, Key.generate().public_key)
        turnkey.do(writes.update_user_tag(Organization.objects.get().tag_id, remove=[current(name).user_id]))
        take_down_fence(world, turnkey)
        agents.repair(current(name))
        until_accepted(world, name, host)
        yield
        host.exchange()
        assert turnkey.client(host.key).whoami().user_id == current(name).user_id


@scenario("check", "restore_fence")
def restore_the_fence(world, turnkey, new_host):
    with an_agent(world, new_host) as (name, _):
        yield
        turnkey.do(writes.update_user_tag(Organization.objects.get().tag_id, remove=[current(name).user_id]))
        take_down_fence(world, turnkey)
        until_done(world, checks.check_now)
        until_done(world, checks.restore_fence)
        yield


@scenario("connect", "change")
def connect_and_edit(world, turnkey):
    address = {"organization_id": turnkey.organization_id, "base_url": turnkey.url}
    until_done(world, lambda: connection.connect(**address, requests_per_second=connection.FASTEST))
    name = unique("tag")
    tag = Tag.objects.filter(name=name)
    insist(world, lambda: editing.save_tag(None, name=name), lambda: patrol.look_now() or tag.exists())
    insist(world, lambda: editing.delete_tag(tag.get()), lambda: patrol.look_now() or not tag.exists())
    yield
