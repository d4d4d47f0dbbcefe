"""Whether a run may go on, and what its pod may do."""

from django.utils.timezone import now

from adminui.audit import sql
from adminui.capabilities import snapshots
from adminui.identity import gate
from adminui.identity.models import Agent
from adminui.reasons import Refused
from adminui.reasons import runs as reasons
from adminui.runs.models import Run
from agenthost.wire.binding import Operation, PermissionBinding, SandboxPolicy, issue_binding

DESTRUCTIVE = ("git push", "git reset --hard", "git clean", "rm -r", "rm -fr", "rm -R")
"""A command that holds one of these waits for a person, even once the run's commands are allowed."""


def out_of_time(run: Run) -> Refused | None:
    if run.deadline <= now():
        return Refused(reasons.RUN_OVERLONG)
    if run.credential_expires_at and run.credential_expires_at <= now():
        return Refused(reasons.CREDENTIAL_RAN_OUT)
    return None


def why_not(run: Run) -> Refused | None:
    """What the database alone can say, so a view may ask. Any of these lasts for the rest of the run."""
    agent = sql.by_id(Agent, run.agent_id)
    return out_of_time(run) or (gate.why_not(agent) if agent else Refused(reasons.AGENT_UNKNOWN)) or _ungranted(run)


def require(run: Run) -> None:
    """The whole gate, with a fresh read-back of the fence. For a worker: it may call Turnkey."""
    gate.require(run.agent_id)
    if refusal := out_of_time(run) or _ungranted(run):
        raise refusal


def _ungranted(run: Run) -> Refused | None:
    try:
        for purpose, reference in run.snapshots.items():
            snapshots.check(reference, run_id=run.pk, purpose=purpose)
    except Refused as refusal:
        return refusal
    return None


def binding(run: Run) -> PermissionBinding:
    has_files = run.workspace != Run.Workspace.NONE
    allowed = {
        Operation.OBSERVE: True,
        Operation.AGENTWEAVER_READ: not has_files,
        Operation.WORKSPACE_READ: has_files,
        Operation.WORKSPACE_SEARCH: has_files,
        Operation.WORKSPACE_WRITE: has_files and run.workspace != Run.Workspace.READ_ONLY,
        Operation.SHELL_EXECUTE: has_files,
        Operation.NETWORK_ACCESS: has_files and run.network,
        Operation.PREVIEW_MANAGE: has_files,
        Operation.HUMAN_INTERACTION: has_files,
    }
    policy = SandboxPolicy(
        repository_path=run.shared_directory or "/workspace",
        shell_enabled=has_files,
        network_enabled=allowed[Operation.NETWORK_ACCESS],
        destructive_command_patterns=DESTRUCTIVE,
        require_approval_for_all_shell=True,
    )
    return issue_binding(run_id=str(run.pk), operations=filter(allowed.get, allowed), policy=policy)
