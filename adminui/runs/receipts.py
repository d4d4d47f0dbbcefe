"""Receipts: which credential went to which pod, by fingerprint."""

from datetime import datetime

from pydantic import SecretStr

from adminui.audit import log, sql
from adminui.runs.events import RunEvent
from adminui.runs.models import Receipt, Run
from adminui.secretstore import store

OWN = "Warmgate"


def draft(
    run: Run, purpose: str, secret: SecretStr, *, note: str, source: str = OWN, expires_at: datetime | None = None
) -> Receipt:
    return Receipt(
        run=run,
        purpose=purpose,
        source_name=source,
        pod_uid=run.pod_uid,
        fingerprint=store.fingerprint(secret),
        note=note,
        expires_at=expires_at,
    )


def of_pod(run: Run) -> list[Receipt]:
    return sql.find(Receipt, run=run.pk, pod_uid=run.pod_uid)


def file(receipts: list[Receipt], event: RunEvent = RunEvent.SENDING) -> None:
    """Call this in the transaction that precedes the send."""
    sql.insert(*receipts)
    for receipt in receipts:
        log.record(
            event,
            receipt.run.subject,
            purpose=receipt.purpose,
            source=receipt.source_name,
            pod_uid=receipt.pod_uid,
            fingerprint=receipt.fingerprint,
            expires_at=receipt.expires_at,
        )
