"""What can go wrong between Warmgate and GitHub."""

from adminui.reasons import Reason

_AGAIN = "Check GitHub's status, then try again."

UNREACHABLE = Reason(
    "github_unreachable",
    "Warmgate could not connect to GitHub.",
    "Check the GitHub address and the console's network, then try again.",
)
TLS_FAILED = Reason(
    "github_tls_failed",
    "Warmgate could not make a trusted connection to GitHub.",
    "Check the GitHub address. For a private certificate authority, set REQUESTS_CA_BUNDLE.",
    "admin",
)
NO_REPLY = Reason("github_no_reply", "A request was sent to GitHub, but its reply never arrived.", _AGAIN)
UNAVAILABLE = Reason("github_unavailable", "GitHub failed or is overloaded.", _AGAIN)
RATE_LIMITED = Reason("github_rate_limited", "GitHub's rate limit is used up.", "Wait a few minutes, then try again.")
BAD_REPLY = Reason(
    "github_bad_reply", "What answered does not speak GitHub's API.", "Check the GitHub address.", "admin"
)

# Device flow

CLIENT_ID_INVALID = Reason(
    "github_client_id_invalid",
    "This is not a client ID.",
    "Copy the Client ID from the app's settings page. It is not the App ID or a client secret.",
    "admin",
    422,
)
CLIENT_UNKNOWN = Reason(
    "github_client_unknown",
    "GitHub does not know this client ID.",
    "Copy the Client ID from the app's settings page, and authorize again.",
    "admin",
)
DEVICE_FLOW_DISABLED = Reason(
    "github_device_flow_disabled",
    "The app does not allow the device flow.",
    "Select Enable Device Flow in the app's settings on GitHub, then authorize again.",
    "admin",
)
DEVICE_PENDING = Reason(
    "github_device_pending", "GitHub is waiting for the code.", "An admin enters it on GitHub and approves.", "admin"
)
DEVICE_EXPIRED = Reason(
    "github_device_code_expired", "Nobody entered the code in time.", "Authorize again to get a new code.", "admin"
)
DEVICE_DENIED = Reason(
    "github_device_denied", "The request was declined on GitHub.", "Authorize again, and approve it.", "admin"
)
USER_TOKEN_REJECTED = Reason(
    "github_user_token_rejected", "GitHub did not accept the account's token.", "Authorize again.", "admin"
)

# Apps

ORGANIZATION_INVALID = Reason(
    "github_organization_invalid",
    "This is not the name of a GitHub organization.",
    "Enter the name as it appears in the organization's address.",
    "admin",
    422,
)
APP_ID_INVALID = Reason(
    "github_app_id_invalid", "This is not an App ID.", "Copy the App ID from the app's settings page.", "admin", 422
)
PRIVATE_KEY_INVALID = Reason(
    "github_private_key_invalid",
    "This is not an unencrypted RSA private key in PEM form.",
    "Paste the whole `.pem` file that GitHub generated, with its BEGIN and END lines.",
    "admin",
    422,
)
APP_REJECTED = Reason(
    "github_app_rejected",
    "GitHub did not accept the app's ID and private key.",
    "Check the App ID and this machine's clock, or generate a new key on GitHub and enter it.",
    "admin",
)
APP_UNKNOWN = Reason(
    "github_app_unknown", "There is no such GitHub App here.", "Choose one from the Capabilities page.", "admin", 422
)
APP_NOT_CONNECTED = Reason(
    "github_app_not_connected", "The GitHub App is not connected.", "Open the app and enter a private key.", "admin"
)
MANIFEST_PENDING = Reason(
    "github_manifest_pending", "The app has not been created yet.", "An admin confirms it on GitHub.", "admin"
)
MANIFEST_EXPIRED = Reason(
    "github_manifest_expired", "Nobody created the app on GitHub within an hour.", "Create a new app.", "admin"
)
MANIFEST_STATE_MISMATCH = Reason(
    "github_manifest_state_mismatch",
    "This reply from GitHub does not answer a request of yours that is still open, so it was ignored.",
    "Start from the app's page in Warmgate, and stay signed in as the same person.",
    "admin",
    403,
)
MANIFEST_CODE_REJECTED = Reason(
    "github_manifest_code_rejected",
    "GitHub did not hand over the app's key: its code had expired or was already used.",
    "If the app exists on GitHub, generate a private key for it there and enter it here.",
    "admin",
)

# Repositories and their tokens

REPOSITORY_NAME_INVALID = Reason(
    "github_repository_name_invalid",
    "This is not the name of a repository.",
    "Enter `owner/name`, or paste the repository's address.",
    "admin",
    422,
)
NOT_INSTALLED = Reason(
    "github_app_not_installed",
    "The GitHub App is not installed on this repository, or there is no repository by this name.",
    "Check the name, install the app on the repository, then connect the repository again.",
    "admin",
)
INSTALLATION_SUSPENDED = Reason(
    "github_installation_suspended",
    "The app's installation is suspended, or may not be used from this network.",
    "Ask an owner of the GitHub account to check the installation and the IP allow list.",
    "admin",
)
PERMISSIONS_MISSING = Reason(
    "github_permissions_missing",
    "The app's installation lacks this repository or a permission that it needs.",
    "Give the installation the repository and the permissions on GitHub, or lower the repository's access here.",
    "admin",
)
TOKEN_TOO_WIDE = Reason(
    "github_token_too_wide",
    "GitHub minted a token with another scope than was asked for, so it was not used.",
    "Check that the GitHub address leads to GitHub itself.",
    "admin",
)
MINT_REPLY_LOST = Reason(
    "github_mint_reply_lost",
    "GitHub may have minted a token that never reached Warmgate, and only a token's holder can revoke it.",
    "Wait: it expires within an hour. To end it sooner, suspend the app's installation on GitHub.",
    "support",
)
