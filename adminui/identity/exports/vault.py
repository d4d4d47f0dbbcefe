"""The list of Turnkey's secrets. It is read when someone needs it, never by a read-back, which it so cannot delay."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from django.db.models import Q
from django.utils.timezone import now

from adminui.audit import log
from adminui.audit.text import storable
from adminui.clients.turnkey import enclave, secrets
from adminui.identity.exports.events import ExportEvent
from adminui.identity.exports.models import Secret, Vault
from adminui.identity.models import ORGANIZATION, Organization
from adminui.identity.remote import session
from adminui.operations import queues
from adminui.reasons import Refused, general, turnkey
from adminui.reasons import exports as reasons
from agenthost.wire.exports import point_of

FRESH_FOR = timedelta(minutes=1)
_NOT_OFFERED = (turnkey.NOT_AUTHORIZED, turnkey.NOT_FOUND, turnkey.WRONG_SERVICE, turnkey.BAD_REQUEST)


def of(organization: Organization) -> Vault:
    return Vault.objects.get_or_create(pk=organization.turnkey_id)[0]


@contextmanager
def offered() -> Iterator[None]:
    """Turnkey does not document how it answers an organization without Secrets, so any flat refusal counts."""
    try:
        yield
    except Refused as refusal:
        if refusal.reason in _NOT_OFFERED or refusal.detail == "HTTP 501.":
            raise Refused(reasons.UNAVAILABLE, refusal.detail) from None
        raise


def read() -> dict[str, Secret]:
    """Lists the secrets at Turnkey now, by name."""
    organization, began = session.connected(), now()
    vault = Vault.objects.filter(pk=of(organization).pk)
    try:
        with offered(), session.client(organization) as client:
            seen = [_row(each) for each in secrets.listed(client)]
    except Refused as refusal:
        with log.change():
            if vault.exclude(reason_code=refusal.reason.code).update(**Vault.because(refusal)):
                log.record(ExportEvent.SECRETS_UNREAD, ORGANIZATION, refusal)
        raise
    with log.change():
        if vault.filter(Q(read_at=None) | Q(read_at__lt=began)).update(read_at=began, **Vault.because(None)):
            _save(seen)
    return {secret.name: secret for secret in seen}


def _row(listed: secrets.Secret) -> Secret:
    properties = {storable(each.key): storable(each.value) for each in listed.static_properties}
    return Secret(
        id=listed.secret_id,
        name=storable(listed.name) or listed.secret_id,
        consensus=properties.get("consensus", ""),
        scope=properties.get("scope", ""),
        properties=properties,
        created_at=datetime.fromtimestamp(listed.created_at_unix_ms / 1000, UTC),
    )


def _save(seen: list[Secret]) -> None:
    """Secrets are immutable, so ids tell all that changed."""
    kept = dict(Secret.objects.values_list("pk", "name"))
    added = Secret.objects.bulk_create(secret for secret in seen if secret.pk not in kept)
    gone = kept.keys() - {secret.pk for secret in seen}
    Secret.objects.filter(pk__in=gone).delete()
    if added or gone:
        names = {"added": sorted(each.name for each in added), "removed": sorted(kept[each] for each in gone)}
        log.record(ExportEvent.SECRETS_CHANGED, ORGANIZATION, **{fact: each[:20] for fact, each in names.items()})


def read_quietly(_: str) -> None:
    with suppress(Refused):  # a failed listing records itself
        read()


_READ = queues.task(read_quietly)


def read_soon() -> None:
    session.connected()
    queues.nudge(_READ, "", queues.Queue.BULK)


def wanted() -> Vault | None:
    """For whoever looks at the list: has it read again if it is old. None until an organization is connected."""
    organization = Organization.objects.filter(connected_at__isnull=False).first()
    if organization is None:
        return None
    vault = of(organization)
    is_old = all(moment is None or now() - moment > FRESH_FOR for moment in (vault.asked_at, vault.read_at))
    if is_old and Vault.objects.filter(pk=vault.pk, asked_at=vault.asked_at).update(asked_at=now()):
        read_soon()
    return vault


def signer(organization: Organization) -> str:
    return enclave.signer_for(organization.base_url, of(organization).signer)


def set_signer(text: str) -> None:
    """Empty goes back to the pinned key."""
    organization, chosen = session.connected(), "".join(text.split()).lower().removeprefix("0x")
    if chosen:
        if enclave.is_production(organization.base_url):
            raise Refused(reasons.SIGNER_PINNED)
        try:
            point_of(chosen)
        except ValueError:
            raise Refused(general.INVALID_INPUT, "A signer is a P-256 key: 130 hex characters, from 04.") from None
    with log.change():
        if Vault.objects.filter(pk=of(organization).pk).exclude(signer=chosen).update(signer=chosen):
            log.record(ExportEvent.SIGNER_SET, ORGANIZATION, signer=chosen or "pinned")
