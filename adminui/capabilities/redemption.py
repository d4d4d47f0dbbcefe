"""Turns a snapshot into a credential: check, obtain, check again.

Call these from a worker's step, outside any transaction. Calling again after a crash is safe. Whatever they leave
behind is among `duties.of(run)`.
"""

from uuid import UUID

from adminui.audit import sql
from adminui.audit.models import Subject
from adminui.capabilities import byok, copilot_tokens, repository_tokens, snapshots
from adminui.capabilities.credential import Credential
from adminui.capabilities.models import Provider, Repository, Snapshot
from adminui.operations import duties
from adminui.reasons import Refused

__all__ = ["Credential", "redeem_model", "redeem_repository"]


def redeem_model(reference: UUID | str | None, *, run: Subject) -> Credential:
    snapshot = snapshots.check(reference, run_id=run.id, purpose=Snapshot.Purpose.MODEL)
    provider = sql.get(Provider, snapshot.source_id)
    try:
        return copilot_tokens.credential(provider, snapshot, run) if provider.is_copilot else byok.credential(provider)
    finally:
        _check_again(snapshot, run, copilot_tokens.HOLD)


def redeem_repository(reference: UUID | str | None, *, run: Subject) -> Credential:
    snapshot = snapshots.check(reference, run_id=run.id, purpose=Snapshot.Purpose.REPOSITORY)
    repository = Repository.objects.select_related("app").get(pk=snapshot.source_id)
    try:
        return repository_tokens.credential(repository, snapshot, run)
    finally:
        _check_again(snapshot, run, repository_tokens.TOKEN)


def _check_again(snapshot: Snapshot, run: Subject, obtained: duties.DutyKind) -> None:
    """Also after a failure to obtain: a revocation deletes secrets, and is then the truer reason."""
    try:
        snapshots.check(snapshot.pk, run_id=run.id, purpose=snapshot.purpose)
    except Refused:
        repository_tokens.revoke_now(duties.of(run).filter(kind=obtained.name))
        raise
