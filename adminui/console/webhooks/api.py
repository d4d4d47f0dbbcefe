from datetime import datetime
from typing import Annotated
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from pydantic import SecretStr

from adminui.accounts.access import ADMINISTER, VIEW
from adminui.console.models import Webhook
from adminui.console.webhooks import subscriptions
from adminui.console.webhooks.delivery import Topic

router = Router(tags=["webhooks"])


class WebhookIn(Schema):
    url: Annotated[SecretStr, Field(max_length=2000)]
    secret: SecretStr
    topics: Annotated[list[Topic], Field(min_length=1)] = list(Topic)


class WebhookOut(Schema):
    id: UUID
    host: str
    topics: list[str]
    fingerprint: str
    created_at: datetime


@router.get("/webhooks", response=list[WebhookOut], auth=VIEW)
def list_webhooks(request: HttpRequest) -> QuerySet[Webhook]:
    return Webhook.objects.order_by("-pk")


@router.post("/webhooks", response={201: WebhookOut}, auth=ADMINISTER)
def add_webhook(request: HttpRequest, body: WebhookIn) -> Status[Webhook]:
    return Status(201, subscriptions.add(url=body.url, secret=body.secret, topics=map(str, body.topics)))


@router.post("/webhooks/{uuid:webhook_id}/test", response={204: None}, auth=ADMINISTER)
def test_webhook(request: HttpRequest, webhook_id: UUID) -> Status[None]:
    subscriptions.send_test(get_object_or_404(Webhook, pk=webhook_id))
    return Status(204, None)


@router.delete("/webhooks/{uuid:webhook_id}", response={204: None}, auth=ADMINISTER)
def remove_webhook(request: HttpRequest, webhook_id: UUID) -> Status[None]:
    subscriptions.remove(get_object_or_404(Webhook, pk=webhook_id))
    return Status(204, None)
