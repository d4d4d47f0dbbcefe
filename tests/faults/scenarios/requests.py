from dataclasses import replace

from pydantic import SecretStr

from adminui.capabilities import byok, revocation
from adminui.capabilities.models import Provider, State
from adminui.clients.turnkey import writes
from adminui.console.models import Webhook
from adminui.console.webhooks import subscriptions
from adminui.identity import connection
from adminui.identity.models import Organization
from adminui.identity.remote import session
from agenthost.wire.stamp import Key
from tests.faults import asks
from tests.faults.scenarios.registry import scenario, unique


@scenario()
def replace_the_organizations_key(world, turnkey):
    key = Key.generate()
    turnkey.add_api_key(Organization.objects.get().user_id, key.public_key, name=unique("key"))
    address = {"organization_id": turnkey.organization_id, "base_url": turnkey.url}
    world.request(asks.connect_with, key.private_key, address | {"requests_per_second": connection.FASTEST})
    yield
    with session.client() as client:
        user = client.user(client.whoami().user_id)
    in_use = Organization.objects.get().public_key
    spare = [each.api_key_id for each in user.api_keys if each.public_key != in_use]
    turnkey.do(writes.delete_api_keys(user.user_id, *spare))


@scenario()
def enter_secrets(world, model, receiver):
    name, entered = unique("provider"), byok.Settings("openai", model.url, model.name, SecretStr(model.key))
    world.request(asks.add_provider, name, entered)
    if provider := Provider.objects.filter(name=name).first():
        world.request(asks.change_provider, name, replace(entered, api_key=SecretStr("another-key")))
        assert byok.configuration(Provider.objects.get(name=name)).api_key
        world.request(asks.revoke_provider, name)
        if Provider.objects.get(name=name).state != State.REVOKED:
            revocation.revoke(provider)
    world.request(asks.add_webhook, SecretStr(receiver.url), SecretStr(receiver.secret))
    for webhook in Webhook.objects.all():
        subscriptions.remove(webhook)
    yield
