"""The stand-in's side of the wire: error bodies, request shapes and stamp verification."""

import base64
import json
import re
from dataclasses import dataclass
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256

Json = dict[str, Any]
_GRPC_CODES = {400: 3, 401: 16, 403: 7, 404: 5, 429: 8, 503: 14}


class ApiError(Exception):
    def __init__(self, status: int, message: str, code: str = "", detail: Json | None = None) -> None:
        super().__init__(message)
        if code:
            detail = {"@type": "type.googleapis.com/errors.v1.TurnkeyErrorDetail", "turnkeyErrorCode": code}
        self.status = status
        self.body = {"code": _GRPC_CODES[status], "message": message, "details": [detail] if detail else []}


def invalid(problem: str) -> ApiError:
    return ApiError(400, f"invalid request body: {problem}", "REQUEST_INVALID")


def timestamp(now: float) -> Json:
    return {"seconds": str(int(now)), "nanos": "0"}


def dated(now: float, **fields: Any) -> Json:
    return {**fields, "createdAt": timestamp(now), "updatedAt": timestamp(now)}


def conform(value: Any, shape: Any, name: str = "body") -> Any:
    """The part of `value` that `shape` names.

    A shape is a type, a tuple of allowed values, `[shape]`, or a dict of shapes in which an optional name ends in `?`.
    """
    if isinstance(shape, dict) and isinstance(value, dict):
        kept = {}
        for label, inner in shape.items():
            field = label.removesuffix("?")
            if value.get(field) is not None:
                kept[field] = conform(value[field], inner, field)
            elif field == label:
                raise invalid(f"missing field `{field}`")
        return kept
    if isinstance(shape, list) and isinstance(value, list):
        return [conform(item, shape[0], name) for item in value]
    if (isinstance(shape, tuple) and value in shape) or type(value) is shape:
        return value
    raise invalid(f"invalid value for field `{name}`")


def whole_number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,19}", text) else None


def p256_point(public_key: str) -> ec.EllipticCurvePublicKey:
    if not re.fullmatch(r"[0-9a-f]{66}", public_key):
        raise ValueError("a public key is 66 lowercase hex characters")
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), bytes.fromhex(public_key))


@dataclass(frozen=True)
class Stamp:
    public_key: str
    signature: str
    scheme: str


def check_stamp(header: str | None, body: bytes) -> Stamp:
    if not header:
        raise ApiError(401, "no valid authentication signature found for request", "SIGNATURE_MISSING")
    try:
        document = json.loads(base64.urlsafe_b64decode(header + "=="))
        fields = conform(document, {"publicKey": str, "signature": str, "scheme": ("SIGNATURE_SCHEME_TK_API_P256",)})
    except (ValueError, RecursionError, ApiError):
        raise ApiError(401, "could not extract api key stamp", "SIGNATURE_MISSING") from None
    try:
        p256_point(fields["publicKey"]).verify(bytes.fromhex(fields["signature"]), body, ec.ECDSA(SHA256()))
    except (ValueError, InvalidSignature):
        raise ApiError(401, "could not verify api key signature", "SIGNATURE_INVALID") from None
    return Stamp(fields["publicKey"], fields["signature"], fields["scheme"])
