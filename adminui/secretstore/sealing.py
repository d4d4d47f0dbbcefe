"""AES-256-GCM under a key that is never in the database. The name is authenticated, so rows cannot be swapped."""

import hashlib
import os
from functools import cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings

from adminui import home
from adminui.reasons import Refused, general

_NONCE_BYTES = 12


@cache
def _cipher() -> AESGCM:
    key = settings.ENCRYPTION_KEY or home.key_file(settings.HOME / "encryption.key")
    return AESGCM(hashlib.sha256(key.encode()).digest())


def seal(name: str, plain: bytes) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + _cipher().encrypt(nonce, plain, name.encode())


def unseal(name: str, sealed: bytes | memoryview) -> bytes:
    try:
        return _cipher().decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], name.encode())
    except (InvalidTag, ValueError):
        raise Refused(general.SECRET_UNREADABLE) from None
