"""What the hand-off says about an agent's exports."""

from adminui.identity.drift.mirror import Directory
from adminui.identity.exports import planning, policies
from adminui.identity.exports.models import PROBE_PREFIX, ExportProof, Secret
from adminui.identity.exports.policies import APPROVAL, COLUMNS, UNILATERAL, Grant
from adminui.identity.models import Agent, Member, Policy, Tag
from agenthost.wire import exports

MOST_LINES = 8


def lines(agent: Agent) -> dict[str, str]:
    """Empty for an agent with no grant."""
    its = _grants(agent)
    if not its:
        return {}
    scopes = sorted({grant.scope for grant in its})
    return {
        "Export policy ids": ", ".join(grant.policy.pk for grant in its),
        "Export column": "; ".join(
            f"{' and '.join(_columns(its, each))} in {each or 'every scope'}" for each in scopes
        ),
        "Export proof": _proof(agent, its),
        **_start_up(agent, its, scopes),
    }


def _grants(agent: Agent) -> list[Grant]:
    """Hosts poll for the hand-off, so only the policies that name one of the agent's tags are parsed."""
    about_exports = Policy.objects.filter(condition__contains=exports.TYPE)
    member = Member.objects.filter(pk=agent.user_id).first() if about_exports else None
    if member is None:
        return []
    naming = {each.pk: each for each in about_exports if any(tag_id in each.consensus for tag_id in member.tag_ids)}
    grants = policies.grants(Directory({str(tag.pk): tag for tag in Tag.objects.all()}, naming, {}))
    return [grant for grant in policies.meant_for(member, grants) if not grant.by_name]


def _columns(grants: list[Grant], scope: str) -> list[str]:
    return [column for column in COLUMNS if any(each.column == column and each.scope in ("", scope) for each in grants)]


def _proof(agent: Agent, grants: list[Grant]) -> str:
    ended = ExportProof.objects.filter(agent=agent).exclude(ended_at=None).exclude(reason_code="cancelled")
    latest = ended.order_by("pk").last()
    if latest is None:
        return "not run"
    if latest.refusal:
        return f"not passed ({latest.reason_code})"
    is_current = latest.policy_ids == sorted(each.policy.pk for each in grants if each.scope in ("", latest.scope))
    return f"passed in {latest.scope or 'every scope'}" if is_current else "not run since its grants changed"


def _start_up(agent: Agent, grants: list[Grant], scopes: list[str]) -> dict[str, str]:
    if "" in scopes:
        in_use = Secret.objects.exclude(name__startswith=PROBE_PREFIX).values_list("scope", flat=True).distinct()
        scopes = sorted({*scopes, *in_use} - {""}) or ["SCOPE"]
    return {
        "Start-up" if len(scopes) == 1 else f"Start-up, {scope}": planning.start_up_line(
            agent.profile, f"{scope}/", UNILATERAL if UNILATERAL in _columns(grants, scope) else APPROVAL
        )
        for scope in scopes[:MOST_LINES]
    }
