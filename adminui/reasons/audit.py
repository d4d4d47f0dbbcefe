"""Reasons that verifying the audit log, a checkpoint or an evidence bundle can give."""

from adminui.reasons import Reason

CHAIN_BROKEN = Reason(
    "audit_chain_broken",
    "The audit log is not as it was written.",
    "Keep a copy of the database and of checkpoints.jsonl, and compare the log with a backup from before that event.",
    role="admin",
)
LOG_EMPTY = Reason("audit_log_empty", "The audit log has no event to sign.", "Try again after the first sign-in.")
CHECKPOINT_INVALID = Reason(
    "checkpoint_invalid",
    "This is not a checkpoint or an evidence bundle as Warmgate signed it.",
    "Give the file as it was downloaded.",
    role="support",
    status=422,
)
OTHER_SIGNER = Reason(
    "audit_other_signer",
    "This was signed by another key.",
    "If you know that key to be the installation's, run `warmgate audit verify FILE --public-key KEY` with it.",
    role="support",
    status=422,
)
SIGNER_UNKNOWN = Reason(
    "audit_signer_unknown",
    "Authenticity was not checked: no public key was given, and there is no installation here to take one from.",
    "Get the key from the console's Verify page or `warmgate audit public-key`, and pass it as `--public-key`.",
    role="support",
)
BUNDLE_ALTERED = Reason(
    "bundle_altered",
    "The evidence bundle is not as it was signed.",
    "Do not rely on it. Download it again from the console.",
    role="support",
)
