"""Reasons about the secret store. None of them means that a secret is missing, or gone."""

from adminui.reasons import Reason

UNAVAILABLE = Reason(
    "secret_store_unavailable",
    "The secret store did not answer.",
    "Check that it is running, unsealed and reachable from the console, then try again.",
    role="admin",
    status=503,
)
DENIED = Reason(
    "secret_store_denied",
    "The secret store refused the console's credential.",
    "Renew the credential, or give it the permissions that docs/secret-stores.md lists.",
    role="admin",
    status=503,
)
MISCONFIGURED = Reason(
    "secret_store_misconfigured",
    "The secret store's settings cannot work.",
    "Correct the setting and restart the console; docs/secret-stores.md lists them.",
    role="admin",
    status=503,
)
NOT_PURGED = Reason(
    "secret_not_purged",
    "Key Vault deleted the secret but refused to purge it, so it can still be recovered.",
    "Allow the console to purge. If the vault has purge protection, set `WARMGATE_AZURE_DELETION=soft`.",
    role="admin",
    status=503,
)
NOT_MOVED = Reason(
    "secrets_not_moved",
    "The database still holds secrets, and another store is in use.",
    "Run `warmgate secrets move`.",
    role="admin",
    status=503,
)
MOVE_CONFLICT = Reason(
    "secret_move_conflict",
    "The database and the store hold different values under one name.",
    "Run it again with `--prefer database` or `--prefer store`.",
    role="admin",
)
KEY_LOST = Reason(
    "encryption_key_lost",
    "The database holds secrets, but there is no encryption key.",
    "Restore encryption.key in the data folder or set WARMGATE_ENCRYPTION_KEY. "
    "If it is gone for good, run `warmgate secrets discard-unreadable`.",
    role="admin",
    status=503,
)
KEY_IN_SETTING = Reason(
    "encryption_key_in_setting",
    "The encryption key comes from WARMGATE_ENCRYPTION_KEY, which a command cannot change.",
    "Set it to `NEW,OLD` on every replica, run `warmgate secrets rotate-key`, then set it to `NEW`.",
    role="admin",
)
MISPLACED = Reason(
    "secret_misplaced",
    "That looks like a private key, an API key or a token, and none belongs there. Warmgate did not keep it.",
    "Check what you pasted, and send it again without the secret.",
    role="support",
    status=422,
)
