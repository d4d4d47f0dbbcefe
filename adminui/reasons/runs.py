"""Reasons about launches, turns and pools."""

from adminui.reasons import Reason

_RETRY = "Retry the run: it gets a fresh pod and fresh credentials."

# Asking

AGENT_UNKNOWN = Reason("agent_unknown", "No agent has this name.", "Look it up on the Agents page.", status=422)
KEY_REUSED = Reason(
    "idempotency_key_reused",
    "This request's key was already used for a different request.",
    "Send a new Idempotency-Key, or reload the page.",
    status=422,
)
RUN_NOT_READY = Reason(
    "run_not_ready", "A run takes one turn at a time, and this one is busy.", "Wait until it is ready, or cancel."
)
RUN_ENDED = Reason("run_ended", "This run has ended.", _RETRY)
RUN_STILL_LIVE = Reason("run_still_live", "This run has not ended.", "Send it another turn, or release it first.")
TRANSCRIPT_ERASED = Reason("transcript_erased", "This run's prompts were erased.", "Launch a new run.")
BROKER_TOKEN_NOT_FOR_PURPOSE = Reason(
    "broker_token_not_for_purpose",
    "Only an operator assistant is given a broker token.",
    "Launch a run with the purpose OperatorAssistant.",
)

# Launching

LAUNCHES_PAUSED = Reason("launches_paused", "All launches are paused.", "Resume them on the overview, then retry.")
POOL_UNKNOWN = Reason("pool_unknown", "No pool has this name.", "Look it up on the Pods page.", status=422)
NO_CAPACITY = Reason(
    "no_capacity",
    "As many runs are live as this console allows.",
    "Runs start in order as others end. Release one that is no longer needed, or raise WARMGATE_MAX_LIVE_RUNS.",
    role="support",
)
POOL_UNAVAILABLE = Reason(
    "pool_unavailable",
    "This run's pool of pods is not available to the worker.",
    "Local pods need `warmgate serve`. Check that every worker has the same pool settings.",
    role="admin",
)
POD_NOT_IN_STANDBY = Reason(
    "pod_not_in_standby", "The claimed pod was not in standby, so it was given nothing.", _RETRY
)
POD_LOST = Reason("pod_lost", "The run's pod is gone, or is no longer the one that was claimed.", _RETRY)
POD_BEING_REPLACED = Reason(
    "pod_being_replaced",
    "The pod could not prove that it holds this run's token, so it is being replaced.",
    "The launch goes on by itself.",
)

# Ending

POD_STILL_THERE = Reason(
    "pod_still_there", "The pod was told to stop, but is not gone yet.", "Warmgate keeps trying.", role="support"
)
RUN_IDLE = Reason("run_idle", "The run was released because it had no turn for too long.", _RETRY)
RUN_OVERLONG = Reason("run_overlong", "The run was released because it reached its time limit.", _RETRY)
CREDENTIAL_RAN_OUT = Reason(
    "run_credential_expired", "The run was released because its model credential expired.", _RETRY
)
CONSOLE_RESTARTED = Reason("console_restarted", "The console restarted, and its local pods stopped with it.", _RETRY)
TURN_NOT_STOPPED = Reason(
    "turn_not_stopped", "The turn was cancelled. The pod did not confirm that, so the run was released.", _RETRY
)
EXPIRED_BEFORE_DELIVERY = Reason(
    "credential_expired_before_delivery",
    "A credential had already expired by the console's clock, so nothing was delivered.",
    "Retry the run. If it happens again, check the clock of the console's machine.",
)
POD_CLOCK_WRONG = Reason(
    "pod_clock_wrong",
    "The pod's clock is off, so it would misjudge when its credential expires. Nothing was delivered.",
    "Set the clocks of the pod's node and of the console by NTP, then retry the run.",
    role="admin",
)
