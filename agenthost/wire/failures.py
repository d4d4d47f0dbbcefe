"""The fixed codes with which our host fails a turn. No failure carries a provider's or an exception's words."""

from enum import StrEnum


class Failure(StrEnum):
    KEY_REJECTED = "model_provider_key_rejected"
    UNREACHABLE = "model_provider_unreachable"
    NOT_FOUND = "model_provider_not_found"
    RATE_LIMITED = "model_provider_rate_limited"
    REQUEST_REJECTED = "model_provider_request_rejected"
    UNAVAILABLE = "model_provider_unavailable"
    STREAM_CUT = "model_provider_stream_cut"
    BAD_REPLY = "model_provider_bad_reply"
    PROVIDER_CHANGED = "model_provider_changed"
    VALIDATION_UNAVAILABLE = "model_provider_validation_unavailable"
    COPILOT_EXPIRED = "github_copilot_capability_snapshot_unavailable"
    COPILOT_UNAUTHORIZED = "github_copilot_auth_required"
    COPILOT_NOT_INSTALLED = "github_copilot_runtime_not_configured"
    COPILOT_MODEL = "github_copilot_model_unavailable"
    COPILOT_RATE_LIMITED = "github_copilot_rate_limited"
    COPILOT_UNAVAILABLE = "github_copilot_provider_unavailable"
    TIMEOUT = "agent_turn_timeout"
    STALLED = "agent_turn_stalled"
    TOO_LARGE = "agent_turn_too_large"
    CANCELLED = "agent_turn_cancelled"
    TOO_MANY_STEPS = "agent_turn_too_many_steps"
    WRITEBACK = "writeback_invalid"
    INTERNAL = "agent_turn_internal_error"

    @property
    def retryable(self) -> bool:
        """Whether the same turn might succeed later with nothing changed."""
        return self in _PASSING


_PASSING = {
    Failure.UNREACHABLE,
    Failure.RATE_LIMITED,
    Failure.UNAVAILABLE,
    Failure.STREAM_CUT,
    Failure.VALIDATION_UNAVAILABLE,
    Failure.COPILOT_RATE_LIMITED,
    Failure.COPILOT_UNAVAILABLE,
    Failure.TIMEOUT,
    Failure.STALLED,
    Failure.INTERNAL,
}


class TurnFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.value)
        self.failure = failure
