"""Installation tokens for one repository. Each has its duty before it exists, and is stored until it is revoked."""

from contextlib import suppress
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from django.db.models import QuerySet
from django.utils.timezone import now
from pydantic import SecretStr

from adminui.audit import log
from adminui.audit.models import Subject
from adminui.capabilities import github_apps
from adminui.capabilities.credential import Credential
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import Repository, Snapshot
from adminui.clients.github import IN_DOUBT, GitHub, InstallationToken
from adminui.operations import duties
from adminui.operations.events import OperationEvent
from adminui.operations.models import Duty
from adminui.reasons import Refused
from adminui.reasons import github as reasons
from adminui.secretstore import store

LIFETIME = timedelta(hours=1)
CLOCK_MARGIN = timedelta(minutes=1)
"""A duty outlasts its token by this much, as GitHub's clock decides when the token ends."""
_ALWAYS_GIVEN = {"metadata": "read"}


def credential(repository: Repository, snapshot: Snapshot, run: Subject) -> Credential:
    """A second call returns the first token, since the pod may already hold it."""
    earlier = duties.of(run).filter(kind=TOKEN.name, state=Duty.State.HELD)
    for duty in earlier.filter(expires_at__gt=now() + 2 * CLOCK_MARGIN):
        if (token := store.find(duty.target)) and duty.expires_at:
            return _credential(repository, token, duty.expires_at - CLOCK_MARGIN)
    duties.call_in(earlier)
    minted = mint(repository, repository.permissions, run, until=snapshot.expires_at, grant=str(snapshot.grant_id))
    return _credential(repository, minted.token, minted.expires_at)


def mint(
    repository: Repository, permissions: dict[str, str], subject: Subject, *, until: datetime, grant: str = ""
) -> InstallationToken:
    """The token is revoked when the subject's duties are called in, and at the latest at `until`."""
    app, signed = repository.app, github_apps.signed(repository.app)
    ends = now() + LIFETIME + CLOCK_MARGIN
    where = {"web_url": app.web_url, "api_url": app.api_url, "repository": repository.name, "grant": grant}
    duty = duties.owe(TOKEN, f"repository-token/{uuid4()}", subject, due_at=min(until, ends), expires_at=ends, **where)
    row = Duty.objects.filter(pk=duty.pk)
    which = repository.github_id or repository.name.partition("/")[2]
    try:
        minted = app.github.mint(signed, repository.installation_id or 0, which, permissions)
    except Refused as refusal:
        if refusal.reason in IN_DOUBT:
            revoke_now(row)
        else:
            duties.close(duty, Duty.State.DONE, OperationEvent.DUTY_DONE)
        raise
    as_asked = _is_as_asked(minted, repository, permissions)
    if not as_asked:
        duties.call_in(row)  # before it is stored, so that no later call finds the token held and hands it out
    _keep(duty, minted.token)
    with log.change():
        row.update(expires_at=minted.expires_at + CLOCK_MARGIN)
        facts = {"repository": repository.name, "permissions": scope(permissions), "expires_at": minted.expires_at}
        log.record(CapabilityEvent.TOKEN_MINTED, subject, fingerprint=store.fingerprint(minted.token), **facts)
    if not as_asked:
        duties.settle(row)
        raise Refused(reasons.TOKEN_TOO_WIDE)
    return minted


def _keep(duty: Duty, token: SecretStr) -> None:
    """A token that cannot be stored could never be revoked later, so it is revoked now."""
    try:
        store.put(duty.target, token)
    except Refused:
        with suppress(Refused):
            _revoke_at_github(duty, token)
        revoke_now(Duty.objects.filter(pk=duty.pk))
        raise


def open_duties() -> QuerySet[Duty]:
    return Duty.objects.filter(kind=TOKEN.name, closed_at=None)


def of(repository: Repository) -> QuerySet[Duty]:
    return open_duties().filter(data__repository=repository.name)


def call_in(*, grant: UUID) -> None:
    """A revoked grant takes its tokens with it, without waiting for their runs to end."""
    duties.call_in(open_duties().filter(data__grant=str(grant)))


def revoke_now(owed: QuerySet[Duty]) -> None:
    """What cannot be revoked at once stays outstanding, for the sweep."""
    duties.call_in(owed)
    duties.settle(owed)


def scope(permissions: dict[str, str]) -> str:
    return ", ".join(f"{name}: {level}" for name, level in permissions.items())


def _is_as_asked(minted: InstallationToken, repository: Repository, permissions: dict[str, str]) -> bool:
    ids = [each.id for each in minted.repositories]
    just_this_one = len(ids) == 1 and repository.github_id in (None, ids[0])
    return just_this_one and _ALWAYS_GIVEN | minted.permissions == _ALWAYS_GIVEN | permissions


def _credential(repository: Repository, token: SecretStr, expires_at: datetime) -> Credential:
    return Credential(
        secret=token,
        secrets=[token],
        source_name=repository.name,
        expires_at=expires_at,
        note=f"This token opens only {repository.name} ({scope(repository.permissions)}), and is revoked on release.",
        fields={"repository_access_token": token},
    )


def _revoke(duty: Duty) -> None:
    token = store.find(duty.target)
    if not Duty.objects.filter(pk=duty.pk, data__revoked=True).exists():
        if token is None:
            raise Refused(reasons.MINT_REPLY_LOST)
        try:
            _revoke_at_github(duty, token)
        except Refused:
            if duty.expires_at and duty.expires_at - CLOCK_MARGIN <= now():
                store.delete(duty.target)
            raise
    store.delete(duty.target)


def _revoke_at_github(duty: Duty, token: SecretStr) -> None:
    GitHub(duty.data["web_url"], duty.data["api_url"]).revoke(token)
    # Noted before the token is deleted: an open duty without its token would otherwise read as a lost reply.
    Duty.objects.filter(pk=duty.pk).update(data=duty.data | {"revoked": True})


TOKEN = duties.DutyKind("repository_token", "Repository token", _revoke)
