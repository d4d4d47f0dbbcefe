"""Requests that store or delete a secret with no operation to finish the job."""

from adminui.capabilities import byok, revocation
from adminui.capabilities.models import Provider
from adminui.console.webhooks import subscriptions
from adminui.identity import connection
from agenthost.wire.stamp import Key


def connect_with(private_key, address):
    connection.connect_with(Key.load(private_key), connection.candidate(**address))


def add_provider(name, settings):
    byok.add(name, settings)


def change_provider(name, settings):
    byok.change(Provider.objects.get(name=name), settings)


def revoke_provider(name):
    revocation.revoke(Provider.objects.get(name=name))


def add_webhook(url, secret):
    subscriptions.add(url=url, secret=secret, topics=["drift"])
