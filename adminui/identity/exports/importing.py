"""Importing and deleting secrets. A value rests in the secret store only until it is sealed to Turnkey's enclave."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta

from django.utils.timezone import now
from pydantic import SecretStr

from adminui.audit.models import Subject
from adminui.clients.turnkey import enclave, secrets
from adminui.identity import intake
from adminui.identity.exports import granting, vault
from adminui.identity.exports.models import PROBE_PREFIX, Secret
from adminui.identity.flows import changes
from adminui.identity.flows.steps import DAY, step, write
from adminui.identity.remote import session
from adminui.operations import duties
from adminui.operations.job import Job
from adminui.operations.kinds import Kind
from adminui.operations.models import Operation, new_id
from adminui.operations.queues import Queue
from adminui.reasons import Refused, general, turnkey
from adminui.reasons import exports as reasons
from adminui.reasons import identity as identity_reasons
from adminui.secretstore import store

MAX_VALUE_BYTES = 16384
KEPT_AT_MOST = DAY + timedelta(hours=1)
"""As long as a write can wait for votes."""


def _owe(name: str, subject: Subject) -> None:
    duties.owe(duties.STORED_SECRET, name, subject, due_at=now() + KEPT_AT_MOST)


def forget(subject: Subject) -> None:
    duties.settle(duties.of(subject).filter(kind=duties.STORED_SECRET.name))


def _stored(subject: Subject, what: str) -> str:
    return f"import/{subject.id}/{what}"


def targets(job: Job, count: int) -> list[str]:
    """So many single-use keys of the enclave, each from a verified bundle."""
    organization = session.connected()
    with vault.offered():
        bundles = write(job, secrets.init_import(count, str(job.operation.pk))).get("enclaveTargetMessages") or []
    if len(bundles) != count:
        raise Refused(reasons.BUNDLE_INVALID, "Turnkey sent another number of bundles than it was asked for.")
    signer = vault.signer(organization)
    return [enclave.target_of(each, signer=signer, organization_id=organization.turnkey_id) for each in bundles]


def keep_sealed(job: Job, entries: Sequence[Mapping[str, object]]) -> None:
    """Sealing is random, so it is done once: a retry must send the same bytes."""
    name = _stored(job.subject, "sealed")
    with job.write():
        _owe(name, job.subject)
    with job.write():  # a worker that woke late would store it again, after its duty had closed
        store.put(name, SecretStr(json.dumps(entries)))
        job.data["sealed"] = True


def send_sealed(job: Job) -> None:
    if not job.data.get("imported"):
        write(job, secrets.import_secrets(*json.loads(store.get(_stored(job.subject, "sealed")).get_secret_value())))
        with job.write():
            job.data["imported"] = True
    forget(job.subject)


@step("Check that the name is free")
def check_name(job: Job) -> str:
    if job.data["name"] in vault.read():
        raise Refused(reasons.NAME_TAKEN)
    return "The organization has Secrets, and none of this name."


@step("Verify the enclave's bundle, and seal the value")
def seal_value(job: Job) -> str:
    if not job.data.get("sealed"):
        [target] = targets(job, 1)
        value = store.get(_stored(job.subject, "value"))
        keep_sealed(job, [secrets.sealed(job.data["name"], job.data["properties"], value, target)])
    duties.settle(duties.of(job.subject).filter(target=_stored(job.subject, "value")))
    return "The bundle is the enclave's, and for this organization. Only the enclave can open the value now."


@step("Import it")
def send_import(job: Job) -> str:
    try:
        send_sealed(job)
    except Refused as refusal:
        raise Refused(reasons.NAME_TAKEN) if refusal.reason is turnkey.DUPLICATE_NAME else refusal from None
    return "Turnkey completed it."


@step("Read it back")
def read_import(job: Job) -> str:
    secret = vault.read().get(job.data["name"])
    if secret is None or secret.properties != job.data["properties"]:
        raise Refused(identity_reasons.NOT_CONFIRMED, "No secret has this name and these properties.")
    return f"Turnkey lists `{secret.name}` as `{secret.pk}`."


def _import_ended(operation: Operation) -> None:
    changes.ended(operation)
    duties.call_in(duties.of(operation.subject))


IMPORT = Kind("import_secret", "Import", [check_name, seal_value, send_import, read_import], _import_ended, Queue.BULK)


def import_secret(*, name: str, value: SecretStr, consensus: str, scope: str = "") -> Operation:
    """`name` is `SCOPE/VARIABLE`. With `scope` given, the variable is enough."""
    session.connected()
    name, scope = _clean_name(name, scope)
    properties = {"consensus": granting.clean_column(consensus), "scope": scope}
    value = SecretStr(value.get_secret_value().replace("\r\n", "\n").strip())
    if not 0 < len(value.get_secret_value().encode()) <= MAX_VALUE_BYTES:
        raise Refused(general.INVALID_INPUT, f"A value is 1 to {MAX_VALUE_BYTES:,} bytes of text.")
    if Secret.objects.filter(name=name).exists():
        raise Refused(reasons.NAME_TAKEN)
    subject = Subject("secret", new_id(), name)
    _owe(_stored(subject, "value"), subject)
    store.put(_stored(subject, "value"), value)
    try:
        return changes.ask(
            IMPORT,
            subject,
            f"Import {name}",
            exclusive=f"secret:{name[-90:]}",
            page="secrets",
            name=name,
            properties=properties,
            attempt=str(subject.id),  # a second import may hold another value, so it never joins the first
        )
    except Refused:
        forget(subject)
        raise


def _clean_name(text: str, scope: str) -> tuple[str, str]:
    if intake.may_be_private(text):
        raise Refused(identity_reasons.PRIVATE_KEY)
    prefix, _, variable = (part.strip() for part in text.rpartition("/"))
    scope = granting.clean_scope(scope.strip() or prefix)
    if prefix and prefix.lower() != scope.lower():
        raise Refused(general.INVALID_INPUT, f"A secret of this scope is named `{scope}/VARIABLE`.")
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,99}", variable) or f"{scope}/" == PROBE_PREFIX:
        raise Refused(general.INVALID_INPUT, "The name is that of an environment variable, such as `API_TOKEN`.")
    return f"{scope}/{variable}", scope


@step("Delete the secret")
def send_deletion(job: Job) -> str:
    write(job, secrets.delete_secrets(str(job.subject.id)))
    return "Turnkey completed it. A value that was already exported is not recalled."


@step("Read it back")
def read_deletion(job: Job) -> str:
    if any(secret.pk == job.subject.id for secret in vault.read().values()):
        raise Refused(identity_reasons.NOT_CONFIRMED)
    return "Turnkey no longer lists it."


DELETE = Kind("delete_secret", "Deletion", [send_deletion, read_deletion], changes.ended, Queue.BULK)


def delete_secret(secret: Secret) -> Operation:
    return changes.ask(DELETE, secret.subject, f"Delete {secret.name}", exclusive=f"secret:{secret.pk}", page="secrets")
