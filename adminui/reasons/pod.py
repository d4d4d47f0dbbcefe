"""What can go wrong between the launcher and a pod, and between a pod and its model."""

from adminui.reasons import Reason, Refused, workspace
from agenthost.wire.failures import Failure

_RETRY = "Retry the run: it gets a fresh pod."
_RETRY_THEN_LOG = "Retry the run. If it happens again, read the pod's log."
_CHECK_VERSION = "Check that the pool runs an AgentHost image that this version of Warmgate supports."

# Reaching a pod

LOCAL_POD_NOT_STARTED = Reason(
    "local_pod_not_started",
    "A local pod could not be started.",
    "Read parent.log in the pods' folder, and check that this machine has free memory and disk space.",
    role="admin",
)
POD_UNREACHABLE = Reason("pod_unreachable", "Warmgate could not connect to the pod, so nothing was sent.", _RETRY)
POD_TLS_FAILED = Reason(
    "pod_tls_failed",
    "The pod and the console could not agree on their certificates.",
    "Check that both certificates are present, current and from the same CA, and that the pod serves mTLS.",
    role="admin",
)
POD_NO_REPLY = Reason("pod_no_reply", "The pod took the connection but did not answer.", _RETRY_THEN_LOG)
POD_BAD_REPLY = Reason("pod_bad_reply", "The pod's reply is not an AgentHost's.", _CHECK_VERSION, role="admin")
POD_NOT_READY = Reason("pod_not_ready", "The pod holds no configuration, so it has probably restarted.", _RETRY)
POD_TOKEN_REJECTED = Reason("pod_token_rejected", "The pod does not accept this run's token.", _RETRY)
POD_RUN_MISMATCH = Reason("pod_run_mismatch", "The pod belongs to another run.", _RETRY)

# Configuring it

CONFIGURE_REJECTED = Reason(
    "configure_rejected", "The pod rejected the run's configuration.", _CHECK_VERSION, role="admin"
)
CONFIGURE_FORBIDDEN = Reason("configure_forbidden", "The pod does not let this console configure it.", _RETRY)
POD_TAKEN = Reason(
    "pod_taken",
    "The pod had already been configured.",
    "Retry the run. If it happens again, find out what else can reach the pool's pods.",
)
POD_SETUP_FAILED = Reason("pod_setup_failed", "The pod took the configuration but could not set up.", _RETRY_THEN_LOG)
CONFIGURE_REPLY_LOST = Reason(
    "configure_reply_lost", "The configuration was sent, but the pod's reply never arrived.", _RETRY
)
POD_STORAGE_FULL = Reason(
    "pod_storage_full", "The pod has too little disk space.", "Give the pool's pods more scratch space.", role="admin"
)
WORKSPACE_REJECTED = Reason(
    "workspace_rejected",
    "The pod does not accept this workspace for this purpose.",
    "Launch again with another workspace mode or purpose.",
)
WORKSPACE_PATH_INVALID = Reason(
    "workspace_path_invalid",
    "The working directory does not exist in the pod.",
    "Give the absolute path of a directory that the pod can see, or leave it empty for a private one.",
)
WORKSPACE_SETUP_FAILED = Reason(
    "workspace_setup_failed",
    "The pod could not prepare the run's workspace.",
    "Check the repository and its branch, then retry the run.",
)
MCP_TOKEN_REJECTED = Reason(
    "mcp_token_rejected", "The pod did not take the renewed broker token.", "Start a new assistant run."
)

# A turn's stream

TURN_REJECTED = Reason("turn_rejected", "The pod rejected the turn's request.", _CHECK_VERSION, role="admin")
TURN_PROMPT_TOO_LARGE = Reason("turn_prompt_too_large", "The prompt is too large for the pod.", "Send a shorter one.")
POD_BUSY = Reason("pod_busy", "The pod is still working on another turn.", "Wait for that turn to end, or cancel it.")
TURN_ALREADY_RECEIVED = Reason(
    "turn_already_received", "The pod had already received this turn, and did not run it again.", _RETRY
)
TURN_CONNECTION_LOST = Reason(
    "turn_connection_lost",
    "The connection to the pod broke during the turn. The turn may have run, so it was not sent again.",
    _RETRY,
)
TURN_TRUNCATED = Reason("turn_truncated", "The pod's stream ended before the turn did.", _RETRY_THEN_LOG)
TURN_ERROR_FRAME = Reason("turn_error_frame", "The pod ended the turn with an error, and no cause.", _RETRY_THEN_LOG)
TURN_UNREADABLE = Reason("turn_unreadable", "The pod sent a frame that cannot be read.", _CHECK_VERSION, role="admin")
TURN_NOT_REPLAYABLE = Reason("turn_not_replayable", "The turn's stream was lost, and the pod cannot replay it.", _RETRY)
TURN_TOO_LARGE = Reason("turn_too_large", "The turn's output passed the size limit.", "Ask for a shorter answer.")
TURN_TIMED_OUT = Reason("turn_timed_out", "The turn ran past its time limit.", "Split the task into smaller turns.")
TURN_TOO_MANY_STEPS = Reason(
    "turn_too_many_steps", "The turn reached its limit of 200 model requests.", "Split the task into smaller turns."
)
TURN_STALLED = Reason(
    "turn_stalled", "The turn was silent for too long.", "Check the provider's status, then retry the run."
)
TURN_CANCELLED = Reason("turn_cancelled", "The turn was cancelled.", "Retry the run if you still want an answer.")
TURN_FAILED = Reason("turn_failed", "The turn failed inside the pod.", _RETRY_THEN_LOG)
COMMAND_TIMED_OUT = Reason(
    "command_timed_out", "A command ran past its time limit.", "Ask for a shorter command, or run it in parts."
)
WRITEBACK_FAILED = Reason("writeback_failed", "The pod could not commit the run's changes.", _RETRY_THEN_LOG)

# The model provider

MODEL_KEY_REJECTED = Reason(
    "model_key_rejected",
    "The model provider rejected the API key.",
    "Enter a current key for this provider, one that may use this model.",
    role="admin",
)
MODEL_UNREACHABLE = Reason(
    "model_unreachable",
    "The model provider could not be reached.",
    "Check the provider's URL and certificate, and that pods may connect to it.",
    role="admin",
)
MODEL_NOT_FOUND = Reason(
    "model_not_found",
    "The model provider has no such model or API at this URL.",
    "Check the model's name, the URL (an OpenAI-compatible one usually ends in /v1) and the choice of API.",
    role="admin",
)
MODEL_RATE_LIMITED = Reason(
    "model_rate_limited",
    "The model provider's rate limit or quota is used up.",
    "Wait a minute and retry. If it lasts, check the plan and billing at the provider.",
)
MODEL_REQUEST_REJECTED = Reason(
    "model_request_rejected",
    "The model provider refused the request.",
    "The conversation may be too long for the model, or a content filter stopped it. Retry with another prompt.",
)
MODEL_UNAVAILABLE = Reason(
    "model_unavailable", "The model provider failed or is overloaded.", "Check the provider's status, then retry."
)
MODEL_STREAM_CUT = Reason("model_stream_cut", "The model provider's answer broke off before its end.", "Retry the run.")
MODEL_BAD_REPLY = Reason(
    "model_bad_reply",
    "What answers at the provider's URL does not speak the chosen API.",
    "Check the provider's URL, type and choice of API.",
    role="admin",
)
MODEL_NO_LONGER_ALLOWED = Reason(
    "model_no_longer_allowed",
    "The console did not confirm that this run may still use its provider.",
    "Check that the agent is unlocked and the provider still granted and unchanged, then launch a new run.",
)
POD_CALLBACK_FAILED = Reason(
    "pod_callback_failed",
    "The pod could not check its provider with the console, so it did not call the model.",
    "Check that pods can reach the console at the address that they are given.",
    role="admin",
)
COPILOT_CREDENTIAL_EXPIRED = Reason(
    "pod_copilot_credential_expired", "The pod's Copilot credential has expired, and cannot be renewed.", _RETRY
)
COPILOT_TOKEN_REJECTED = Reason(
    "pod_copilot_token_rejected",
    "Copilot did not accept the GitHub token.",
    "Connect Copilot again, with an account that has a Copilot plan.",
    role="admin",
)
COPILOT_NOT_INSTALLED = Reason(
    "pod_copilot_not_installed",
    "The pod has no working Copilot runtime.",
    "Where pods run, install Warmgate's extra `copilot` and the npm package @github/copilot. Or use a key.",
    role="admin",
)
COPILOT_MODEL_UNAVAILABLE = Reason(
    "pod_copilot_model_unavailable",
    "Copilot does not offer this model to this account.",
    "Choose another model, or enable it in the account's Copilot settings.",
    role="admin",
)

_POD_CODES: dict[Reason, tuple[str, ...]] = {
    MODEL_KEY_REJECTED: (Failure.KEY_REJECTED,),
    MODEL_UNREACHABLE: (Failure.UNREACHABLE,),
    MODEL_NOT_FOUND: (Failure.NOT_FOUND,),
    MODEL_RATE_LIMITED: (Failure.RATE_LIMITED, Failure.COPILOT_RATE_LIMITED),
    MODEL_REQUEST_REJECTED: (Failure.REQUEST_REJECTED,),
    MODEL_UNAVAILABLE: (Failure.UNAVAILABLE, Failure.COPILOT_UNAVAILABLE),
    MODEL_STREAM_CUT: (Failure.STREAM_CUT,),
    MODEL_BAD_REPLY: (Failure.BAD_REPLY,),
    MODEL_NO_LONGER_ALLOWED: (Failure.PROVIDER_CHANGED, "model_provider_snapshot_unavailable"),
    POD_CALLBACK_FAILED: (Failure.VALIDATION_UNAVAILABLE,),
    COPILOT_CREDENTIAL_EXPIRED: (Failure.COPILOT_EXPIRED,),
    COPILOT_TOKEN_REJECTED: (
        Failure.COPILOT_UNAUTHORIZED,
        "model_provider_connection_required",
        "agenthost_configure_copilot_unauthorized",
    ),
    COPILOT_NOT_INSTALLED: (Failure.COPILOT_NOT_INSTALLED,),
    COPILOT_MODEL_UNAVAILABLE: (Failure.COPILOT_MODEL, "github_copilot_models_unavailable"),
    TURN_TIMED_OUT: (Failure.TIMEOUT, "github_copilot_turn_timeout", "a2a_turn_timeout"),
    TURN_STALLED: (Failure.STALLED, "github_copilot_turn_stalled", "a2a_stream_idle_timeout"),
    TURN_TOO_LARGE: (Failure.TOO_LARGE,),
    TURN_TOO_MANY_STEPS: (Failure.TOO_MANY_STEPS,),
    TURN_CANCELLED: (Failure.CANCELLED,),
    TURN_FAILED: (Failure.INTERNAL,),
    TURN_TRUNCATED: ("agent_host_turn_incomplete",),
    TURN_ALREADY_RECEIVED: ("turn_already_received",),
    POD_BUSY: ("turn_in_progress",),
    POD_RUN_MISMATCH: ("run_mismatch",),
    COMMAND_TIMED_OUT: ("shell_execution_timeout",),
    WRITEBACK_FAILED: (Failure.WRITEBACK, "writeback_nested_repository_failed"),
    POD_STORAGE_FULL: ("insufficient_ephemeral_storage",),
    POD_SETUP_FAILED: ("agenthost_configure_unexpected_exception",),
    WORKSPACE_PATH_INVALID: ("workspace_path_invalid",),
    WORKSPACE_REJECTED: (
        "workspace_mode_invalid",
        "workspace_source_ref_invalid",
        "workspace_configuration_invalid",
        "workspace_commit_identity_invalid",
    ),
    WORKSPACE_SETUP_FAILED: (
        "workspace_scratch_root_mismatch",
        "workspace_source_repository_missing",
        "workspace_path_not_empty",
        "workspace_git_failed",
        "workspace_base_commit_mismatch",
        "workspace_tree_mismatch",
        "workspace_already_prepared",
        "agent_scratch_not_empty",
        "agent_scratch_already_prepared",
        "fallback_workspace_already_prepared",
    ),
}
BY_POD_CODE = workspace.BY_POD_CODE | {code: reason for reason, codes in _POD_CODES.items() for code in codes}
"""The reason for each code that a pod, ours or upstream's, may send. It covers every `Failure`."""


def pod_refusal(code: object, *, otherwise: Reason) -> Refused:
    """Only a known code is ever repeated: an unknown one is the pod's own text, and may be a credential."""
    if not isinstance(code, str) or code not in BY_POD_CODE:
        return Refused(otherwise)
    reason = BY_POD_CODE[code]
    return Refused(
        reason, f"The pod's code is {code}." if reason in (WORKSPACE_REJECTED, WORKSPACE_SETUP_FAILED) else ""
    )
