from pydantic import SecretStr

from adminui.clients.turnkey import secrets
from adminui.identity import editing
from adminui.identity.exports import granting, importing, policies, proving, vault
from adminui.identity.exports.models import Secret
from adminui.identity.models import Organization, Policy, Tag
from tests.faults.scenarios.identity import until_done, watching
from tests.faults.scenarios.registry import insist, scenario, unique


@scenario("import_secret", "delete_secret")
def import_and_delete_a_secret(world, desk, turnkey):
    name = f"{unique('scope')}/TOKEN"

    def is_there():
        return name in vault.read()

    insist(world, lambda: importing.import_secret(name=name, value=SecretStr("v"), consensus="unilateral"), is_there)
    insist(world, lambda: importing.delete_secret(Secret.objects.get(name=name)), lambda: not is_there())
    yield
    assert list(secrets.listed(turnkey.root)) == []


@scenario("grant_export", "isolate_export")
def grant_and_isolate_exports(world, desk, turnkey, accepted_agent):
    tag = accepted_agent.tags.get()
    until_done(world, lambda: granting.grant(tag, columns=policies.COLUMNS))
    until_done(world, lambda: granting.isolate(tag, columns=policies.COLUMNS, scope="billing"))
    yield
    assert len(turnkey.root.policies()) == 1 + len(policies.COLUMNS)
    for policy in Policy.objects.exclude(pk=Organization.objects.get().deny_id):
        desk.done(editing.delete_policy(policy))
    desk.done(editing.delete_tag(Tag.objects.get(name=policies.APPROVER_TAG)))


@scenario("prove_exports")
def prove_exports(world, approver, turnkey, accepted_agent):
    def vote():
        for activity in approver.pending_activities():
            if activity.can_approve:
                approver.vote(activity, approve=True)

    world.actors.append(vote)
    with watching(world, accepted_agent.local_host):
        proving.prove(accepted_agent)
        world.settle()
    world.actors.remove(vote)
    yield
    assert [each.name for each in secrets.listed(turnkey.root)] == []
