"""Turnkey Secrets: listing, importing and deleting. Warmgate's own key never asks for an export."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import SecretStr

from adminui.clients.turnkey import enclave
from adminui.clients.turnkey.client import PAGE_SIZE, Turnkey
from adminui.clients.turnkey.errors import TurnkeyRefused
from adminui.clients.turnkey.models import Model
from adminui.clients.turnkey.writes import Write
from adminui.reasons import turnkey as reasons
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
    found: list[Secret] = []
    paging = {"limit": str(PAGE_SIZE)}
    while True:
        page = turnkey.query("list_secrets", paginationOptions=paging).read(list[Secret], "secrets")
        found += page
        if len(page) < PAGE_SIZE:
            return found
        if page[-1].secret_id == paging.get("after"):
            raise TurnkeyRefused(reasons.MALFORMED_REPLY, "The list of secrets repeats a page.")
        paging["after"] = page[-1].secret_id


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
