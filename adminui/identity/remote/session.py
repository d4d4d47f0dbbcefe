"""A Turnkey client with Warmgate's key, at the organization's pace."""

import time
from functools import partial

from django.db.models import F, Value
from django.db.models.functions import Greatest

from adminui.audit import log, sql
from adminui.clients.turnkey import Turnkey
from adminui.identity.models import Organization
from adminui.reasons import Refused
from adminui.reasons import identity as reasons
from adminui.secretstore import store
from agenthost.wire.stamp import Key

MARGIN = 1.05
"""Requests that leave exactly a second apart can arrive less than a second apart."""


def connected() -> Organization:
    organization = sql.by_id(Organization, 1)
    if organization is None or organization.connected_at is None:
        raise Refused(reasons.NOT_CONNECTED)
    return organization


def secret_name(public_key: str) -> str:
    return f"turnkey/{public_key}"


def client(organization: Organization | None = None, *, urgent: bool = False, key: Key | None = None) -> Turnkey:
    """An urgent client's requests go ahead of all others."""
    organization = organization or connected()
    key = key or Key.load(store.get(secret_name(organization.public_key)))
    pace = partial(_book_turn if urgent else _take_free_turn, MARGIN / organization.requests_per_second)
    return Turnkey(organization.base_url, organization.turnkey_id, key, pace=pace)


def _next_request_at() -> float:
    return Organization.objects.values_list("next_request_at", flat=True).first() or 0


def _book_turn(interval: float) -> None:
    with log.change():
        Organization.objects.update(next_request_at=Greatest(F("next_request_at"), Value(time.time())) + interval)
        turn = _next_request_at() - interval
    time.sleep(max(turn - time.time(), 0))


def _take_free_turn(interval: float) -> None:
    """Never books ahead, so however much bulk work waits, the next turn is an urgent request's to take."""
    while True:
        time.sleep(max(_next_request_at() - time.time(), 0))
        moment = time.time()
        if Organization.objects.filter(next_request_at__lte=moment).update(next_request_at=moment + interval):
            return
