"""Turnkey secrets, the policies that let a tag export them, and the proof of those."""

from adminui.reasons import Reason

# Importing

UNAVAILABLE = Reason(
    "secrets_unavailable",
    "Turnkey does not offer Secrets to this organization.",
    "Ask Turnkey to enable Secrets, then read the list again. Agents and runs work without it.",
    "admin",
)
SIGNER_UNKNOWN = Reason(
    "enclave_signer_unknown",
    "The import bundle was not signed by the pinned enclave key, so the value was not sent.",
    "At Turnkey's own address, tell Turnkey. For a test service, set its enclave signer on the Secrets page.",
    "admin",
)
BUNDLE_INVALID = Reason(
    "enclave_bundle_invalid",
    "The import bundle failed verification, so the value was not sent.",
    "Check Turnkey's address and any proxy in between, then import again.",
    "admin",
)
SIGNER_PINNED = Reason(
    "enclave_signer_pinned",
    "The enclave signer of Turnkey's own service is pinned.",
    "Leave it unset. Another signer is only for a test service at another address.",
    "admin",
)
NAME_TAKEN = Reason(
    "secret_name_taken",
    "A secret of this name exists, and secrets cannot be changed.",
    "Choose another name, or delete that secret first.",
    "admin",
)
SCOPE_INVALID = Reason(
    "scope_invalid",
    "A scope is 1 to 40 letters, digits, dots, hyphens or underscores, and starts with a letter or digit.",
    "Choose a plain word, such as `billing`.",
    "admin",
    422,
)

# Granting

OPENS_BOUNDARIES = Reason(
    "grant_opens_boundaries",
    "A shared grant covers every scope, so it would open the isolated ones to this tag.",
    "Isolate the tag in a scope instead, or confirm that it may export from all of them.",
    "admin",
)
APPROVER_GRANTED = Reason(
    "grant_to_approvers",
    "The tag `human-approver` votes on exports, so with a grant its carriers would approve their own.",
    "Grant a tag that agents carry.",
    "admin",
)
CHANGE_MOVED_ON = Reason(
    "export_change_moved_on", "The policy changed again since you looked.", "Review it as it is now.", "admin"
)
_REVIEW = "An admin undoes or keeps the change on the Secrets page. The agent then needs a new acceptance."
POLICY_ADDED = Reason("export_policy_added", "An export policy was added outside Warmgate.", _REVIEW, "admin")
POLICY_EDITED = Reason("export_policy_edited", "An export policy was edited outside Warmgate.", _REVIEW, "admin")
POLICY_DELETED = Reason("export_policy_deleted", "An export policy was deleted outside Warmgate.", _REVIEW, "admin")

# Proving

NO_GRANT = Reason(
    "export_not_granted",
    "No export grant selects this agent.",
    "Grant one of its tags a column, or isolate one in a scope, on the Secrets page.",
    "admin",
)
AWAITING_HOST = Reason(
    "awaiting_export_stamps",
    "Waiting for the agent's host to stamp the probe exports.",
    "Run `warmgate-agent watch` or `warmgate-agent prove` there.",
)
STAMPS_WRONG = Reason(
    "export_stamps_wrong",
    "The stamps are not the enrolled key's, over the probe exports that were asked for.",
    "Update `warmgate-agent`, and check its `--profile`.",
)
AWAITING_APPROVER = Reason(
    "awaiting_human_approver",
    "The approval export is pending, as it must be.",
    "A `human-approver` outside the root quorum now votes, with their own key.",
)
NO_VOTE = Reason(
    "export_vote_missing",
    "Nobody voted on the probe export in time.",
    "Prove again when a `human-approver` outside the root quorum can vote.",
)
VOTE_REJECTED = Reason("export_vote_rejected", "A voter rejected the probe export.", "Prove again, and approve it.")
PROPERTY_MISSING = Reason(
    "export_property_missing",
    "The export was refused: the secret lacks a property that the policy reads.",
    "Properties cannot be changed. Delete the secret, and import it again with its `consensus` and `scope`.",
    "admin",
)
TAG_BY_NAME = Reason(
    "export_policy_names_tag",
    "The export was refused: the policy holds the tag's name instead of its id, and a name never matches.",
    "Withdraw that policy and grant the tag again. Warmgate writes the id.",
    "admin",
)
EXPORT_REFUSED = Reason(
    "export_refused",
    "Turnkey refused an export that the agent should get.",
    "Compare the secret's properties and the agent's tags with the export policies.",
    "admin",
)
EXPORT_WAITS = Reason(
    "export_needs_votes",
    "An export that should complete by itself waits for votes.",
    "Check that the secret's `consensus` is `unilateral`, and that the tag has that column.",
    "admin",
)
ROOT_VOTE = Reason(
    "export_root_vote",
    "The voter is in the root quorum, which passes every policy, so this vote proves nothing.",
    "Give the tag `human-approver` to a person outside the root quorum, prove again, and have them vote.",
)
SECRET_UNILATERAL = Reason(
    "export_secret_unilateral",
    "The export completed with no human vote, because the secret is unilateral.",
    "Delete the secret, and import it again with the consensus `approval`.",
    "admin",
)
NO_HUMAN_VOTE = Reason(
    "export_without_human_vote",
    "The approval export completed with no vote from a human approver.",
    "Take `human-approver` off every agent, and withdraw any policy that allows the export without it.",
    "admin",
)
BOUNDARY_OPEN = Reason(
    "export_boundary_open",
    "Turnkey did not refuse the export of another boundary's secret.",
    "Withdraw the policy that allows it. Isolating a tag does so for the shared ones.",
    "admin",
)
SELECTS_APPROVAL = Reason(
    "startup_selects_approval",
    "The start-up selection includes an approval secret, so `tk secret env` stops with `approval_required`.",
    "Add `--property consensus=unilateral` to the start-up line.",
)
SELECTS_OUTSIDE = Reason(
    "startup_selects_outside_scope",
    "The start-up selection includes a secret outside the agent's scope, so all of it is refused with a 403.",
    "Narrow the prefix, or import that secret again with the right `scope`. A prefix selects; it does not authorize.",
)
SELECTS_NOTHING = Reason(
    "startup_selects_nothing",
    "No secret matches the start-up selection, so `tk secret env` would fail.",
    "Correct the prefix, or import a secret under it.",
)
INCONCLUSIVE = Reason(
    "export_inconclusive", "Turnkey's reply to a probe export proves nothing either way.", "Prove again."
)
