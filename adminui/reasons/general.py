"""Reasons that any subject can give."""

from adminui.reasons import Reason

INTERNAL_ERROR = Reason(
    "internal_error",
    "Warmgate met an error that it did not expect, and stopped.",
    "Try again. If it happens again, look for the request id in the console's log.",
    role="admin",
    status=500,
)
