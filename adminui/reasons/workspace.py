"""Reasons about a run's work: its sandbox, workspace, repository, approvals and previews."""

from adminui.reasons import Reason
from agenthost.sandbox.bubblewrap import Problem
from agenthost.wire.work import WorkFailure

_USE_PATCH = "Download the patch from the run's page, and apply it with `git apply`."

# The sandbox

SANDBOX_NEEDS_LINUX = Reason(
    "sandbox_needs_linux",
    "Agents cannot run commands or previews, because the sandbox needs Linux. Their file and Git tools work.",
    "Run Warmgate on Linux, in a virtual machine if need be, or use a Kubernetes pool.",
    role="admin",
)
SANDBOX_NOT_INSTALLED = Reason(
    "sandbox_not_installed",
    "Agents cannot run commands or previews, because bubblewrap is not installed where pods run.",
    "Install it, for example with `apt install bubblewrap` or `dnf install bubblewrap`, then launch a new run.",
    role="admin",
)
SANDBOX_TOO_OLD = Reason(
    "sandbox_too_old",
    "Agents cannot run commands or previews, because this bubblewrap lacks `--bind-fd`.",
    "Upgrade bubblewrap to 0.10 or later, or to your distribution's latest update.",
    role="admin",
)
SANDBOX_FORBIDDEN = Reason(
    "sandbox_forbidden",
    "Agents cannot run commands or previews, because bubblewrap may not create its namespaces where pods run.",
    "Allow unprivileged user namespaces. On Ubuntu, load AppArmor's `bwrap-userns-restrict` profile. In Docker, set "
    "`seccomp`, `apparmor` and `systempaths` to `unconfined`. In Kubernetes, give the pod `hostUsers: false`, "
    "`procMount: Unmasked`, and seccomp and AppArmor profiles that allow them.",
    role="admin",
)

# The workspace

POD_LACKS_FEATURE = Reason(
    "pod_lacks_feature",
    "This pod is not Warmgate's own AgentHost, so it does not clone the repository, report changes or push.",
    "Launch on a pool that runs `warmgate-agent host`.",
)
WORKSPACE_CHOICE_INVALID = Reason(
    "workspace_choice_invalid", "These workspace choices do not fit.", "Change them and launch again.", status=422
)
SHARED_DIRECTORY_FORBIDDEN = Reason(
    "shared_directory_forbidden",
    "Runs may not share this directory.",
    "Choose one under a root in WARMGATE_SHARED_WORKSPACE_ROOTS, away from the data folder and the home folder.",
    status=422,
)
GIT_NOT_INSTALLED = Reason(
    "git_not_installed", "The pod has no Git to clone with.", "Install Git where pods run.", role="admin"
)
BASE_BRANCH_MISSING = Reason(
    "base_branch_missing",
    "The repository has no such base branch.",
    "Launch again with a branch that exists, or leave it empty for the default one.",
)
NO_WRITABLE_REPOSITORY = Reason(
    "no_writable_repository", "This run has no repository that it may change.", "Launch a run with one."
)
CHANGES_UNREADABLE = Reason(
    "changes_unreadable", "Git could not read the workspace's changes.", "Ask the agent to check its files."
)
CHANGES_TOO_LARGE = Reason(
    "changes_too_large",
    "The changes pass the size limit: 8 MiB for a patch, and 64 MiB for a push.",
    "While the run is live, push its branch, or ask the agent to remove or ignore large generated files.",
)
LAST_CHANGES_NOT_SAVED = Reason(
    "last_changes_not_saved",
    "The pod did not report its changes in time for the release.",
    "What is shown was saved after the agent's last finished tool call.",
)
NO_PATCH = Reason("no_patch", "This run has no unpushed changes saved.", "Look at its branch instead.", status=404)

# The repository

NOTHING_TO_PUSH = Reason("nothing_to_push", "The run has changed nothing.", "Ask the agent for a change first.")
REPOSITORY_TOKEN_REJECTED = Reason(
    "pod_repository_token_rejected",
    "GitHub did not accept the run's repository token. It lasts an hour, and ends with its grant.",
    _USE_PATCH,
)
REPOSITORY_UNREACHABLE = Reason(
    "pod_repository_unreachable",
    "The pod could not reach the repository.",
    "Check GitHub's status and that pods may connect to it, then try again.",
)
PUSH_REJECTED = Reason(
    "push_rejected",
    "GitHub refused the push. A rule may protect the branch or a changed file, or someone else pushed to it.",
    _USE_PATCH,
)
PULL_REQUEST_REJECTED = Reason(
    "pull_request_rejected", "GitHub refused the pull request.", "Open it on GitHub, from the run's branch."
)

# Approvals

APPROVAL_CLOSED = Reason(
    "approval_closed", "This tool call no longer waits for a decision.", "See its outcome on the run's page."
)
APPROVAL_NOT_STANDING = Reason(
    "approval_not_standing", "Only commands can be approved for a whole run.", "Approve this call alone.", status=422
)

# Previews

PREVIEW_FORBIDDEN = Reason(
    "preview_forbidden",
    "This run may not start a preview there.",
    "Use a run with a workspace, and a folder inside it.",
)
POD_LACKS_PREVIEWS = Reason("pod_lacks_previews", "This pod has no preview runner.", POD_LACKS_FEATURE.action)
PREVIEW_RUNNING = Reason("preview_running", "This run already has a preview.", "Stop it first.")
PREVIEW_GONE = Reason("preview_gone", "The preview is not running.", "Read its output, and start it again.")
PREVIEW_NO_PORT = Reason(
    "preview_no_port", "The preview runs, but listens on no port yet.", "Probe it again, or check its command."
)

EXPLAIN_MISSING_CHANGES = (POD_LACKS_FEATURE, CHANGES_TOO_LARGE, CHANGES_UNREADABLE)
BY_POD_CODE: dict[str, Reason] = {
    Problem.NOT_LINUX: SANDBOX_NEEDS_LINUX,
    Problem.NOT_INSTALLED: SANDBOX_NOT_INSTALLED,
    Problem.TOO_OLD: SANDBOX_TOO_OLD,
    Problem.FORBIDDEN: SANDBOX_FORBIDDEN,
    WorkFailure.NO_GIT: GIT_NOT_INSTALLED,
    WorkFailure.BRANCH_MISSING: BASE_BRANCH_MISSING,
    WorkFailure.PATH_FORBIDDEN: SHARED_DIRECTORY_FORBIDDEN,
    WorkFailure.NO_REPOSITORY: NO_WRITABLE_REPOSITORY,
    WorkFailure.UNREADABLE: CHANGES_UNREADABLE,
    WorkFailure.TOO_LARGE: CHANGES_TOO_LARGE,
    WorkFailure.NOTHING_TO_PUSH: NOTHING_TO_PUSH,
    WorkFailure.TOKEN_REJECTED: REPOSITORY_TOKEN_REJECTED,
    WorkFailure.UNREACHABLE: REPOSITORY_UNREACHABLE,
    WorkFailure.PUSH_REJECTED: PUSH_REJECTED,
    WorkFailure.PULL_REJECTED: PULL_REQUEST_REJECTED,
    WorkFailure.PREVIEW_FORBIDDEN: PREVIEW_FORBIDDEN,
    WorkFailure.PREVIEW_UNKNOWN: PREVIEW_GONE,
    WorkFailure.PREVIEW_LIMIT: PREVIEW_RUNNING,
}
