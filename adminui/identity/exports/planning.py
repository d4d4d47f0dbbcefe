"""Which probe exports prove an agent's grants. Policies see only properties, so a probe can stand for a secret."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from adminui.identity.drift.mirror import Directory
from adminui.identity.exports import policies
from adminui.identity.exports.models import Expectation, ProbeExport, Secret
from adminui.identity.exports.policies import APPROVAL, COLUMNS, UNILATERAL, Grant
from adminui.identity.models import Agent
from adminui.reasons import Refused, general
from adminui.reasons import exports as reasons
from agenthost.wire.exports import MOST_SECRETS

MOST_BOUNDARIES = 6
"""Of the others. With the agent's own checks, that is as many exports as a host stamps at once."""
NOWHERE = "warmgate-probe"


@dataclass(frozen=True)
class Wishes:
    """Each may be left out."""

    scope: str = ""
    unilateral_like: str = ""
    approval_like: str = ""
    """The name of a secret whose properties that probe takes."""
    name_prefix: str = ""
    only_unilateral: bool = True


@dataclass
class Plan:
    scope: str
    policy_ids: list[str]
    probes: list[dict[str, str]] = field(default_factory=list)
    checks: list[ProbeExport] = field(default_factory=list)

    def add(
        self, name: str, expects: Expectation, expected: str, *like: dict[str, str], copies: Sequence[str] = ()
    ) -> None:
        for properties in like:
            if properties not in self.probes:
                self.probes.append(properties)
        probes = sorted({self.probes.index(properties) for properties in like})
        if len(probes) > MOST_SECRETS:
            raise Refused(general.INVALID_INPUT, f"The prefix selects over {MOST_SECRETS} kinds of secret. Narrow it.")
        self.checks.append(
            ProbeExport(
                name=name, expects=expects, expected=expected, probes=probes, copies=list(copies), observed="",
                verdict="", activity_id="", fingerprint="", reason_code="", reason_detail="",
            )
        )  # fmt: skip


def start_up_line(profile: str, prefix: str, column: str = UNILATERAL) -> str:
    words = ["tk", "--profile", profile or "agent", "secret", "env", "--name-prefix", prefix]
    return shlex.join([*words, *(["--property", f"consensus={column}"] if column else [])])


def grants_for(agent: Agent, directory: Directory, scope: str = "") -> tuple[str, list[Grant]]:
    """The scope to prove, empty if the agent has only shared grants, and the grants that cover it."""
    its = policies.meant_for(directory.members.get(agent.user_id), policies.grants(directory))
    asked = scope.strip().removesuffix("/")
    scope = next((each.scope for each in its if each.scope and asked.lower() in ("", each.scope.lower())), asked)
    covering = [grant for grant in its if grant.scope in ("", scope)]
    if not covering:
        raise Refused(reasons.NO_GRANT, "None covers that scope." if its else "")
    return scope, covering


def plan(agent: Agent, directory: Directory, secrets: dict[str, Secret], wishes: Wishes) -> Plan:
    scope, covering = grants_for(agent, directory, wishes.scope)
    made = Plan(scope, sorted(grant.policy.pk for grant in covering))
    columns = [column for column in COLUMNS if any(grant.column == column for grant in covering)]
    own = {column: {"consensus": column, "scope": scope or NOWHERE} for column in COLUMNS}
    sought: list[tuple[Expectation, str, str]] = [
        ("unilateral", wishes.unilateral_like, "Completes on the agent's vote alone"),
        (
            "approval",
            wishes.approval_like,
            "Pending until a `human-approver` outside the root quorum votes, then completes",
        ),
    ]
    for column, like, expected in sought:
        if like and like not in secrets:
            raise Refused(general.NOT_FOUND, "The secret to copy is gone.")
        if like or column in columns:
            properties = secrets[like].properties if like else own[column]
            made.add(f"{column} export", column, expected, properties, copies=[like] if like else [])
    _add_boundaries(made, agent, directory, own[columns[0]])
    if wishes.name_prefix or (scope and UNILATERAL in columns):
        _add_start_up(made, agent, secrets, wishes)
    return made


def _add_boundaries(made: Plan, agent: Agent, directory: Directory, own: dict[str, str]) -> None:
    grants = policies.grants(directory)
    its = {grant.scope for grant in policies.meant_for(directory.members.get(agent.user_id), grants)}
    others = sorted({grant.scope for grant in grants} - its - {"", made.scope}) or ([NOWHERE] if its != {""} else [])
    for scope in others[:MOST_BOUNDARIES]:
        for column in (UNILATERAL, APPROVAL):
            name = f"another boundary: {scope}, {column}"
            made.add(name, "refused", "403, refused by policy", {"consensus": column, "scope": scope})
    if others:
        foreign = {"consensus": own["consensus"], "scope": others[0]}
        expected = f"403 for a selection of one secret of its own and one of `{others[0]}`"
        made.add("another boundary, in a prefix selection", "refused", expected, own, foreign)


def _add_start_up(made: Plan, agent: Agent, secrets: dict[str, Secret], wishes: Wishes) -> None:
    prefix, column = wishes.name_prefix or f"{made.scope}/", UNILATERAL if wishes.only_unilateral else ""
    selected = [
        secret
        for name, secret in sorted(secrets.items())
        if name.startswith(prefix) and column in ("", secret.consensus) and not secret.is_probe
    ]
    if selected:
        expected = f"What `{start_up_line(agent.profile, prefix, column)}` selects completes at once"
        like = (secret.properties for secret in selected)
        made.add("start-up selection", "start-up", expected, *like, copies=[secret.name for secret in selected])
    elif wishes.name_prefix:
        raise Refused(reasons.SELECTS_NOTHING)
