"""Whether Warmgate's own Turnkey user may make the changes that it needs to."""

from dataclasses import dataclass

from adminui.clients.turnkey import expressions
from adminui.clients.turnkey.models import Effect
from adminui.identity import selection
from adminui.identity.models import Member, Policy

# What Warmgate submits: the activity's kind, its version, and its resource.
_TO_PROVISION = [("CREATE_USER_TAG", "", "USER"), ("CREATE_POLICY", "_V3", "POLICY"), ("CREATE_USERS", "_V4", "USER")]
_TO_MAINTAIN = [
    ("UPDATE_USER_TAG", "", "USER"),
    ("DELETE_USERS", "", "USER"),
    ("UPDATE_POLICY", "_V2", "POLICY"),
    ("CREATE_API_KEYS", "_V2", "CREDENTIAL"),
    ("DELETE_API_KEYS", "", "CREDENTIAL"),
]


@dataclass(frozen=True)
class Authority:
    can_provision: bool
    summary: str
    missing: list[str]


def of(member: Member, policies: dict[str, Policy], threshold: int) -> Authority:
    ours = [policy for policy in policies.values() if selection.selects(policy, member)]

    def lacking(needs: list[tuple[str, str, str]]) -> list[str]:
        return [kind for kind, version, resource in needs if not _allowed(ours, kind, version, resource)]

    missing = lacking(_TO_PROVISION + _TO_MAINTAIN)
    if member.is_root and threshold == 1:
        return Authority(True, "A root user, with a threshold of 1: its changes apply at once.", [])
    if member.is_root:
        unless = "that no policy allows " if len(missing) < len(_TO_PROVISION + _TO_MAINTAIN) else ""
        return Authority(
            True, f"A root user, with a threshold of {threshold}: each change {unless}waits for votes.", []
        )
    if lacking(_TO_PROVISION):
        return Authority(False, "Not a root user, and the policies do not let it provision.", missing)
    return Authority(True, "A provisioner outside the root quorum, which policies allow to write.", missing)


def _allowed(policies: list[Policy], kind: str, version: str, resource: str) -> bool:
    activity = {"type": f"ACTIVITY_TYPE_{kind}{version}", "kind": kind, "resource": resource, "action": kind[:6]}
    return {policy.effect for policy in policies if selection.covers(policy, activity)} == {Effect.ALLOW}


def provisioner_policies(user_id: str) -> list[Policy]:
    """What a root user creates so that Warmgate can do its work outside the root quorum."""
    consensus = f"approvers.any(user, user.id == {expressions.quote(user_id)})"
    return [
        Policy(
            name=f"warmgate-{name}", effect=Effect.ALLOW, consensus=consensus, condition=f"activity.resource == '{it}'"
        )
        for name, it in (("users", "USER"), ("policies", "POLICY"), ("credentials", "CREDENTIAL"))
    ]
