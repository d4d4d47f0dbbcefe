"""Sends audit events to webhooks, at least once each. An event holds only ids, codes and names."""

from datetime import timedelta
from functools import partial
from typing import Any

import requests
from django.conf import settings
from django.db import models
from django.utils.timezone import now
from standardwebhooks.webhooks import Webhook as Signer

from adminui.audit import log
from adminui.audit.chain import canonical
from adminui.audit.models import Event
from adminui.clients import http
from adminui.console.events import ConsoleEvent
from adminui.console.follow import follow
from adminui.console.models import Webhook
from adminui.identity.events import IdentityEvent
from adminui.operations import engine
from adminui.operations.events import OperationEvent
from adminui.operations.job import Job
from adminui.operations.kinds import Kind, Step, Wait
from adminui.operations.models import Operation
from adminui.operations.queues import Queue
from adminui.reasons import Refused, upkeep
from adminui.runs.events import RunEvent
from adminui.secretstore import store
from adminui.web.schemas import ReasonOut

URL, SECRET = "url", "secret"
TIMEOUT = 5


class Topic(models.TextChoices):
    DRIFT = "drift", "Drift"
    REFUSALS = "refusals", "Refusals and failures"
    APPROVALS = "approvals", "Waiting approvals"
    CLEANUP = "cleanup", "Stuck cleanup"


TOPIC_OF: dict[str, Topic] = {
    IdentityEvent.DRIFTED: Topic.DRIFT,
    IdentityEvent.STOPPED_SHORT: Topic.REFUSALS,
    RunEvent.REFUSED: Topic.REFUSALS,
    RunEvent.FAILED: Topic.REFUSALS,
    IdentityEvent.APPROVALS_CHANGED: Topic.APPROVALS,
    RunEvent.TOOL_WAITING: Topic.APPROVALS,
    OperationEvent.DUTY_FAILED: Topic.CLEANUP,
}


def cursor_name(webhook: Webhook) -> str:
    return f"webhook:{webhook.pk}"


def fan_out() -> None:
    for webhook in Webhook.objects.all():
        codes = {code for code, topic in TOPIC_OF.items() if topic in webhook.topics}
        follow(cursor_name(webhook), codes, partial(queue, webhook))


def queue(webhook: Webhook, events: list[Event]) -> None:
    for event in events:
        if "ended" not in event.data:  # an approval that has ended is not waiting
            engine.start(DELIVERY, webhook.subject, seq=event.seq, code=event.code, tries=0)


def _message(event: Event) -> dict[str, Any]:
    refusal = event.refusal
    return {
        "type": event.code,
        "timestamp": event.at,
        "data": {
            "seq": event.seq,
            "topic": TOPIC_OF.get(event.code, "test"),
            "text": f"{event.label}: {event.subject_name}",
            "actor": event.actor,
            "subject": {"kind": event.subject_kind, "id": event.subject_id, "name": event.subject_name},
            "reason": ReasonOut.of(refusal).model_dump() if refusal else None,
            "facts": event.data,
            "url": f"{settings.ORIGIN}/audit/?subject={event.subject_id}",
        },
    }


def send(job: Job) -> str:
    webhook = Webhook.objects.filter(pk=str(job.subject.id)).first()
    if webhook is None:  # a test that was asked for during the removal
        return "The webhook is gone."
    try:
        status = _post(
            webhook, f"msg_{job.operation.pk.hex}", canonical(_message(Event.objects.get(seq=job.data["seq"])))
        )
    except Refused as refusal:
        job.data["tries"] += 1
        raise Wait(
            refusal, retry_in=min(5 * 3 ** min(job.data["tries"] - 1, 6), 3600), patience=timedelta(days=1)
        ) from None
    return f"Answered {status}."


def _post(webhook: Webhook, message_id: str, body: str) -> int:
    url, moment = store.get(webhook.secret_name(URL)).get_secret_value(), now()
    signer = Signer(store.get(webhook.secret_name(SECRET)).get_secret_value())
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": signer.sign(message_id, moment, body),
    }
    try:
        with (
            http.session(through_proxy=url.startswith("https://")) as session,
            session.post(url, data=body.encode(), headers=headers, timeout=TIMEOUT, stream=True) as reply,
        ):
            status = reply.status_code
    except requests.RequestException:
        raise Refused(upkeep.WEBHOOK_NOT_TAKEN, "It could not be reached.") from None
    if status // 100 != 2:
        raise Refused(upkeep.WEBHOOK_NOT_TAKEN, f"It answered {status}.")
    return status


def _ended(operation: Operation) -> None:
    if operation.state == Operation.State.REFUSED:
        log.record(ConsoleEvent.WEBHOOK_DROPPED, operation.subject, operation.refusal, seq=operation.data["seq"])


DELIVERY = Kind("webhook", "Webhook delivery", [Step("Send", send)], on_end=_ended, queue=Queue.BULK)
