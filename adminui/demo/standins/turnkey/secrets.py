"""Secrets. A value rests as it arrived, sealed, and is opened only to be checked or sealed to a recipient."""

import json

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from pydantic import SecretStr
from pyhpke import KEMKey, PyHPKEError

from adminui.clients.turnkey import enclave
from adminui.demo.standins.turnkey.handler import Handler
from adminui.demo.standins.turnkey.state import Directory, check_name, new_id, new_scalar
from adminui.demo.standins.turnkey.wire import Json, invalid
from agenthost.wire.exports import SUITE, point_of, uncompressed

_KEYED = {"targetPublicKey": str, "encryptionSuite": (SUITE,)}
_IMPORTED = {"name?": str, "secretPayload": str, "staticProperties?": [{"key": str, "value": str}], **_KEYED}
MOST_AT_ONCE = 32


def _key(scalar: str) -> ec.EllipticCurvePrivateKey:
    return ec.derive_private_key(int(scalar, 16), ec.SECP256R1())


def signer(directory: Directory) -> str:
    return uncompressed(_key(directory.enclave_key))


def _bundle(directory: Directory, **fields: str) -> str:
    data = json.dumps({**fields, "organizationId": directory.organization_id}).encode()
    signature = _key(directory.enclave_key).sign(data, ec.ECDSA(SHA256()))
    signed = {"data": data.hex(), "dataSignature": signature.hex(), "enclaveQuorumPublic": signer(directory)}
    return json.dumps({"version": enclave.BUNDLE_VERSION, **signed})


def _check_count(count: int) -> None:
    if not 1 <= count <= MOST_AT_ONCE:
        raise invalid(f"from 1 to {MOST_AT_ONCE} secrets at once")


def _open(sealed: Json) -> SecretStr:
    key = _key(sealed["key"])
    try:
        payload = json.loads(sealed["payload"])
        encapsulated = bytes.fromhex(payload["encappedPublic"])
        recipient = enclave.HPKE.create_recipient_context(
            encapsulated, KEMKey.from_pyca_cryptography_key(key), enclave.INFO
        )
        associated = encapsulated + bytes.fromhex(uncompressed(key))
        return SecretStr(recipient.open(bytes.fromhex(payload["ciphertext"]), associated).decode())
    except (ValueError, KeyError, TypeError, PyHPKEError):
        raise invalid("`secretPayload` cannot be decrypted") from None


def _init_import(directory: Directory, parameters: Json, now: float) -> Json:
    _check_count(parameters["numSecrets"])
    targets = {uncompressed(_key(scalar)): scalar for scalar in (new_scalar() for _ in range(parameters["numSecrets"]))}
    directory.import_targets |= targets
    return {"enclaveTargetMessages": [_bundle(directory, targetPublic=target) for target in targets]}


def _import(directory: Directory, parameters: Json, now: float) -> Json:
    _check_count(len(parameters["secrets"]))
    return {"secretIds": [_import_one(directory, each, now) for each in parameters["secrets"]]}


def _import_one(directory: Directory, given: Json, now: float) -> str:
    if given["targetPublicKey"] not in directory.import_targets:
        raise invalid("`targetPublicKey` is unknown or was already used")
    sealed = {"key": directory.import_targets.pop(given["targetPublicKey"]), "payload": given["secretPayload"]}
    _open(sealed)
    secret_id, properties = new_id(), given.get("staticProperties", [])
    secret = {"secretId": secret_id, "staticProperties": properties, "createdAtUnixMs": str(int(now * 1000))}
    if "name" in given:
        taken = (each.get("name", "") for each in directory.secrets.values())
        secret["name"] = check_name(given["name"], "secret name", taken)
    directory.secrets[secret_id], directory.sealed[secret_id] = secret, sealed
    return secret_id


def _export(directory: Directory, parameters: Json, now: float) -> Json:
    _check_count(len(parameters["secrets"]))
    payloads = []
    for each in parameters["secrets"]:
        try:
            point_of(each["targetPublicKey"])
        except ValueError:
            raise invalid("invalid value for field `targetPublicKey`") from None
        value = _open(directory.find(directory.sealed, "secret", each["secretId"]))
        payloads.append(_bundle(directory, **enclave.seal(value, each["targetPublicKey"])))
    return {"secretPayloads": payloads}


def _delete(directory: Directory, parameters: Json, now: float) -> Json:
    _check_count(len(parameters["secretIds"]))
    for secret_id in parameters["secretIds"]:
        directory.find(directory.secrets, "secret", secret_id)
        del directory.secrets[secret_id], directory.sealed[secret_id]
    return parameters


def _exported(directory: Directory, parameters: Json) -> list[Json]:
    """A secret can be deleted while its export waits for votes."""
    lists = (directory.secrets.get(each["secretId"], {}).get("staticProperties", []) for each in parameters["secrets"])
    return [{"secret": {"static_properties": {pair["key"]: pair["value"] for pair in pairs}}} for pairs in lists]


HANDLERS = [
    Handler("INIT_IMPORT_SECRETS", "SECRET", {"encryptionSuite": (SUITE,), "numSecrets": int}, _init_import),
    Handler("IMPORT_SECRETS", "SECRET", {"secrets": [_IMPORTED]}, _import),
    Handler("EXPORT_SECRETS", "SECRET", {"secrets": [{"secretId": str, **_KEYED}]}, _export, parts=_exported),
    Handler("DELETE_SECRETS", "SECRET", {"secretIds": [str]}, _delete),
]
