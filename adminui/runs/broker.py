"""The MCP broker token: short-lived, for an operator assistant only, and the one credential that is ever renewed."""

import secrets
from datetime import datetime, timedelta

from django.db.models import Max
from django.utils.timezone import now
from pydantic import SecretStr

from adminui.clients.agenthost import AgentHostClient
from adminui.operations.job import Job
from adminui.reasons import Refused
from adminui.reasons import runs as reasons
from adminui.runs import credentials, receipts
from adminui.runs.events import RunEvent
from adminui.runs.models import Receipt, Run
from adminui.secretstore import store
from adminui.secretstore.scrub import Scrubber

LIFETIME = timedelta(minutes=5)
RENEW_WITHIN = timedelta(minutes=2)


def issue(run: Run) -> tuple[SecretStr, Receipt]:
    """The token is valid from when its receipt is filed until that expires."""
    if run.purpose != Run.Purpose.OPERATOR_ASSISTANT:
        raise Refused(reasons.BROKER_TOKEN_NOT_FOR_PURPOSE)
    token = SecretStr(f"wgb_{secrets.token_urlsafe(32)}")
    note = "Read-only. It is renewed while turns need it, and stops working on release."
    return token, receipts.draft(run, Receipt.Purpose.BROKER, token, note=note, expires_at=now() + LIFETIME)


def holder(token: SecretStr) -> Run | None:
    """The live assistant run that this token was handed to, while the token lasts."""
    return Run.objects.filter(
        state__in=Run.CONFIGURED,
        receipts__purpose=Receipt.Purpose.BROKER,
        receipts__fingerprint=store.fingerprint(token),
        receipts__expires_at__gt=now(),
    ).first()


class Renewer:
    """Keeps an assistant's token fresh through one turn. For any other run it does nothing."""

    def __init__(self, job: Job, run: Run, pod: AgentHostClient, scrubber: Scrubber) -> None:
        self._job, self._run, self._pod, self._scrubber = job, run, pod, scrubber
        self._expires_at: datetime | None = None
        if run.purpose == Run.Purpose.OPERATOR_ASSISTANT:
            held = run.receipts.filter(purpose=Receipt.Purpose.BROKER, confirmed=True)
            self._expires_at = held.aggregate(at=Max("expires_at"))["at"]

    def renew_if_due(self) -> None:
        if self._expires_at is None or self._expires_at - now() > RENEW_WITHIN:
            return
        token, receipt = issue(self._run)
        with self._job.write():
            receipts.file([receipt], RunEvent.RENEWED)
            credentials.note_handed(self._run.pk, [token])
        self._scrubber.add([token])
        self._pod.renew_mcp_token(credentials.turn_token(self._run.pk), token)
        with self._job.write():
            self._run.receipts.filter(fingerprint=receipt.fingerprint).update(confirmed=True)
        self._expires_at = receipt.expires_at
