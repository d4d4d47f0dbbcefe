"""Lends the Copilot token to runs, and refreshes it.

GitHub's refresh token works once, and using it also ends the access token that live runs hold. So one worker at a
time refreshes, under a lease on the provider's row, and not while a run holds a token that has useful life left.
"""

import time
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils.timezone import now
from pydantic import SecretStr

from adminui.audit import log
from adminui.audit.models import Subject
from adminui.capabilities import snapshots, sources
from adminui.capabilities.credential import Credential
from adminui.capabilities.custody import changing_secrets
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import Provider, Snapshot, State
from adminui.clients.github import IN_DOUBT, UserToken
from adminui.operations import duties
from adminui.operations.models import Duty
from adminui.reasons import Refused, github
from adminui.reasons import capabilities as reasons
from adminui.secretstore import store
from agenthost.wire.configure import CopilotCredential

ACCESS, REFRESH = "access-token", "refresh-token"
NEARLY_SPENT = timedelta(minutes=10)
LEASE = timedelta(seconds=30)
NONE: dict[str, Any] = {"fingerprint": "", "login": ""}
NONE |= dict.fromkeys(["token_expires_at", "refresh_expires_at", "refreshing_until"])
"""The columns of a provider that has no token."""

HOLD = duties.DutyKind("copilot_hold", "Hold on refreshing the Copilot token", lambda duty: None)
"""The open duty is itself the hold, so closing it is all the removal that there is."""


def save(provider: Provider, token: UserToken) -> dict[str, Any]:
    """Store the pair, and return the columns that describe it."""
    if token.refresh_token:  # first: if the other write fails, this one gets a new pair
        store.put(provider.secret_name(REFRESH), token.refresh_token)
    store.put(provider.secret_name(ACCESS), token.access_token)
    return {
        "fingerprint": store.fingerprint(token.access_token),
        "token_expires_at": _after(token.expires_in),
        "refresh_expires_at": _after(token.refresh_token_expires_in),
    }


def credential(provider: Provider, snapshot: Snapshot, run: Subject) -> Credential:
    give_up = now() + 2 * LEASE
    content = False  # after one try at a refresh, a token that ends before the deadline has to do
    while now() < give_up:
        with log.change():
            provider = sources.locked(provider)
            snapshots.check(snapshot.pk, run_id=run.id, purpose=snapshot.purpose)
            lease = provider.refreshing_until
            if lease is None and (content or not _wants_refresh(provider, snapshot.expires_at)):
                return _lend(provider, snapshot, run)
            if ours := lease is None or lease <= now():
                refresh_token = store.get(provider.secret_name(REFRESH))
                sources.update(provider, refreshing_until=now() + LEASE)
        if ours:
            _refresh(provider, refresh_token, in_doubt=lease is not None)
            content = True
        else:
            time.sleep(0.05)
    raise Refused(reasons.REFRESH_BUSY)


def holds(provider: Provider) -> QuerySet[Duty]:
    """One for each live run that was handed the current token."""
    return Duty.objects.filter(kind=HOLD.name, closed_at=None, target__startswith=_hold_prefix(provider))


def _hold_prefix(provider: Provider) -> str:
    return f"{provider.pk}/{provider.fingerprint}/"


def _ends_before(provider: Provider, moment: datetime) -> bool:
    return provider.token_expires_at is not None and provider.token_expires_at < moment


def _wants_refresh(provider: Provider, deadline: datetime) -> bool:
    if not _ends_before(provider, deadline):
        return False
    return _ends_before(provider, now() + NEARLY_SPENT) or not holds(provider).exists()


def _refresh(provider: Provider, refresh_token: SecretStr, *, in_doubt: bool) -> None:
    """Returns if the stored token is now fit to lend: the new one, or the old one if GitHub surely left it alone."""
    try:
        token = provider.github.refresh(provider.client_id, refresh_token)
    except Refused as refusal:
        if refusal.reason is github.USER_TOKEN_REJECTED:
            return _lose_authorization(provider)
        in_doubt = in_doubt or refusal.reason in IN_DOUBT
        ours = Provider.objects.filter(pk=provider.pk, refreshing_until=provider.refreshing_until)
        with log.change():
            sources.locked(provider)
            ours.update(refreshing_until=now() if in_doubt else None)
        if in_doubt or _ends_before(provider, now() + NEARLY_SPENT):
            raise
        return None
    with log.change():
        if current := _same_token(provider):
            facts = save(current, token)
            sources.update(current, state=State.ACTIVE, refreshing_until=None, **current.because(None), **facts)
            log.record(CapabilityEvent.TOKEN_REFRESHED, current.subject, **facts)
    return None


def _lose_authorization(provider: Provider) -> None:
    refusal = Refused(reasons.REAUTHORIZE)
    with changing_secrets(provider), log.change():
        if current := _same_token(provider):
            sources.update(current, state=State.REAUTHORIZE, refreshing_until=None, **current.because(refusal))
            log.record(CapabilityEvent.AUTHORIZATION_LOST, current.subject, refusal)


def _same_token(provider: Provider) -> Provider | None:
    """Compared by token and not by lease: a worker that was slow still holds the only pair that works."""
    current = sources.locked(provider)
    return current if (current.version, current.fingerprint) == (provider.version, provider.fingerprint) else None


def _lend(provider: Provider, snapshot: Snapshot, run: Subject) -> Credential:
    token = store.get(provider.secret_name(ACCESS))
    expires_at = min(snapshot.expires_at, provider.token_expires_at or snapshot.expires_at)
    duties.owe(HOLD, f"{_hold_prefix(provider)}{run.id}", run, due_at=expires_at, expires_at=expires_at)
    own = f"expires at {_clock(provider.token_expires_at)}" if provider.token_expires_at else "has no expiry"
    delivered = CopilotCredential(
        snapshot_reference=str(snapshot.pk), access_token=token, expires_at=expires_at, run_id=str(run.id)
    )
    return Credential(
        secret=token,
        secrets=[token],
        source_name=provider.name,
        expires_at=expires_at,
        note=f"The pod may use this token until {_clock(expires_at)}; at GitHub it {own}.",
        fields={"copilot_credential": delivered},
    )


def _after(seconds: int | None) -> datetime | None:
    return None if seconds is None else now() + timedelta(seconds=seconds)


def _clock(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
