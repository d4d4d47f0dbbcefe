"""Reasons about cleanup, health and webhooks."""

from adminui.reasons import Reason

NOTHING_CHOSEN = Reason("nothing_chosen", "No item was chosen.", "Tick the items to clean.", "support", 422)
WORKER_GONE = Reason(
    "worker_gone",
    "The run's worker stopped, and no other took its work over.",
    "Check the workers on the Health page, then retry the run.",
    role="admin",
)
DUTY_NOT_FAILING = Reason(
    "duty_not_failing",
    "Only a removal that has been tried and has failed can be given up.",
    "Clean it first.",
    role="admin",
)
NOTE_NEEDED = Reason(
    "note_needed", "Giving up a removal needs a recorded reason.", "Say why, or name a ticket.", "admin", 422
)
READING_STALE = Reason(
    "reading_stale", "This has not been read lately.", "Check that the beat and a worker are alive.", role="admin"
)

WEBHOOK_URL_INVALID = Reason(
    "webhook_url_invalid",
    "A webhook needs an https:// URL with no user name or password. Plain http:// is for this machine only.",
    "Correct the URL.",
    role="admin",
    status=422,
)
WEBHOOK_SECRET_INVALID = Reason(
    "webhook_secret_invalid",
    "A signing secret is `whsec_` followed by 24 to 64 random bytes in base64.",
    "Make one with `echo whsec_$(openssl rand -base64 32)`, and give the receiver the same.",
    role="admin",
    status=422,
)
WEBHOOK_NOT_TAKEN = Reason(
    "webhook_not_taken",
    "The receiver did not take the webhook.",
    "Check that it is up, answers 2xx, and has the same signing secret. Warmgate retries for a day.",
    role="admin",
)
