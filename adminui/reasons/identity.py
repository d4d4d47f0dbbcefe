"""Reasons about the organization and its agents."""

from adminui.reasons import Reason

# The gate

NOT_ACCEPTED = Reason(
    "agent_not_accepted",
    "This agent has not passed acceptance.",
    "Open the agent's page and follow the step that it shows.",
)
LOCKED = Reason(
    "agent_locked",
    "This agent is locked. Its key still works at Turnkey.",
    "An operator can unlock it. To stop the key itself, revoke the agent.",
)
DRIFTED = Reason(
    "agent_drifted",
    "This agent's fence changed at Turnkey after it was accepted.",
    "Repair the agent. If the change has been undone, a new acceptance is enough: `warmgate-agent prove`.",
)
REVOKED = Reason("agent_revoked", "This agent is revoked.", "Provision a new agent with a new key.")
FENCE_UNREAD = Reason(
    "fence_unread",
    "The agents' fence was last read back over 5 minutes ago, and Turnkey cannot be read now.",
    "Try again when Turnkey answers. Nobody's acceptance is lost.",
    status=503,
)

# The organization

NOT_CONNECTED = Reason(
    "organization_not_connected",
    "No Turnkey organization is connected.",
    "An admin connects one on the Organization page.",
    "admin",
)
OWN_KEY_UNREGISTERED = Reason(
    "organization_key_unregistered",
    "Turnkey does not know Warmgate's key in this organization.",
    "Register the public key on the Organization page as an API key of a Turnkey user, then check again.",
    "admin",
)
CANNOT_WRITE = Reason(
    "organization_cannot_write",
    "Warmgate's Turnkey user is not in the root quorum, and the policies do not let it provision agents.",
    "Have a root user create the ALLOW policies shown on the Organization page, then check again.",
    "admin",
)
ORGANIZATION_IN_USE = Reason(
    "organization_in_use",
    "Agents of the connected organization still exist.",
    "Revoke them first, or run a second console for the other organization.",
    "admin",
)
PROFILE_UNREADABLE = Reason(
    "tk_profile_unreadable", "The tk profile cannot be used.", "Check its name with `tk profile list`.", "admin"
)
USER_LIMIT = Reason(
    "organization_user_limit",
    "There is no room within Turnkey's limit of 100 users.",
    "Revoke agents or delete users that are no longer needed.",
)
POLICY_LIMIT = Reason(
    "organization_policy_limit",
    "The organization has reached Turnkey's limit of 100 policies.",
    "Delete or merge policies that are no longer needed.",
    "admin",
)
LIMIT_NEAR = Reason(
    "organization_limit_near",
    "The organization is near one of Turnkey's limits.",
    "Remove what is no longer needed. Root users and people count as users.",
)
FENCE_DOWN = Reason(
    "fence_down",
    "No sound DENY fences the agents.",
    "Compare it on the Organization page, and press Restore the fence.",
)
AWAITING_VOTES = Reason(
    "awaiting_votes",
    "The change waits for votes at Turnkey.",
    "The Approvals page says how to vote. This goes on by itself afterwards.",
)

# What was typed

NAME_INVALID = Reason(
    "agent_name_invalid",
    "An agent's name is 1 to 60 letters, digits, hyphens, dots or underscores, and starts with a letter or digit.",
    "Change the name, for example to `release-notes`.",
    status=422,
)
NAME_TAKEN = Reason("agent_name_taken", "This name is already in use.", "Choose another name.")
KEY_MALFORMED = Reason(
    "public_key_malformed",
    "This is not a P-256 public key.",
    "Paste the 66 characters that `warmgate-agent enroll` printed. They start with 02 or 03.",
    status=422,
)
KEY_MISTYPED = Reason(
    "public_key_mistyped",
    "This has the shape of a public key but is not a point on P-256, so a character is wrong.",
    "Copy the key again from the agent's host.",
    status=422,
)
KEY_USED = Reason(
    "public_key_used",
    "This public key is already in use.",
    "Make a new key on the agent's host: `warmgate-agent enroll URL --profile NEW-NAME`.",
)
PRIVATE_KEY = Reason(
    "private_key_pasted",
    "That looks like a private key. Warmgate did not keep it.",
    "Treat it as exposed: make a new key on the agent's host, and paste only the public key that is printed.",
    status=422,
)
LIST_UNREADABLE = Reason(
    "agent_list_unreadable",
    "The list cannot be read.",
    "Give one agent a line, as a name and a public key, in UTF-8 text or CSV.",
    status=422,
)
ROW_UNREADABLE = Reason(
    "agent_row_unreadable", "This line is not a name and a public key.", "Give both, and nothing else.", status=422
)
NOTHING_TO_PROVISION = Reason(
    "agent_list_has_nothing_new",
    "No row of the list is a new agent.",
    "Preview it to see each row's reason.",
    status=422,
)
NOT_ADOPTABLE = Reason(
    "user_not_adoptable",
    "This Turnkey user cannot be adopted.",
    "Choose one from the Adopt page: outside the root quorum, with a permanent P-256 key, and not yet an agent.",
)

# Provisioning

TAG_MISSING = Reason(
    "agent_tag_missing",
    "The `agent` tag is missing at Turnkey, and Warmgate never guesses an id.",
    "Try again or repair the agent: either adopts the tag if it exists, and otherwise makes it.",
)
DENY_WRONG = Reason(
    "deny_wrong_content",
    "The DENY policy exists, but what it says does not fence agents.",
    "Compare it on the Organization page and press Restore the fence, then try again.",
)
CREATION_PENDING = Reason(
    "user_creation_pending",
    "The agent's user waits for votes at Turnkey, so its key does not work yet.",
    "The Approvals page says how to vote. This goes on by itself afterwards.",
)
CREATION_REJECTED = Reason(
    "user_creation_rejected",
    "A voter rejected the agent's user at Turnkey, so its key does not work.",
    "Ask the voter why, then try again.",
)
NO_USER = Reason("agent_has_no_user", "This agent has no Turnkey user yet.", "Try provisioning it again.")
WRONG_STATE = Reason(
    "agent_state_wrong", "This cannot be done to the agent as it stands.", "Open its page to see what can."
)

# Acceptance

AWAITING_HOST = Reason(
    "awaiting_host",
    "Waiting for the agent's host.",
    "Run `warmgate-agent enroll` or `prove` there. If it is already waiting, the key was mistyped: compare the two.",
)
AWAITING_READBACK = Reason(
    "awaiting_readback",
    "Turnkey blocked the probe without naming a policy, so the DENY must be read back.",
    "The next read-back does that within a minute. Check now does it at once.",
)
HOST_SILENT = Reason(
    "host_silent",
    "The agent's host did not answer in time.",
    "Compare the host's key with the registered one, then run `warmgate-agent prove` there.",
)
WHOAMI_REFUSED = Reason(
    "whoami_refused",
    "Turnkey does not accept the key that the host signed with.",
    "Compare it with the registered key. If it was mistyped or deleted, repair the agent with a new key.",
)
WRONG_USER = Reason(
    "whoami_wrong_user",
    "The host's key belongs to another Turnkey user.",
    "Repair the agent with a new key from its host.",
)
PROBE_COMPLETED = Reason(
    "probe_completed",
    "Policy defect: the agent registered a key for itself, so no DENY fences it.",
    "Repair the agent. That restores the DENY and proves it before it deletes the key.",
)
PROBE_PENDING = Reason(
    "probe_pending",
    "Policy defect: the agent's attempt to register a key waits for votes, so no DENY fences it.",
    "Do not approve it. Repair the agent: that restores the DENY and proves it before it rejects the attempt.",
)
DENY_UNPROVEN = Reason(
    "deny_unproven",
    "The agent could not register a key, but it was not Warmgate's DENY that stopped it.",
    "Repair the agent to restore the DENY.",
)
KEYS_DIFFER = Reason(
    "key_list_differs",
    "The agent's keys at Turnkey are not exactly the enrolled key, with no expiry.",
    "Repair the agent to delete the others.",
)
INCONCLUSIVE = Reason(
    "acceptance_inconclusive",
    "Turnkey's reply proves nothing either way, so the check did not pass.",
    "Remove the cause, then run `warmgate-agent prove` on the agent's host.",
)
FENCE_FIRST = Reason(
    "fence_first",
    "What the probe left is removed only after the DENY is restored and proven.",
    "Repair the agent, or revoke it.",
)

# The host's calls

CALL_UNSIGNED = Reason(
    "host_call_unsigned", "The call is not signed as this console requires.", "Update `warmgate-agent`.", status=401
)
CALL_REPLAYED = Reason(
    "host_nonce_spent", "The call's nonce is spent or too old.", "Sign the call again with the new nonce.", status=401
)
WRONG_ORIGIN = Reason(
    "host_wrong_origin",
    "The call was signed for another address.",
    "Give `warmgate-agent` the console's own address, or correct WARMGATE_ORIGIN.",
    status=401,
)
STAMPS_WRONG = Reason(
    "host_stamps_wrong",
    "The stamps are not the enrolled key's, over the three requests that acceptance sends.",
    "Update `warmgate-agent`, and check its `--profile`.",
    status=422,
)
HOST_CLOCK = Reason(
    "host_clock_wrong",
    "The host's clock is more than 5 minutes from the console's, and Turnkey would refuse its request.",
    "Set the host's clock, then try again.",
    status=422,
)

# Rotation and revocation

AWAITING_KEY = Reason(
    "awaiting_new_key",
    "Waiting for the agent's host to make a new key.",
    "Run `warmgate-agent rotate` there. A running `warmgate-agent watch` answers by itself.",
)
AWAITING_CONFIRMATION = Reason(
    "awaiting_key_confirmation",
    "Waiting for an operator to confirm the new key.",
    "On the agent's page, compare it with the key that the host printed, then confirm it.",
)
AWAITING_SWITCH = Reason(
    "awaiting_key_switch",
    "The old key stays until the host has switched to the new one.",
    "Run `warmgate-agent prove` on the agent's host.",
)
OFFER_CHANGED = Reason(
    "offered_key_changed", "This is not the key that the host offers now.", "Reload the page and compare again."
)
ROTATION_UNFINISHED = Reason(
    "rotation_unfinished",
    "The spare key of an earlier rotation is not yet removed.",
    "See the agent's page for what it waits for.",
)
ROOT_MEMBER = Reason(
    "root_member_stays",
    "The agent's user is in the root quorum, and only the root quorum can take it out.",
    "Remove it from the root quorum in Turnkey's dashboard, then try again.",
    "admin",
)
NOT_CONFIRMED = Reason(
    "change_not_confirmed", "Turnkey reported the change as done, but reading back does not show it.", "Try again."
)

# Tags and policies

FENCE_IN_USE = Reason(
    "fence_in_use",
    "This would remove the fence of a live agent.",
    "Revoke the agents first. The fence's name and notes can change at any time.",
    "admin",
)
EXPRESSION_INVALID = Reason(
    "policy_syntax", "The expression cannot be parsed.", "Correct it. Nothing was sent to Turnkey.", "admin", 422
)
SELECT_BY_TAG = Reason(
    "policy_must_select_tag",
    "A policy selects agents by a tag's id, never by a name or a user id.",
    "Choose the tag from the list, which writes the consensus for you.",
    "admin",
    422,
)
