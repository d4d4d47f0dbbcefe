"""Readings come from the database, where workers leave them: a page calls nothing remote."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection
from django.utils.timezone import now

from adminui.accounts.models import ApiToken
from adminui.capabilities.models import Provider, State
from adminui.identity.models import Organization
from adminui.operations import pulse
from adminui.operations.models import Pulse
from adminui.operations.queues import Queue
from adminui.reasons import Reason, Refused, general, upkeep
from adminui.runs import sandbox_check
from adminui.runs.pools import status
from adminui.secretstore import store

SECRET_STORE, SANDBOX = "secret_store", "sandbox"
PROBE_EVERY = 30
NEAR_EXPIRY = timedelta(days=14)
_STARTED = now()
_WORK = {Queue.DEFAULT: "launches, releases and cleanup", Queue.TURNS: "turns", Queue.BULK: "Turnkey and webhooks"}


@dataclass(frozen=True)
class Reading:
    name: str
    title: str
    about: str
    read_at: datetime | None
    refusal: Refused | None = None
    href: str = ""

    @property
    def state(self) -> str:
        if self.refusal:
            return "stale" if self.refusal.reason is upkeep.READING_STALE else "down"
        return "healthy" if self.read_at else "unread"


@dataclass(frozen=True)
class Expiring:
    what: str
    expires_at: datetime
    href: str


def probe() -> None:
    pulse.take(SECRET_STORE, store.check)
    pulse.take(SANDBOX, sandbox_check.check)


def parts() -> list[Reading]:
    pulses = {row.name: row for row in Pulse.objects.all()}

    def pulsed(name: str, title: str, about: str, lapsed: Reason, within: timedelta = pulse.LAPSES_AFTER) -> Reading:
        row = pulses.get(name)
        read_at = row.read_at if row else None
        return Reading(name, title, about, read_at, _lapse(read_at, within, lapsed) or (row.refusal if row else None))

    probes = timedelta(seconds=3.5 * PROBE_EVERY)
    broker = urlsplit(settings.BROKER_URL)
    transport = "In this process" if broker.scheme == "memory" else f"{broker.scheme} on {broker.hostname}"
    return [
        Reading("database", "Database", connection.display_name, now()),
        pulsed(pulse.BROKER, "Broker", transport, upkeep.READING_STALE),
        *(
            pulsed(pulse.worker_name(queue), f"Worker: {queue}", f"For {work}", general.NO_WORKER)
            for queue, work in _WORK.items()
        ),
        pulsed(pulse.BEAT, "Beat", "Starts the scheduled work", general.NO_BEAT),
        pulsed(SECRET_STORE, "Secret store", store.description(), upkeep.READING_STALE, probes),
        _turnkey(),
        *_pools(),
        pulsed(SANDBOX, "Sandbox", "Isolates the commands that a model chooses", upkeep.READING_STALE, probes),
    ]


def _lapse(read_at: datetime | None, within: timedelta, reason: Reason) -> Refused | None:
    """Just after start-up, a reading has had no chance to be taken."""
    return Refused(reason) if now() - max(read_at or _STARTED, _STARTED) > within else None


def _turnkey() -> Reading:
    organization = Organization.objects.exclude(connected_at=None).first()
    if organization is None:
        return Reading("turnkey", "Turnkey", "Not connected yet", None, href="/organization/")
    refusal = organization.refusal or _lapse(organization.read_at, timedelta(minutes=5), upkeep.READING_STALE)
    return Reading("turnkey", "Turnkey", organization.name, organization.read_at, refusal, "/organization/")


def _pools() -> Iterator[Reading]:
    for pool in status.readings():
        refusal = pool.refusal or _lapse(pool.read_at, timedelta(minutes=2), upkeep.READING_STALE)
        about = "" if pool.warm is None else f"{pool.warm} of {pool.desired} warm"
        yield Reading(f"pool:{pool.name}", f"Pool: {pool.name}", about, pool.read_at, refusal, "/pods/")


def expiring() -> list[Expiring]:
    soon = (now(), now() + NEAR_EXPIRY)
    tokens = ApiToken.objects.filter(revoked_at=None, expires_at__range=soon).select_related("user")
    found = [
        Expiring(f"API token “{token.name}” of {token.user.username}", token.expires_at, f"/people/{token.user_id}/")
        for token in tokens
    ]
    for provider in Provider.objects.filter(state=State.ACTIVE):
        ends = provider.refresh_expires_at or provider.token_expires_at
        if ends and ends <= soon[1]:
            found.append(Expiring(f"Copilot authorization of {provider.name}", ends, provider.url))
    return sorted(found, key=lambda each: each.expires_at)
