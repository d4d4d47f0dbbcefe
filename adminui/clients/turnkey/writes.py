"""Changes to an organization, described but not sent. `Turnkey.body` turns one into bytes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Write:
    type: str
    parameters: dict[str, Any]
    purpose: str = ""
    """Never sent. It tells apart writes that read the same but must not share an activity."""


@dataclass(frozen=True)
class NewKey:
    name: str
    public_key: str
    expiration_seconds: int | None = None

    def wire(self) -> dict[str, Any]:
        expiry = None if self.expiration_seconds is None else str(self.expiration_seconds)
        return _given(
            apiKeyName=self.name, publicKey=self.public_key, curveType="API_KEY_CURVE_P256", expirationSeconds=expiry
        )


@dataclass(frozen=True)
class NewUser:
    name: str
    keys: Sequence[NewKey]
    tag_ids: Sequence[str] = ()
    email: str | None = None

    def wire(self) -> dict[str, Any]:
        return _given(
            userName=self.name,
            userEmail=self.email,
            apiKeys=[key.wire() for key in self.keys],
            authenticators=[],
            oauthProviders=[],
            userTags=list(self.tag_ids),
        )


@dataclass(frozen=True)
class NewPolicy:
    name: str
    effect: str
    consensus: str = ""
    condition: str = ""
    notes: str = ""
    time: str = ""

    def wire(self) -> dict[str, Any]:
        return _given(
            policyName=self.name,
            effect=self.effect,
            condition=self.condition or None,
            consensus=self.consensus or None,
            notes=self.notes,
            time=self.time or None,
        )


def path_of(activity_type: str) -> str:
    """ACTIVITY_TYPE_CREATE_USERS_V4 goes to submit/create_users."""
    return "submit/" + re.sub(r"^ACTIVITY_TYPE_|_V\d+$", "", activity_type).lower()


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _write(kind: str, **parameters: Any) -> Write:
    return Write(f"ACTIVITY_TYPE_{kind}", _given(**parameters))


def create_user_tag(name: str, user_ids: Sequence[str] = ()) -> Write:
    """Output: `userTagId`."""
    return _write("CREATE_USER_TAG", userTagName=name, userIds=list(user_ids))


def update_user_tag(
    tag_id: str, *, name: str | None = None, add: Sequence[str] = (), remove: Sequence[str] = ()
) -> Write:
    return _write(
        "UPDATE_USER_TAG", userTagId=tag_id, newUserTagName=name, addUserIds=list(add), removeUserIds=list(remove)
    )


def delete_user_tags(*tag_ids: str) -> Write:
    return _write("DELETE_USER_TAGS", userTagIds=list(tag_ids))


def create_users(*users: NewUser) -> Write:
    """Output: `userIds`, in no promised order. Match a batch to its users by public key."""
    return _write("CREATE_USERS_V4", users=[user.wire() for user in users])


def delete_users(*user_ids: str) -> Write:
    return _write("DELETE_USERS", userIds=list(user_ids))


def create_api_keys(user_id: str, *keys: NewKey) -> Write:
    """Output: `apiKeyIds`."""
    return _write("CREATE_API_KEYS_V2", userId=user_id, apiKeys=[key.wire() for key in keys])


def delete_api_keys(user_id: str, *api_key_ids: str) -> Write:
    return _write("DELETE_API_KEYS", userId=user_id, apiKeyIds=list(api_key_ids))


def delete_authenticators(user_id: str, *authenticator_ids: str) -> Write:
    return _write("DELETE_AUTHENTICATORS", userId=user_id, authenticatorIds=list(authenticator_ids))


def delete_oauth_providers(user_id: str, *provider_ids: str) -> Write:
    return _write("DELETE_OAUTH_PROVIDERS", userId=user_id, providerIds=list(provider_ids))


def create_policy(policy: NewPolicy) -> Write:
    """Output: `policyId`."""
    return _write("CREATE_POLICY_V3", **policy.wire())


def create_policies(*policies: NewPolicy) -> Write:
    """Output: `policyIds`."""
    return _write("CREATE_POLICIES", policies=[policy.wire() for policy in policies])


def update_policy(
    policy_id: str,
    *,
    name: str | None = None,
    effect: str | None = None,
    consensus: str | None = None,
    condition: str | None = None,
    notes: str | None = None,
    time: str | None = None,
) -> Write:
    """A field left as None keeps its value."""
    return _write(
        "UPDATE_POLICY_V2",
        policyId=policy_id,
        policyName=name,
        policyEffect=effect,
        policyCondition=condition,
        policyConsensus=consensus,
        policyNotes=notes,
        time=time,
    )


def delete_policy(policy_id: str) -> Write:
    return _write("DELETE_POLICY", policyId=policy_id)


def delete_policies(*policy_ids: str) -> Write:
    return _write("DELETE_POLICIES", policyIds=list(policy_ids))


def update_root_quorum(threshold: int, user_ids: Sequence[str]) -> Write:
    return _write("UPDATE_ROOT_QUORUM", threshold=threshold, userIds=list(user_ids))


def approve_activity(fingerprint: str) -> Write:
    return _write("APPROVE_ACTIVITY", fingerprint=fingerprint)


def reject_activity(fingerprint: str) -> Write:
    return _write("REJECT_ACTIVITY", fingerprint=fingerprint)
