"""AES-256-GCM under a key that is never in the database. The name is authenticated, so rows cannot be swapped."""

import hashlib
import os
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from adminui.secretstore import keys

_NONCE_BYTES = 12


def _cipher(key: str) -> AESGCM:
    return AESGCM(hashlib.sha256(key.encode()).digest())


def seal(name: str, plain: bytes) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + _cipher(keys.current()[0]).encrypt(nonce, plain, name.encode())


def unseal(name: str, sealed: bytes | memoryview, candidates: list[str]) -> bytes | None:
    """None if none of these keys opens it."""
    for key in candidates:
        with suppress(InvalidTag, ValueError):
            return _cipher(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], name.encode())
    return None
