"""Names and public keys as people type them. No refusal here quotes what may be a private key."""

import re

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.db.models import Q

from adminui.clients.turnkey.models import MAX_USERS
from adminui.identity.drift.mirror import Directory
from adminui.identity.models import Agent
from adminui.reasons import Refused
from adminui.reasons import identity as reasons
from adminui.secretstore.shapes import looks_secret

KEY_FILE = re.compile(r"private[\W_]?key", re.IGNORECASE)
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,59}")
_SPACING = re.compile(r"[\s:\u200b-\u200d\u2060\ufeff]")


def _squeezed(text: str) -> str:
    return _SPACING.sub("", text).lower()


def _is_public_shaped(digits: str) -> bool:
    if len(digits) == 66:
        return not digits.startswith("00")
    if len(digits) == 130:
        return digits.startswith("04")
    return digits.startswith(("02", "03")) and len(digits) != 64 and len(digits) < 70


def may_be_private(text: str) -> bool:
    """A key file, a token, or a long run of hex that no public key accounts for. Any 64 digits count as private."""
    if looks_secret(text) or (KEY_FILE.search(text) and not _NAME.fullmatch(text.strip())):
        return True
    runs = re.findall(r"[0-9a-f]{48,}", text.lower())
    if not runs or re.fullmatch(r"(0x)?[0-9a-f]+", _squeezed(text)):
        runs = re.findall(r"[0-9a-f]{48,}", _squeezed(text))
    return not all(map(_is_public_shaped, runs))


def clean_name(text: str) -> str:
    if may_be_private(text):
        raise Refused(reasons.PRIVATE_KEY)
    name = text.strip().strip("\u200b\ufeff")
    if not _NAME.fullmatch(name):
        raise Refused(reasons.NAME_INVALID)
    return name


def clean_key(text: str) -> str:
    """The compressed, lower-case form. A pasted line or record that holds one public key will do."""
    if may_be_private(text):
        raise Refused(reasons.PRIVATE_KEY)
    shape = r"(?<![0-9a-f])(?:0[23][0-9a-f]{64}|04[0-9a-f]{128})(?![0-9a-f])"
    found = set(re.findall(shape, text.lower()) or re.findall(shape, _squeezed(text)))
    if len(found) != 1:
        raise Refused(
            reasons.KEY_MALFORMED, "It holds several." if found else f"It has {len(text.strip())} characters."
        )
    try:
        point = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), bytes.fromhex(found.pop()))
    except ValueError:
        raise Refused(reasons.KEY_MISTYPED) from None
    return point.public_bytes(Encoding.X962, PublicFormat.CompressedPoint).hex()


def holders(public_key: str) -> Q:
    return Q(public_key=public_key) | Q(next_key=public_key) | Q(old_key=public_key)


NEVER_CREATED = Q(state__in=[Agent.State.REFUSED, Agent.State.REVOKED], user_id="", user_asked_for=False)
"""Attempts that left nothing at Turnkey. They give way to whoever wants their name or key."""


def require_unused_key(public_key: str, directory: Directory) -> None:
    if agent := Agent.objects.filter(holders(public_key)).exclude(NEVER_CREATED).first():
        raise Refused(reasons.KEY_USED, f"It belongs to the agent `{agent.name}`, which is {agent.state}.")
    require_free_at_turnkey("", public_key, directory)


def require_free(name: str, public_key: str, directory: Directory) -> None:
    require_unused_key(public_key, directory)
    require_unused_name(name)
    require_free_at_turnkey(name, public_key, directory)


def require_unused_name(name: str) -> None:
    if Agent.objects.filter(name__iexact=name).exclude(NEVER_CREATED | Q(state=Agent.State.REVOKED)).exists():
        raise Refused(reasons.NAME_TAKEN, f"`{name}` is another agent's.")


def require_free_at_turnkey(name: str, public_key: str, directory: Directory) -> None:
    if member := directory.holder(public_key):
        raise Refused(
            reasons.KEY_USED, f"It belongs to the Turnkey user `{member.name}`. If that is an agent, adopt it."
        )
    if any(member.name == name for member in directory.members.values()):
        raise Refused(reasons.NAME_TAKEN, f"A Turnkey user is named `{name}`. If that is an agent, adopt it.")


def room_for_users(directory: Directory) -> int:
    on_their_way = Agent.objects.filter(state=Agent.State.PROVISIONING, user_id="").count()
    return max(MAX_USERS - len(directory.members) - on_their_way, 0)
