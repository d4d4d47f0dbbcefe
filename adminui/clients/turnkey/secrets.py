"""Turnkey Secrets: listing, importing and deleting. Warmgate's own key never asks for an export."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import SecretStr

from adminui.clients.turnkey import enclave
from adminui.clients.turnkey.client import Turnkey
from adminui.clients.turnkey.models import Model
from adminui.clients.turnkey.writes import Write
from agenthost.wire.exports import SUITE


class Property(Model):
    key: str = ""
    value: str = ""


class Secret(Model):
    secret_id: str
    name: str = ""
    static_properties: list[Property] = []
    created_at_unix_ms: int


def listed(turnkey: Turnkey) -> list[Secret]:
    return list(turnkey.pages("secrets", list[Secret], lambda secret: secret.secret_id))


def init_import(count: int, purpose: str) -> Write:
    """Output: `enclaveTargetMessages`. Each is good for one secret, so no two imports may share this write."""
    return Write("ACTIVITY_TYPE_INIT_IMPORT_SECRETS", {"encryptionSuite": SUITE, "numSecrets": count}, purpose)


def sealed(name: str, properties: Mapping[str, str], value: SecretStr, target: str) -> dict[str, Any]:
    """One entry of `import_secrets`."""
    return {
        "name": name,
        "secretPayload": json.dumps(enclave.seal(value, target)),
        "targetPublicKey": target,
        "encryptionSuite": SUITE,
        "staticProperties": [{"key": key, "value": text} for key, text in properties.items()],
    }


def import_secrets(*entries: dict[str, Any]) -> Write:
    """Output: `secretIds`."""
    return Write("ACTIVITY_TYPE_IMPORT_SECRETS", {"secrets": list(entries)})


def delete_secrets(*secret_ids: str) -> Write:
    return Write("ACTIVITY_TYPE_DELETE_SECRETS", {"secretIds": sorted(secret_ids)})
