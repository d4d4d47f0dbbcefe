"""Why a call to Turnkey did not succeed."""

from adminui.reasons import Reason

BAD_URL = Reason(
    "turnkey_bad_url",
    "Turnkey's address is not a valid http or https URL.",
    "Correct the address. Turnkey's own is https://api.turnkey.com.",
    role="admin",
    status=422,
)
UNREACHABLE = Reason(
    "turnkey_unreachable",
    "Warmgate could not connect to Turnkey.",
    "Check the address and this machine's network or proxy, then try again.",
    status=503,
)
TLS_FAILED = Reason(
    "turnkey_tls_failed",
    "Warmgate could not make a trusted connection to Turnkey.",
    "Check the address. Behind a proxy with its own certificate, set REQUESTS_CA_BUNDLE.",
    role="admin",
    status=502,
)
REPLY_LOST = Reason(
    "turnkey_reply_lost",
    "A request went to Turnkey, but no reply came back.",
    "Try again. Resending the same request cannot make a change twice.",
    status=504,
)
UNAVAILABLE = Reason(
    "turnkey_unavailable",
    "Turnkey answered with a server error.",
    "Wait a moment and try again.",
    status=503,
)
RATE_LIMITED = Reason(
    "turnkey_rate_limited",
    "Turnkey is limiting the rate of requests.",
    "Wait a few seconds. If it keeps happening, lower the request rate to that of your Turnkey plan.",
    status=429,
)
QUOTA_EXCEEDED = Reason(
    "turnkey_quota_exceeded",
    "The Turnkey organization is over its quota. Waiting will not help.",
    "Raise the quota with Turnkey, or change plan.",
    role="admin",
)
KEY_LIMIT = Reason(
    "turnkey_key_limit",
    "This Turnkey user already has the most API keys allowed.",
    "Delete a key that the user no longer needs.",
)
RESOURCE_LIMIT = Reason(
    "turnkey_resource_limit",
    "The Turnkey organization holds the most users, policies or tags allowed.",
    "Delete some that are no longer needed.",
)
WRONG_SERVICE = Reason(
    "turnkey_wrong_service",
    "The server at Turnkey's address did not answer as Turnkey does.",
    "Check the address: give the API's origin with no path, such as https://api.turnkey.com.",
    role="admin",
    status=502,
)
MALFORMED_REPLY = Reason(
    "turnkey_malformed_reply",
    "Turnkey's reply was not in the form that Warmgate expects.",
    "Try again. If it happens again, check for a proxy that changes replies, and update Warmgate.",
    role="admin",
    status=502,
)
STAMP_MISSING = Reason(
    "turnkey_stamp_missing",
    "Turnkey found no usable signature on the request.",
    "Check that no proxy removes or changes the X-Stamp header.",
    role="admin",
)
STAMP_INVALID = Reason(
    "turnkey_stamp_invalid",
    "Turnkey could not verify the request's signature.",
    "Check that no proxy changes request bodies.",
    role="admin",
)
KEY_UNKNOWN = Reason(
    "turnkey_key_unknown",
    "Turnkey does not know this API key in this organization.",
    "Compare the public key with the one registered at Turnkey, "
    "and check that its creation is not still waiting for votes.",
)
KEY_EXPIRED = Reason(
    "turnkey_key_expired",
    "This Turnkey API key has expired.",
    "Register a new key with no expiry.",
)
NOT_AUTHORIZED = Reason(
    "turnkey_not_authorized",
    "Turnkey did not authorize the request.",
    "Check that the key belongs to a user of this organization who may do this.",
    role="admin",
)
API_DISABLED = Reason(
    "turnkey_api_disabled",
    "API operations are disabled for this Turnkey organization.",
    "Ask Turnkey's support to enable them.",
    role="admin",
)
POLICY_DENIED = Reason(
    "turnkey_policy_denied",
    "The organization's policies do not let this Turnkey user do that.",
    "Use a root user's key, or add an ALLOW policy for this user and check that no DENY selects it.",
    role="admin",
)
ORGANIZATION_MALFORMED = Reason(
    "turnkey_organization_malformed",
    "Turnkey says that the organization id is malformed.",
    "Copy the organization id, a UUID, from Turnkey's dashboard.",
    role="admin",
    status=422,
)
ORGANIZATION_MISMATCH = Reason(
    "turnkey_organization_mismatch",
    "This API key belongs to another Turnkey organization.",
    "Correct the organization id, or register the key in this organization.",
    role="admin",
)
ORGANIZATION_UNKNOWN = Reason(
    "turnkey_organization_unknown",
    "Turnkey has no organization with this id.",
    "Copy the organization id from Turnkey's dashboard.",
    role="admin",
)
NOT_FOUND = Reason(
    "turnkey_not_found",
    "Turnkey has no such user, key, tag, policy or activity.",
    "It may have been deleted at Turnkey. Read the organization again.",
)
DUPLICATE_KEY = Reason(
    "turnkey_duplicate_key",
    "This public key is already registered in the Turnkey organization.",
    "Make a new key on the agent's host.",
)
DUPLICATE_NAME = Reason(
    "turnkey_duplicate_name",
    "This name is already taken in the Turnkey organization.",
    "Choose another name, or use the one that exists.",
)
BAD_POLICY = Reason(
    "turnkey_bad_policy",
    "Turnkey refused the policy's expression.",
    "Correct the expression and save it again.",
    status=422,
)
LAST_CREDENTIAL = Reason(
    "turnkey_last_credential",
    "Every Turnkey user needs one credential that never expires.",
    "Register another permanent key first, or delete the user instead.",
)
BAD_EXPIRATION = Reason(
    "turnkey_bad_expiration",
    "Turnkey refused the key's expiry.",
    "Give a positive number of seconds, or none for a permanent key.",
    status=422,
)
STALE_REQUEST = Reason(
    "turnkey_stale_request",
    "Turnkey refused the request's time: it is over an hour old, or ahead of Turnkey's clock.",
    "Check the clock of the machine that signed it, then try again.",
)
BAD_REQUEST = Reason(
    "turnkey_bad_request",
    "Turnkey refused the request as invalid.",
    "Correct what Turnkey's message names, then try again.",
    status=422,
)
ACTIVITY_FAILED = Reason(
    "turnkey_activity_failed",
    "Turnkey accepted the change, but it failed.",
    "Try again: that makes a new activity.",
)
ACTIVITY_REJECTED = Reason(
    "turnkey_activity_rejected",
    "A voter rejected the change at Turnkey.",
    "Ask the voter why, then try again: that makes a new activity.",
)
ACTIVITY_PENDING = Reason(
    "turnkey_activity_pending",
    "The change is still waiting at Turnkey.",
    "Have the voters approve it in Turnkey's dashboard.",
)
ACTIVITY_UNKNOWN_STATUS = Reason(
    "turnkey_activity_unknown_status",
    "Turnkey gave the change a status that Warmgate does not know.",
    "Look at the activity in Turnkey's dashboard, and update Warmgate.",
    role="admin",
)

TRANSIENT = frozenset({UNREACHABLE, REPLY_LOST, UNAVAILABLE, RATE_LIMITED})
"""The same request may succeed later with nothing changed. Every other reason is final."""
