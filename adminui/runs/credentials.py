"""What a run keeps in the secret store until it is released. The names follow from its id, so any replica has them.

Write them inside `job.write`. A store cannot check a lease, so a worker that woke late would replace what a pod holds.
"""

import base64
import hashlib
import json
import re
import secrets
from collections.abc import Iterable
from uuid import UUID

from pydantic import SecretStr

from adminui.audit.models import Subject
from adminui.operations import duties
from adminui.operations.models import Duty
from adminui.secretstore import store
from adminui.secretstore.scrub import Scrubber

_RUN_PREFIX = "run-"
_PREVIEW_PREFIX = "preview-runner-cred--"
_RUN_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def turn_token_name(run_id: object) -> str:
    return f"{_RUN_PREFIX}{run_id}-turn-token"


def preview_name(run_id: object) -> str:
    """The same key as an upstream launcher's."""
    return f"{_PREVIEW_PREFIX}{run_id}-{hashlib.sha256(str(run_id).encode()).hexdigest()[:12]}"


def _handed_name(run_id: object) -> str:
    return f"{_RUN_PREFIX}{run_id}-handed"


def _names(run_id: object) -> list[str]:
    return [turn_token_name(run_id), preview_name(run_id), _handed_name(run_id)]


def _remove(duty: Duty) -> None:
    for name in _names(duty.target):
        store.delete(name)


STORED = duties.DutyKind("run_credentials", "Stored credentials", _remove)


def owe(run: Subject) -> Duty:
    return duties.owe(STORED, str(run.id), run)


def mint(run_id: UUID) -> None:
    """The duty must be owed first. A token that is already there stays: a pod may hold it."""
    fresh = {
        turn_token_name(run_id): base64.b64encode(secrets.token_bytes(32)).decode(),
        preview_name(run_id): secrets.token_urlsafe(32),
    }
    for name, token in fresh.items():
        if store.find(name) is None:
            store.put(name, SecretStr(token))


def turn_token(run_id: UUID) -> SecretStr:
    return store.get(turn_token_name(run_id))


def preview_credential(run_id: UUID) -> SecretStr:
    return store.get(preview_name(run_id))


def note_handed(run_id: UUID, handed: Iterable[SecretStr]) -> None:
    """Before they are sent, so that whatever the pod says from then on can be scrubbed of them."""
    earlier = store.find(_handed_name(run_id))
    values = set(json.loads(earlier.get_secret_value()) if earlier else [])
    values |= {secret.get_secret_value() for secret in handed}
    store.put(_handed_name(run_id), SecretStr(json.dumps(sorted(values))))


def handed(run_id: UUID) -> list[SecretStr]:
    return [SecretStr(value) for value in json.loads(store.get(_handed_name(run_id)).get_secret_value())]


def scrubber(run_id: UUID) -> Scrubber:
    return Scrubber(handed(run_id))


def runs_with_any() -> set[UUID]:
    names = {*store.names(_RUN_PREFIX), *store.names(_PREVIEW_PREFIX)}
    return {UUID(found[0]) for name in names if (found := _RUN_ID.search(name)) and name in _names(found[0])}


def has_any(run_id: UUID) -> bool:
    return any(store.find(name) is not None for name in _names(run_id))
