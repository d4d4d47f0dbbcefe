from adminui.audit.models import EventCode


class AccountEvent(EventCode):
    SIGNED_IN = "person.signed_in", "Signed in"
    SIGN_IN_FAILED = "person.sign_in_failed", "Sign-in failed"
    SIGNED_OUT = "person.signed_out", "Signed out"
    ADDED = "person.added", "Person added"
    ROLE_CHANGED = "person.role_changed", "Role changed"
    PASSWORD_SET = "person.password_set", "Password set"
    RECOVERED = "person.recovered", "Admin access recovered"
    REMOVED = "person.removed", "Person removed"
    TOKEN_CREATED = "token.created", "API token created"
    TOKEN_REVOKED = "token.revoked", "API token revoked"
