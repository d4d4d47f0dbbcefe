"""What the stand-in's organization holds. Objects are kept in the shape in which they are served."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from uuid import uuid4

from cryptography.hazmat.primitives.asymmetric import ec

from adminui.demo.standins.turnkey.wire import ApiError, Json
from agenthost.disk import write_whole

LIMIT = 100


def new_id() -> str:
    return str(uuid4())


def new_scalar() -> str:
    return f"{ec.generate_private_key(ec.SECP256R1()).private_numbers().private_value:064x}"


@dataclass
class Directory:
    """All that an activity can change. A handler works on a copy, so a refused activity changes nothing."""

    organization_id: str
    quorum: Json = field(default_factory=dict)
    users: dict[str, Json] = field(default_factory=dict)
    tags: dict[str, Json] = field(default_factory=dict)
    policies: dict[str, Json] = field(default_factory=dict)
    secrets: dict[str, Json] = field(default_factory=dict)
    sealed: dict[str, Json] = field(default_factory=dict)
    """By secret id: its ciphertext, and the key that opens it."""
    import_targets: dict[str, str] = field(default_factory=dict)
    enclave_key: str = field(default_factory=new_scalar)

    def copy(self) -> Self:
        return type(self)(**json.loads(json.dumps(vars(self))))

    def user(self, user_id: str) -> Json:
        return self.find(self.users, "user", user_id)

    def tag(self, tag_id: str) -> Json:
        return self.find(self.tags, "user tag", tag_id)

    def policy(self, policy_id: str) -> Json:
        return self.find(self.policies, "policy", policy_id)

    def api_keys(self) -> Iterator[tuple[Json, Json]]:
        return ((user, key) for user in self.users.values() for key in user["apiKeys"])

    def holder(self, public_key: str) -> tuple[Json, Json] | None:
        """The user who has this key, and the key."""
        return next((pair for pair in self.api_keys() if pair[1]["credential"]["publicKey"] == public_key), None)

    def find(self, objects: dict[str, Json], kind: str, object_id: str) -> Json:
        if object_id not in objects:
            raise ApiError(404, f"unable to find {kind} {object_id} in organization {self.organization_id}")
        return objects[object_id]


@dataclass
class Organization:
    directory: Directory
    activities: dict[str, Json] = field(default_factory=dict)
    """By id, oldest first."""
    answered: dict[str, str] = field(default_factory=dict)
    """The activity that answers each fingerprint seen. For a vote, that is the activity voted on."""
    evaluations: dict[str, list[Json]] = field(default_factory=dict)

    def activity(self, activity_id: str) -> Json:
        return self.directory.find(self.activities, "activity", activity_id)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            saved = json.loads(path.read_bytes())
            return cls(**{**saved, "directory": Directory(**saved["directory"])})
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{path} is not a state file of the Turnkey stand-in.") from None

    def save(self, path: Path) -> None:
        write_whole(path, json.dumps(self, default=vars))


def check_room(objects: dict[str, Json], plural: str) -> None:
    if len(objects) >= LIMIT:
        raise ApiError(400, f"organization has exceeded maximum number of {plural}: {LIMIT}")


def check_name(name: str, kind: str, taken: Iterable[str]) -> str:
    if not name.strip() or len(name) > 256 or not name.isprintable():
        raise ApiError(400, f"invalid {kind}", "REQUEST_INVALID")
    if name in taken:
        raise ApiError(400, f"{kind} must be unique: {name}")
    return name


def expires_at(key: Json) -> int | None:
    lifetime = key.get("expirationSeconds")
    return None if lifetime is None else int(key["createdAt"]["seconds"]) + int(lifetime)
