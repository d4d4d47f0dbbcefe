"""Activities on API keys, authenticators and OAuth providers. Attestations and OIDC tokens are not verified."""

from functools import partial

from adminui.demo.standins.turnkey.handler import Handler
from adminui.demo.standins.turnkey.state import Directory, check_name, expires_at, new_id
from adminui.demo.standins.turnkey.wire import ApiError, Json, dated, invalid, p256_point, whole_number

MAX_KEYS = 10
PERMANENT = 2**64 - 1
API_KEY = {"apiKeyName": str, "publicKey": str, "curveType": ("API_KEY_CURVE_P256",), "expirationSeconds?": str}
_TRANSPORTS = tuple(f"AUTHENTICATOR_TRANSPORT_{name}" for name in ("BLE", "INTERNAL", "NFC", "USB", "HYBRID"))
AUTHENTICATOR = {
    "authenticatorName": str,
    "challenge": str,
    "attestation": {"credentialId": str, "clientDataJson": str, "attestationObject": str, "transports": [_TRANSPORTS]},
}
OAUTH_PROVIDER = {"providerName": str, "oidcToken?": str, "oidcClaims?": {"iss": str, "sub": str, "aud": str}}


class DuplicateKey(ApiError):
    pass


def create_api_keys(directory: Directory, parameters: Json, now: float) -> Json:
    user = directory.user(parameters["userId"])
    return {"apiKeyIds": [_add_api_key(directory, user, key, now) for key in parameters["apiKeys"]]}


def _add_api_key(directory: Directory, user: Json, wanted: Json, now: float) -> str:
    public_key = wanted["publicKey"]
    try:
        p256_point(public_key)
    except ValueError:
        raise invalid("invalid value for field `publicKey`") from None
    if directory.holder(public_key):
        raise DuplicateKey(400, f"user credential public keys must be unique: {public_key}")
    name = check_name(wanted["apiKeyName"], "api key name", (key["apiKeyName"] for key in user["apiKeys"]))
    credential = {"publicKey": public_key, "type": "CREDENTIAL_TYPE_API_KEY_P256"}
    key = dated(now, apiKeyId=new_id(), apiKeyName=name, credential=credential)
    expiring = [each for each in user["apiKeys"] if "expirationSeconds" in each]
    if "expirationSeconds" in wanted:
        if not whole_number(wanted["expirationSeconds"]):
            raise ApiError(400, "invalid api key expiration")
        key["expirationSeconds"] = wanted["expirationSeconds"]
        if len(expiring) >= MAX_KEYS:
            user["apiKeys"].remove(next((each for each in expiring if (expires_at(each) or 0) <= now), expiring[0]))
    elif len(user["apiKeys"]) - len(expiring) >= MAX_KEYS:
        raise ApiError(429, "user has exceeded maximum long-lived api keys")
    user["apiKeys"].append(key)
    return str(key["apiKeyId"])


def create_authenticators(directory: Directory, parameters: Json, now: float) -> Json:
    made = [
        dated(
            now,
            authenticatorId=new_id(),
            authenticatorName=wanted["authenticatorName"],
            credentialId=wanted["attestation"]["credentialId"],
            transports=wanted["attestation"]["transports"],
            attestationType="none",
            aaguid="",
            model="Unverified stand-in passkey",
            credential={"publicKey": "", "type": "CREDENTIAL_TYPE_WEBAUTHN_AUTHENTICATOR"},
        )
        for wanted in parameters["authenticators"]
    ]
    directory.user(parameters["userId"])["authenticators"] += made
    return {"authenticatorIds": [each["authenticatorId"] for each in made]}


def create_oauth_providers(directory: Directory, parameters: Json, now: float) -> Json:
    user = directory.user(parameters["userId"])
    ids = []
    for wanted in parameters["oauthProviders"]:
        claims = wanted.get("oidcClaims") or dict.fromkeys(("iss", "aud", "sub"), "unverified")
        identity = {"issuer": claims["iss"], "audience": claims["aud"], "subject": claims["sub"]}
        ids.append(new_id())
        user["oauthProviders"].append(dated(now, providerId=ids[-1], providerName=wanted["providerName"], **identity))
    return {"providerIds": ids}


def require_credential(user: Json) -> None:
    permanent = [key for key in user["apiKeys"] if "expirationSeconds" not in key]
    if not (permanent or user["authenticators"] or user["oauthProviders"]):
        raise ApiError(400, f"user missing valid credential: {user['userId']}")


def _delete(collection: str, id_field: str, directory: Directory, parameters: Json, now: float) -> Json:
    user = directory.user(parameters["userId"])
    ids = parameters[f"{id_field}s"]
    for each in ids:
        held = {credential[id_field]: credential for credential in user[collection]}
        user[collection].remove(directory.find(held, "credential", each))
    require_credential(user)
    return {f"{id_field}s": ids}


def _key_params(parameters: Json) -> Json:
    lifetimes = [whole_number(key.get("expirationSeconds", "")) or PERMANENT for key in parameters["apiKeys"]]
    return {"user_id": parameters["userId"], "api_keys": [{"expiration_seconds": each} for each in lifetimes]}


HANDLERS = [
    Handler("CREATE_API_KEYS_V2", "CREDENTIAL", {"userId": str, "apiKeys": [API_KEY]}, create_api_keys, _key_params),
    Handler(
        "DELETE_API_KEYS",
        "CREDENTIAL",
        {"userId": str, "apiKeyIds": [str]},
        partial(_delete, "apiKeys", "apiKeyId"),
        lambda parameters: {"user_id": parameters["userId"], "api_key_ids": parameters["apiKeyIds"]},
    ),
    Handler(
        "CREATE_AUTHENTICATORS_V2",
        "CREDENTIAL",
        {"userId": str, "authenticators": [AUTHENTICATOR]},
        create_authenticators,
    ),
    Handler(
        "DELETE_AUTHENTICATORS",
        "CREDENTIAL",
        {"userId": str, "authenticatorIds": [str]},
        partial(_delete, "authenticators", "authenticatorId"),
    ),
    Handler(
        "CREATE_OAUTH_PROVIDERS_V2",
        "CREDENTIAL",
        {"userId": str, "oauthProviders": [OAUTH_PROVIDER]},
        create_oauth_providers,
        result_version="V2",
    ),
    Handler(
        "DELETE_OAUTH_PROVIDERS",
        "CREDENTIAL",
        {"userId": str, "providerIds": [str]},
        partial(_delete, "oauthProviders", "providerId"),
    ),
]
