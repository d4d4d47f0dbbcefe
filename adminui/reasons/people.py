"""Reasons about people and their tokens."""

from adminui.reasons import Reason

NAME_TAKEN = Reason("person_name_taken", "Someone already has this username.", "Choose another.", "admin")
LAST_ADMIN = Reason("last_admin", "This would leave nobody with the admin role.", "Make another admin first.", "admin")
UNKNOWN = Reason("person_unknown", "Nobody has this username.", "Look it up on the People page.", "admin", 404)
NAME_UNUSABLE = Reason(
    "person_name_unusable",
    "This cannot be a username.",
    "Use up to 150 letters, digits and `@.+-_`, and none of `warmgate`, `anonymous` and `terminal`.",
    role="admin",
    status=422,
)
WEAK_PASSWORD = Reason("password_weak", "This password is too easy to guess.", "Choose another.", "support", 422)
WRONG_PASSWORD = Reason("password_wrong", "That is not your present password.", "Type it again.", "support", 422)
TOO_MANY_ATTEMPTS = Reason(
    "too_many_attempts",
    "There have been too many attempts.",
    "Wait five minutes and try again. A locked-out admin can run `warmgate recover USER` on the server.",
    role="support",
    status=429,
)
NO_ROLE = Reason(
    "no_role",
    "You are signed in, but have no role here.",
    "Ask an admin to add you to a group that has one, then sign out and in again.",
    role="admin",
    status=403,
)
SSO_MANAGED = Reason(
    "person_managed_by_sso",
    "This person uses single sign-on, so their groups decide their role and they have no password here.",
    "Change their groups at the identity provider, or use another username.",
    role="admin",
)
SSO_FAILED = Reason(
    "sso_failed",
    "Single sign-on did not complete.",
    "Try again. If it keeps failing, ask an admin to check the `WARMGATE_OIDC_*` settings.",
    role="admin",
    status=401,
)
