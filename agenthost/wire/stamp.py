"""Turnkey's request stamp: a P-256 signature over the exact bytes of a body.

A query's body holds no time, so its stamp can be replayed for ever: stamps travel as `SecretStr`.
"""

import base64
import hashlib
import json
import re
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from pydantic import SecretStr

SCHEME = "SIGNATURE_SCHEME_TK_API_P256"
MAX_STAMP_LENGTH = 1024
_ECDSA = ec.ECDSA(hashes.SHA256())


class InvalidKey(ValueError):
    """The message never quotes the key."""


class InvalidStamp(ValueError):
    """The message never quotes the stamp."""


class Key:
    """A P-256 key pair. `public_key` is the compressed point, as 66 lowercase hex characters."""

    def __init__(self, private: ec.EllipticCurvePrivateKey) -> None:
        self._private = private
        self.public_key = private.public_key().public_bytes(Encoding.X962, PublicFormat.CompressedPoint).hex()

    @classmethod
    def generate(cls) -> Self:
        return cls(ec.generate_private_key(ec.SECP256R1()))

    @classmethod
    def load(cls, private_key: SecretStr) -> Self:
        if not re.fullmatch(r"\s*[0-9a-fA-F]{64}\s*", private_key.get_secret_value()):
            raise InvalidKey("A private key is 64 hex characters.")
        try:
            return cls(ec.derive_private_key(int(private_key.get_secret_value(), 16), ec.SECP256R1()))
        except ValueError:
            raise InvalidKey("The private key is outside the range of P-256.") from None

    @property
    def private_key(self) -> SecretStr:
        return SecretStr(f"{self._private.private_numbers().private_value:064x}")

    def stamp(self, body: bytes) -> SecretStr:
        """The `X-Stamp` header for these bytes."""
        fields = {"publicKey": self.public_key, "scheme": SCHEME, "signature": self._private.sign(body, _ECDSA).hex()}
        return SecretStr(base64.urlsafe_b64encode(encode(fields)).decode().rstrip("="))

    def __repr__(self) -> str:
        return f"Key({self.public_key})"


def encode(body: object) -> bytes:
    """The one way a body becomes bytes, so that two machines that build the same body sign the same thing."""
    return json.dumps(body, separators=(",", ":")).encode()


def is_public_key(text: str) -> bool:
    """Whether this is a point on P-256, in the one form that Turnkey takes."""
    try:
        _point(text)
    except ValueError:
        return False
    return True


def verify(body: bytes, stamp: SecretStr) -> str:
    """The public key that stamped these bytes. Anyone can make a valid stamp: the caller must check whose it is."""
    if len(stamp) > MAX_STAMP_LENGTH:
        raise InvalidStamp("The stamp is too long.")
    try:
        fields = json.loads(base64.b64decode(_padded(stamp.get_secret_value()), b"-_", validate=True))
        if fields["scheme"] != SCHEME:
            raise ValueError
        _point(fields["publicKey"]).verify(bytes.fromhex(fields["signature"]), body, _ECDSA)
    except InvalidSignature:
        raise InvalidStamp("The stamp's signature is not over this body.") from None
    except (ValueError, KeyError, TypeError):
        raise InvalidStamp("This is not a P-256 stamp.") from None
    return str(fields["publicKey"])


def fingerprint(body: bytes) -> str:
    """How Turnkey names the activity that these bytes make."""
    return f"sha256:{hashlib.sha256(body).hexdigest()}"


def _padded(text: str) -> str:
    return text + "=" * (-len(text) % 4)


def _point(public_key: str) -> ec.EllipticCurvePublicKey:
    if not re.fullmatch(r"0[23][0-9a-f]{64}", public_key):
        raise InvalidKey("A public key is 66 lowercase hex characters, starting 02 or 03.")
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), bytes.fromhex(public_key))
