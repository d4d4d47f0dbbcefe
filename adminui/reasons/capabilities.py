"""Providers, repositories, grants and snapshots."""

from adminui.reasons import Reason

# Entering a source

NAME_INVALID = Reason(
    "source_name_invalid",
    "A provider's name has up to 64 letters, digits, spaces, dots, hyphens and underscores.",
    "Choose another name.",
    "admin",
    422,
)
NAME_TAKEN = Reason(
    "source_name_taken", "A source with this name already exists.", "Open that one, or choose another name.", "admin"
)
URL_INVALID = Reason(
    "source_url_invalid", "This is not a web address.", "Enter a URL that starts with `https://`.", "admin", 422
)
URL_HAS_CREDENTIALS = Reason(
    "source_url_has_credentials",
    "The URL holds a user name or password, and a URL is shown and stored in the clear.",
    "Take them out of the URL. Put a credential in the key or the headers.",
    "admin",
    422,
)
URL_HAS_QUERY = Reason(
    "source_url_has_query",
    "The URL has a query or a fragment, which could hold a credential.",
    "Remove everything from the `?` or `#` on. Azure's API version has a field of its own.",
    "admin",
    422,
)
URL_NOT_ENCRYPTED = Reason(
    "source_url_not_encrypted",
    "Plain `http://` would send a credential across the network unencrypted.",
    "Use `https://`. For a model served inside your cluster, confirm that the address is in-cluster.",
    "admin",
    422,
)
AZURE_URL_HAS_PATH = Reason(
    "provider_azure_url_has_path",
    "An Azure endpoint has no path.",
    "Enter only `https://NAME.openai.azure.com`, and give the deployment's name as the model.",
    "admin",
    422,
)
KEY_BLANK = Reason(
    "provider_key_blank",
    "The API key is blank.",
    "Paste the key. For a server that needs none, enter `none`.",
    "admin",
    422,
)
KEY_MALFORMED = Reason(
    "provider_key_malformed",
    "The API key holds a line break, a control character or a character outside ASCII.",
    "Copy the key again, by itself.",
    "admin",
    422,
)
HEADERS_MALFORMED = Reason(
    "provider_headers_malformed",
    "The extra headers cannot be sent.",
    "Give one `Name: value` on each line, in plain ASCII.",
    "admin",
    422,
)
KEY_NEEDED_AGAIN = Reason(
    "provider_key_needed_again",
    "A stored key or header is never sent to a new URL or another type of provider.",
    "Enter the key again, and the headers too unless you remove them.",
    "admin",
    422,
)
WRONG_KIND = Reason(
    "source_wrong_kind", "This kind of source does not offer that.", "Open the source to see what it offers.", "admin"
)
TAG_UNKNOWN = Reason("grant_tag_unknown", "There is no such tag.", "Choose one from the Tags page.", "admin", 422)
TAG_AMBIGUOUS = Reason("grant_tag_ambiguous", "Several tags have this name.", "Give the tag's id.", "admin", 422)

# Using a source

PROVIDER_UNKNOWN = Reason(
    "provider_unknown", "No provider has this name.", "Choose one from the Capabilities page.", status=422
)
REPOSITORY_UNKNOWN = Reason(
    "repository_unknown", "No repository has this name.", "Choose one from the Capabilities page.", status=422
)
NO_PROVIDER = Reason(
    "model_provider_connection_required",
    "This agent may use no model provider.",
    "Ask an admin to add a provider or connect Copilot, and to grant it to one of the agent's tags.",
    "admin",
)
NOT_GRANTED = Reason(
    "capability_not_granted",
    "This source is not granted to any tag that the agent carries.",
    "Ask an admin to grant it to one of the agent's tags.",
    "admin",
)
NOT_CONNECTED = Reason(
    "source_not_connected", "This source is not connected.", "Ask an admin to open it and finish connecting.", "admin"
)
REAUTHORIZE = Reason(
    "github_copilot_auth_required",
    "GitHub no longer accepts this Copilot authorization.",
    "Ask an admin to open the provider and authorize it again.",
    "admin",
)
REFRESH_BUSY = Reason(
    "copilot_refresh_busy", "Another launch is still refreshing the Copilot token.", "Try again in a moment."
)
SOURCE_REVOKED = Reason(
    "source_revoked", "An admin revoked this source.", "Launch with another source, or ask an admin to restore it."
)

# Snapshots

SNAPSHOT_MISSING = Reason("snapshot_missing", "The run's capability snapshot does not exist.", "Launch a new run.")
SNAPSHOT_OTHER_RUN = Reason(
    "snapshot_run_mismatch", "The capability snapshot belongs to another run.", "Launch a new run."
)
SNAPSHOT_OTHER_PURPOSE = Reason(
    "snapshot_purpose_mismatch", "The capability snapshot was captured for another purpose.", "Launch a new run."
)
SNAPSHOT_EXPIRED = Reason("snapshot_expired", "The run's capability snapshot has expired.", "Retry the run.")
SOURCE_CHANGED = Reason(
    "source_changed", "The source was changed after this run was launched.", "Retry the run to use it as it is now."
)
GRANT_REVOKED = Reason(
    "grant_revoked",
    "An admin revoked the grant that this run was launched under.",
    "Ask an admin to grant it again, then retry the run.",
    "admin",
)
TAG_LOST = Reason(
    "grant_tag_lost",
    "The agent no longer carries the tag that this run's grant selects.",
    "Give the agent the tag again or grant the source to another of its tags, then retry the run.",
    "admin",
)
