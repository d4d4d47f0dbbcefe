"""Ed25519 statements, signed by a key that is never in the database."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import IO, Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from django.conf import settings

from adminui import home
from adminui.audit.chain import canonical

KEY_FILE = "audit-signing.key"
LONGEST_LINE = 4 * 1024 * 1024
Statement = dict[str, Any]


def _private_key() -> Ed25519PrivateKey:
    secret = settings.AUDIT_SIGNING_KEY or home.key_file(settings.HOME / KEY_FILE)
    return Ed25519PrivateKey.from_private_bytes(hashlib.sha256(secret.encode()).digest())


def public_key() -> str:
    return _private_key().public_key().public_bytes_raw().hex()


def existing_public_key() -> str | None:
    """For a verifier, who must not make a key by asking for it."""
    return public_key() if settings.AUDIT_SIGNING_KEY or (settings.HOME / KEY_FILE).exists() else None


def sign(kind: str, **fields: object) -> str:
    """One line of JSON. The signature covers the type, so one kind of statement never passes for another."""
    statement = {"type": kind, "public_key": public_key(), **fields}
    return canonical(statement | {"signature": _private_key().sign(canonical(statement).encode()).hex()})


def is_signed(statement: Mapping[str, Any], kind: str) -> bool:
    """By the key that it names. Whether that key is to be trusted is the caller's question."""
    signed = {name: value for name, value in statement.items() if name != "signature"}
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(statement["public_key"]))
        key.verify(bytes.fromhex(statement["signature"]), canonical(signed).encode())
    except (InvalidSignature, KeyError, TypeError, ValueError, RecursionError):
        return False
    return statement.get("type") == kind


def lines(file: IO[str]) -> Iterator[str]:
    """Without their ends and without blank ones. An overlong line comes in pieces, which do not parse."""
    return filter(None, map(str.strip, iter(lambda: file.readline(LONGEST_LINE), "")))


def parse(line: str) -> Statement:
    """Empty unless the line is a JSON object."""
    try:
        parsed = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}
