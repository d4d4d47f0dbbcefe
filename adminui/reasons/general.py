"""Reasons that any subject can give."""

from adminui.reasons import Reason

INTERNAL_ERROR = Reason(
    "internal_error",
    "Warmgate met an error that it did not expect, and stopped.",
    "Try again. If it happens again, look for the request id in the console's log.",
    role="admin",
    status=500,
)
INVALID_INPUT = Reason("invalid_input", "The request was not understood.", "Correct it and send it again.", status=422)
DATABASE_UNAVAILABLE = Reason(
    "database_unavailable",
    "The database did not take this request.",
    "Check that the database is up and that its disk has room, then try again. Work under way goes on by itself.",
    role="admin",
    status=503,
)
NOT_FOUND = Reason("not_found", "There is nothing at this address.", "Check the address or the id.", status=404)
STALE_FORM = Reason(
    "stale_form",
    "Nothing was done: this page was opened before your last sign-in.",
    "Go back, reload the page and try again.",
    role="support",
    status=403,
)

# People

NOT_SIGNED_IN = Reason(
    "not_signed_in",
    "The API token is missing, unknown, expired or revoked.",
    "Send `Authorization: Bearer TOKEN`. `warmgate token create USER` makes a token.",
    role="admin",
    status=401,
)
NOT_PERMITTED = Reason(
    "not_permitted", "Your role does not allow this.", "Ask an admin to do it or to change your role.", "admin", 403
)

# Operations

OPERATION_IN_PROGRESS = Reason(
    "operation_in_progress", "Another operation on this is still under way.", "Wait for it to end, or cancel it."
)
OPERATION_ABANDONED = Reason(
    "operation_abandoned", "Nobody pressed the next step in time.", "Start again, and press each step or run them all."
)
CANCELLED = Reason("cancelled", "Someone cancelled this.", "Start it again if it is still wanted.")
INTERRUPTED = Reason(
    "interrupted",
    "A worker stopped or lost the database in the middle of this step, so the step was started again.",
    "Wait: it goes on by itself. If it keeps happening, read the workers' logs.",
)
ALWAYS_INTERRUPTED = Reason(
    "always_interrupted",
    "A step was interrupted every time that it ran, so Warmgate gave it up.",
    "Look in the workers' logs for a crash, a memory limit or a database error, then try again.",
    role="admin",
)
WAITED_TOO_LONG = Reason("waited_too_long", "A step waited past its deadline.", "Remove the cause, then try again.")

# Secret store

SECRET_MISSING = Reason(
    "secret_missing", "The secret store does not hold a secret that is needed.", "Enter the secret again.", "admin"
)
SECRET_UNREADABLE = Reason(
    "secret_unreadable",
    "A stored secret cannot be opened: the encryption key is not the one that sealed it, or the row was altered.",
    "Restore encryption.key in the data folder or WARMGATE_ENCRYPTION_KEY, or enter the secret again.",
    role="admin",
    status=503,
)

# Workers

NO_WORKER = Reason(
    "no_worker",
    "No worker is alive to do this.",
    "Start `warmgate worker`, or `warmgate serve`. Queued work goes on by itself afterwards.",
    role="admin",
)
NO_BEAT = Reason(
    "no_beat",
    "Scheduled work is not running: no read-backs, no reaper, no retries.",
    "Start one `warmgate beat`, and check that the broker and a worker are up.",
    role="admin",
)
BROKER_DOWN = Reason(
    "broker_down",
    "The workers cannot reach the broker.",
    "Check CELERY_BROKER_URL and the broker. Queued work goes on by itself afterwards.",
    role="admin",
)
