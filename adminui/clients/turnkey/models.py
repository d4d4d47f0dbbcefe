"""The fields that Warmgate reads from Turnkey's replies. All others are dropped.

Statuses, effects and outcomes are plain strings, so that a value added at Turnkey reads as "none of ours".
A user's credential lists are required: an absent list must not read as "no extra credentials".
"""

from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel


class Status(StrEnum):
    CREATED = "ACTIVITY_STATUS_CREATED"
    PENDING = "ACTIVITY_STATUS_PENDING"
    CONSENSUS_NEEDED = "ACTIVITY_STATUS_CONSENSUS_NEEDED"
    AUTHENTICATORS_NEEDED = "ACTIVITY_STATUS_AUTHENTICATORS_NEEDED"
    COMPLETED = "ACTIVITY_STATUS_COMPLETED"
    FAILED = "ACTIVITY_STATUS_FAILED"
    REJECTED = "ACTIVITY_STATUS_REJECTED"


class Effect(StrEnum):
    ALLOW = "EFFECT_ALLOW"
    DENY = "EFFECT_DENY"


PENDING_STATUSES = (Status.CREATED, Status.PENDING, Status.CONSENSUS_NEEDED, Status.AUTHENTICATORS_NEEDED)
PERMISSION_DENIED = "You don't have sufficient permissions to take this action"
MAX_USERS = MAX_POLICIES = 100


def _unix_seconds(value: Any) -> Any:
    return value.get("seconds") if isinstance(value, dict) else value


Time = Annotated[datetime, BeforeValidator(_unix_seconds)]


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, frozen=True, hide_input_in_errors=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: Any) -> Any:
        return {name: value for name, value in data.items() if value is not None} if isinstance(data, dict) else data


class Dated(Model):
    created_at: Time
    updated_at: Time


class Whoami(Model):
    organization_id: str
    organization_name: str
    user_id: str
    username: str


class Quorum(Model):
    threshold: int
    user_ids: list[str]


class Tag(Dated):
    tag_id: str
    tag_name: str


class ApiKey(Dated):
    api_key_id: str
    api_key_name: str
    public_key: str = Field(validation_alias=AliasPath("credential", "publicKey"))
    expiration_seconds: int | None = None

    @property
    def expires_at(self) -> datetime | None:
        if self.expiration_seconds is None:
            return None
        try:
            return self.created_at + timedelta(seconds=self.expiration_seconds)
        except OverflowError:
            return datetime.max.replace(tzinfo=UTC)


class Authenticator(Dated):
    authenticator_id: str
    authenticator_name: str


class OauthProvider(Dated):
    provider_id: str
    provider_name: str
    issuer: str = ""


class User(Dated):
    user_id: str
    user_name: str
    user_email: str = ""
    user_tags: list[str]
    api_keys: list[ApiKey]
    authenticators: list[Authenticator]
    oauth_providers: list[OauthProvider]


class Policy(Dated):
    """An empty expression counts as true."""

    policy_id: str
    policy_name: str
    effect: str
    notes: str = ""
    consensus: str = ""
    condition: str = ""
    time: str = ""


class Vote(Model):
    """Leaves out the signed text and the signature: together they are a stamp."""

    id: str
    user_id: str
    user_name: str = Field("", validation_alias=AliasPath("user", "userName"))
    selection: str
    public_key: str = ""
    created_at: Time

    @property
    def approved(self) -> bool:
        return self.selection == "VOTE_SELECTION_APPROVED"


class PolicyOutcome(Model):
    policy_id: str = ""
    outcome: str = ""


class Evaluation(Model):
    """What each policy said after one vote."""

    vote_id: str
    outcomes: list[PolicyOutcome] = Field([], alias="policyEvaluations")
    created_at: Time


class ErrorDetail(Model):
    type: str = Field("", alias="@type")
    turnkey_error_code: str = ""
    message: str = ""
    outcomes: list[PolicyOutcome] = Field([], alias="policyEvaluations")

    @property
    def denied_by(self) -> list[str]:
        """The ids of the policies that denied explicitly. Empty when nothing allowed the activity."""
        return [each.policy_id for each in self.outcomes if each.outcome == "OUTCOME_DENY_EXPLICIT"]


class Failure(Model):
    """The body of an error reply, and the `failure` of a failed activity."""

    code: int = 0
    message: str = ""
    details: list[ErrorDetail] = []

    @property
    def error_code(self) -> str:
        return next((detail.turnkey_error_code for detail in self.details if detail.turnkey_error_code), "")

    @property
    def permission_denied(self) -> bool:
        """Whether the message is that of a policy denial. Other 403s, such as an unknown key, have other messages."""
        return self.message.startswith(PERMISSION_DENIED)

    @property
    def denial(self) -> ErrorDetail | None:
        return next((each for each in self.details if each.type.endswith(".PolicyEnginePermissionError")), None)


class Activity(Dated):
    id: str
    organization_id: str
    type: str
    status: str
    fingerprint: str
    intent: dict[str, Any] = Field({}, repr=False)
    result: dict[str, Any] = Field({}, repr=False)
    votes: list[Vote] = []
    can_approve: bool = False
    failure: Failure | None = None

    @property
    def completed(self) -> bool:
        return self.status == Status.COMPLETED

    @property
    def pending(self) -> bool:
        return self.status in PENDING_STATUSES

    @property
    def parameters(self) -> dict[str, Any]:
        """What was submitted, whatever the intent's name and version."""
        return _only(self.intent)

    @property
    def output(self) -> dict[str, Any]:
        """The result's fields, such as `userIds`. Empty until the activity completes."""
        return _only(self.result)


def _only(wrapper: dict[str, Any]) -> dict[str, Any]:
    return next((value for value in wrapper.values() if isinstance(value, dict)), {})
