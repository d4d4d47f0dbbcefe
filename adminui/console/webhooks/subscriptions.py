"""Adding, testing and removing webhooks."""

import base64
import re
from collections.abc import Iterable
from datetime import timedelta
from urllib.parse import urlsplit

from django.utils.timezone import now
from pydantic import SecretStr

from adminui.audit import log
from adminui.audit.models import Event
from adminui.console.events import ConsoleEvent
from adminui.console.models import Cursor, Webhook
from adminui.console.webhooks import delivery
from adminui.operations import duties, engine
from adminui.reasons import Refused, general, upkeep
from adminui.secretstore import store
from agenthost.wire.addresses import keeps_secrets

_SECRET = re.compile(r"whsec_([A-Za-z0-9+/]{32,86})={0,2}")


def _host_of(url: str) -> str:
    if not keeps_secrets(url) or len(host := urlsplit(url).netloc.lower()) > 300:
        raise Refused(upkeep.WEBHOOK_URL_INVALID)
    return host


def _signing_secret(typed: str) -> SecretStr:
    found = _SECRET.fullmatch(typed)
    if not found or len(found[1]) % 4 == 1:
        raise Refused(upkeep.WEBHOOK_SECRET_INVALID)
    return SecretStr(f"whsec_{base64.b64encode(base64.b64decode(found[1] + '==')).decode()}")


def add(*, url: SecretStr, secret: SecretStr, topics: Iterable[str]) -> Webhook:
    address = url.get_secret_value().strip()
    values = {delivery.URL: SecretStr(address), delivery.SECRET: _signing_secret(secret.get_secret_value().strip())}
    webhook = Webhook(
        host=_host_of(address), topics=sorted(set(topics)), fingerprint=store.fingerprint(values[delivery.SECRET])
    )
    _owe_secrets(webhook, after=timedelta(minutes=5))  # in case the row is never saved
    for part, value in values.items():
        store.put(webhook.secret_name(part), value)
    with log.change():
        duties.of(webhook.subject).update(due_at=None)
        webhook.save(force_insert=True)
        Cursor.objects.create(name=delivery.cursor_name(webhook), seq=log.latest())
        log.record(ConsoleEvent.WEBHOOK_ADDED, webhook.subject, topics=webhook.topics, fingerprint=webhook.fingerprint)
    return webhook


def _owe_secrets(webhook: Webhook, *, after: timedelta) -> None:
    for part in (delivery.URL, delivery.SECRET):
        duties.owe(duties.STORED_SECRET, webhook.secret_name(part), webhook.subject, due_at=now() + after)


def send_test(webhook: Webhook) -> None:
    log.record(ConsoleEvent.WEBHOOK_TESTED, webhook.subject)
    tests = Event.objects.filter(subject_id=str(webhook.pk), code=ConsoleEvent.WEBHOOK_TESTED)
    delivery.queue(webhook, [tests.latest("seq")])


def remove(webhook: Webhook) -> None:
    with log.change():
        if Webhook.objects.filter(pk=webhook.pk).delete()[0]:
            Cursor.objects.filter(name=delivery.cursor_name(webhook)).delete()
            engine.cancel(engine.of(webhook.subject), Refused(general.CANCELLED))  # once no more can be queued
            duties.call_in(duties.of(webhook.subject))
            log.record(ConsoleEvent.WEBHOOK_REMOVED, webhook.subject)
