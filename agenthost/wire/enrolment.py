"""What an agent's host and the console say to each other, and the three requests of a witnessed acceptance."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from agenthost.wire.exports import ExportAnswer, ExportChallenge
from agenthost.wire.messages import Message, PublicKey, Stamp
from agenthost.wire.stamp import encode

PATH = "/agent-host/v1/call"
ORIGIN_HEADER, NONCE_HEADER, STAMP_HEADER = "X-Warmgate-Origin", "X-Warmgate-Nonce", "X-Warmgate-Stamp"
PREFIX = b"warmgate-agent call v1\n"
"""Turnkey takes only JSON, so nothing that starts with this is a request to it."""

Ask = Literal["enroll", "prove", "rotate"]


class Challenge(Message):
    """Ids only: the host never signs bytes that the console chose."""

    id: UUID
    organization_id: UUID
    user_id: UUID
    public_key: PublicKey


class Answer(Message):
    challenge_id: UUID
    probe_key: PublicKey
    timestamp_ms: int
    stamps: tuple[Stamp, Stamp, Stamp]


class Call(Message):
    host: Annotated[str, Field(max_length=255)]
    profile: Annotated[str, Field(max_length=100)]
    ask: Ask | None = None
    answer: Answer | None = None
    offer: PublicKey | None = None
    export_answer: ExportAnswer | None = None


class Why(Message):
    code: str
    message: str
    action: str

    def __str__(self) -> str:
        return f"{self.message} {self.action} ({self.code})"


class Standing(Message):
    """How the agent stands, and what the console needs from its host."""

    name: str
    state: str
    page: str
    organization_id: UUID
    api_base_url: str
    public_key: PublicKey
    busy: bool
    reason: Why | None
    """Why the agent is not accepted."""
    progress: Why | None
    """Why its latest operation waits, or ended short."""
    challenge: Challenge | None
    key_wanted_by: UUID | None
    hand_off: dict[str, str]
    export_challenge: ExportChallenge | None = None


class Reply(Message):
    nonce: str
    agent: Standing | None = None
    """None while the console does not know the key."""
    refusal: Why | None = None


def signed_text(origin: str, nonce: str, body: bytes) -> bytes:
    return PREFIX + f"{origin}\n{nonce}\n".encode() + body


def bodies(challenge: Challenge, probe_key: str, timestamp_ms: int) -> tuple[bytes, bytes, bytes]:
    """`whoami`; the agent's attempt to register a key for itself; and its key list."""
    organization, user = {"organizationId": str(challenge.organization_id)}, {"userId": str(challenge.user_id)}
    key = {"apiKeyName": f"probe-{challenge.id}", "publicKey": probe_key, "curveType": "API_KEY_CURVE_P256"}
    activity = {"type": "ACTIVITY_TYPE_CREATE_API_KEYS_V2", "timestampMs": str(timestamp_ms), **organization}
    probe = activity | {"parameters": {**user, "apiKeys": [key]}}
    return encode(organization), encode(probe), encode(organization | user)
