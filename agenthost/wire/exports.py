"""The probe exports of an export proof: what the console asks of a host, and the bodies that both sides build."""

import re
from collections.abc import Sequence
from typing import Annotated
from uuid import UUID

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from pydantic import Field

from agenthost.wire.messages import Message, PublicKey, Stamp
from agenthost.wire.stamp import encode

TYPE = "ACTIVITY_TYPE_EXPORT_SECRETS"
SUITE = "TRANSPORT_ENCRYPTION_SUITE_ENCLAVE_ENCRYPT_V1"
MOST_EXPORTS = MOST_SECRETS = 16
_UNCOMPRESSED = r"^04[0-9a-f]{128}$"


class ExportChallenge(Message):
    """Secret ids only. It has no place for a recipient, so the console cannot choose who could read an export."""

    id: UUID
    organization_id: UUID
    exports: Annotated[
        list[Annotated[list[UUID], Field(min_length=1, max_length=MOST_SECRETS)]], Field(max_length=MOST_EXPORTS)
    ]
    public_key: PublicKey


class ExportAnswer(Message):
    challenge_id: UUID
    timestamp_ms: int
    recipients: list[list[Annotated[str, Field(pattern=_UNCOMPRESSED)]]]
    """For each export, a key for each of its secrets."""
    stamps: list[Stamp]


def uncompressed(key: ec.EllipticCurvePrivateKey) -> str:
    return key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint).hex()


def point_of(public_key: str) -> ec.EllipticCurvePublicKey:
    if not re.fullmatch(_UNCOMPRESSED, public_key):
        raise ValueError("An encryption key is 130 lowercase hex characters, starting 04.")
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), bytes.fromhex(public_key))


def bodies(challenge: ExportChallenge, recipients: Sequence[Sequence[str]], timestamp_ms: int) -> list[bytes]:
    """Raises ValueError unless there is one recipient for each secret."""
    activity = {"type": TYPE, "timestampMs": str(timestamp_ms), "organizationId": str(challenge.organization_id)}
    return [
        encode(activity | {"parameters": {"secrets": _secrets(secret_ids, keys)}})
        for secret_ids, keys in zip(challenge.exports, recipients, strict=True)
    ]


def _secrets(secret_ids: Sequence[UUID], keys: Sequence[str]) -> list[dict[str, str]]:
    return [
        {"secretId": str(secret_id), "targetPublicKey": key, "encryptionSuite": SUITE}
        for secret_id, key in zip(secret_ids, keys, strict=True)
    ]
