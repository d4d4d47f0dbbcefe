"""Turns a snapshot into a credential: check, obtain, check again.

Call these from a worker's step, outside any transaction. Calling again after a crash is safe.
"""

from uuid import UUID

from adminui.audit.models import Subject
from adminui.capabilities import byok, snapshots
from adminui.capabilities.credential import Credential
from adminui.capabilities.models import Provider, Snapshot

__all__ = ["Credential", "redeem_model", "redeem_repository"]


def redeem_model(reference: UUID | str | None, *, run: Subject) -> Credential:
    snapshot = snapshots.check(reference, run_id=run.id, purpose=Snapshot.Purpose.MODEL)
    credential = byok.credential(Provider.objects.get(pk=snapshot.source_id))
    snapshots.check(reference, run_id=run.id, purpose=Snapshot.Purpose.MODEL)
    return credential


def redeem_repository(reference: UUID | str | None, *, run: Subject) -> Credential:
    snapshots.check(reference, run_id=run.id, purpose=Snapshot.Purpose.REPOSITORY)
    raise NotImplementedError
