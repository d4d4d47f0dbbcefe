from adminui.audit.models import EventCode


class CapabilityEvent(EventCode):
    ADDED = "source.added", "Source added"
    CHANGED = "source.changed", "Source changed"
    CONNECTED = "source.connected", "Source connected"
    NOT_CONNECTED = "source.not_connected", "Source not connected"
    REVOKED = "source.revoked", "Source revoked"
    TEST_STARTED = "provider.test_started", "Test started"
    TEST_PASSED = "provider.test_passed", "Test passed"
    TEST_FAILED = "provider.test_failed", "Test failed"
    AUTHORIZATION_STARTED = "copilot.authorization_started", "Authorization started"
    TOKEN_REFRESHED = "copilot.token_refreshed", "Copilot token refreshed"
    AUTHORIZATION_LOST = "copilot.authorization_lost", "Authorization lost"
    APP_CODE_RECEIVED = "github_app.code_received", "GitHub sent the app's code"
    APP_KEY_ENTERED = "github_app.key_entered", "Private key entered"
    TOKEN_MINTED = "repository.token_minted", "Repository token minted"
    GRANTED = "grant.added", "Granted to a tag"
    GRANT_REVOKED = "grant.revoked", "Grant revoked"
    SNAPSHOT_CAPTURED = "snapshot.captured", "Capability snapshot captured"
