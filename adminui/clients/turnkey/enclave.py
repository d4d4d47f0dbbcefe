"""Encrypting to Turnkey's enclave (HPKE, RFC 9180), and verifying the bundles that it signs."""

import json
from urllib.parse import urlsplit

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from pydantic import SecretStr
from pyhpke import AEADId, CipherSuite, KDFId, KEMId

from adminui.reasons import Refused
from adminui.reasons import exports as reasons
from agenthost.wire.exports import point_of

PRODUCTION_SIGNER = (
    "04cf288fe433cc4e1aa0ce1632feac4ea26bf2f5a09dcfe5a42c398e06898710330f0572882f4dbdf0f5304b8fc8703acd69adca9a4bbf7f5d"
    "00d20a5e364b2569"
)
BUNDLE_VERSION = "v1.0.0"
INFO = b"turnkey_hpke"
HPKE = CipherSuite.new(KEMId.DHKEM_P256_HKDF_SHA256, KDFId.HKDF_SHA256, AEADId.AES256_GCM)


def is_production(base_url: str) -> bool:
    return f".{urlsplit(base_url.strip()).hostname}".rstrip(".").endswith(".turnkey.com")


def signer_for(base_url: str, chosen: str) -> str:
    """No setting unpins Turnkey's own service."""
    return chosen if chosen and not is_production(base_url) else PRODUCTION_SIGNER


def target_of(bundle: str, *, signer: str, organization_id: str) -> str:
    """The single-use key in an import bundle, once the bundle is known to be the enclave's and ours."""
    try:
        fields = json.loads(bundle)
        if fields["enclaveQuorumPublic"] != signer:
            raise Refused(reasons.SIGNER_UNKNOWN)
        if fields["version"] != BUNDLE_VERSION:
            raise Refused(reasons.BUNDLE_INVALID, "Its version is unknown.")
        data = bytes.fromhex(fields["data"])
        point_of(signer).verify(bytes.fromhex(fields["dataSignature"]), data, ec.ECDSA(SHA256()))
        signed = json.loads(data)
        if signed["organizationId"] != organization_id:
            raise Refused(reasons.BUNDLE_INVALID, "It was made for another organization.")
        point_of(signed["targetPublic"])
    except InvalidSignature:
        raise Refused(reasons.BUNDLE_INVALID, "Its signature does not match.") from None
    except (ValueError, KeyError, TypeError):
        raise Refused(reasons.BUNDLE_INVALID, "It is malformed.") from None
    return str(signed["targetPublic"])


def seal(value: SecretStr, target: str) -> dict[str, str]:
    """Only the holder of `target` can open it."""
    recipient = bytes.fromhex(target)
    encapsulated, sender = HPKE.create_sender_context(HPKE.kem.deserialize_public_key(recipient), INFO)
    ciphertext = sender.seal(value.get_secret_value().encode(), encapsulated + recipient)
    return {"encappedPublic": encapsulated.hex(), "ciphertext": ciphertext.hex()}
