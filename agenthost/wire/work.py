"""A run's work on files: what Warmgate adds to `/configure`, and the routes for changes, approvals and previews."""

import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import PurePath
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from agenthost.wire.base import Text, WireModel

CHANGES_PATH = "/workspace/changes"
PUSH_PATH = "/workspace/push"
PULL_REQUEST_PATH = "/workspace/pull-request"
APPROVE_PATH = "/tool-approvals"
DENY_PATH = "/tool-denials"
PREVIEWS_PATH = "/preview-runner/processes"

COMMAND_TOOL = "run_command"
LONGEST_COMMAND = 8000
MAX_DIFF_BYTES = 256 * 1024
MAX_PATCH_BYTES = 8 * 1024 * 1024
MAX_FILES_LISTED = 500

_NOT_A_BRANCH = re.compile(r"^[-/.]|[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$|^@$")


class WorkFailure(StrEnum):
    NO_GIT = "workspace_git_missing"
    BRANCH_MISSING = "workspace_branch_missing"
    PATH_FORBIDDEN = "workspace_path_forbidden"
    NO_REPOSITORY = "workspace_no_repository"
    UNREADABLE = "workspace_unreadable"
    TOO_LARGE = "workspace_changes_too_large"
    NOTHING_TO_PUSH = "workspace_nothing_to_push"
    NOT_PUSHED = "workspace_not_pushed"
    TOKEN_REJECTED = "repository_token_rejected"
    UNREACHABLE = "repository_unreachable"
    PUSH_REJECTED = "repository_push_rejected"
    PULL_REJECTED = "repository_pull_rejected"
    PREVIEW_FORBIDDEN = "preview_forbidden"
    PREVIEW_UNKNOWN = "preview_unknown"
    PREVIEW_LIMIT = "preview_limit"


def branch_name(name: str) -> str:
    """Git's rules for a branch, which also keep it from reading as an option or as part of a refspec."""
    name = name.strip().removeprefix("refs/heads/")
    if not 0 < len(name) <= 255 or _NOT_A_BRANCH.search(name) or not name.isprintable():
        raise ValueError("must be the name of a Git branch")
    return name


def own_branch(run_id: object) -> str:
    """The only branch that a run can push."""
    return f"warmgate/{run_id}"


def may_share(path: PurePath, *, roots: Sequence[PurePath], protected: Sequence[PurePath]) -> bool:
    """For resolved paths. A root that holds a protected folder opens nothing in that folder, or above it."""

    def exposes(folder: PurePath, root: PurePath) -> bool:
        return folder.is_relative_to(path) or (path.is_relative_to(folder) and folder.is_relative_to(root))

    return any(path.is_relative_to(root) and not any(exposes(folder, root) for folder in protected) for root in roots)


Branch = Annotated[str, AfterValidator(branch_name)]
ObjectId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40,64}$")]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Command = Annotated[Text, StringConstraints(max_length=LONGEST_COMMAND, pattern=r"^[^\x00]*$")]
Port = Annotated[int, Field(ge=1, le=65535)]
UrlPath = Annotated[str, StringConstraints(pattern=r"^/[!-~]{0,500}$")]


class ChangedFile(WireModel):
    path: str
    added: Count | None = None
    removed: Count | None = None
    """Both are None for a binary file."""


class ChangeReport(WireModel):
    base_commit: ObjectId
    pushed_commit: ObjectId | None = None
    pull_number: Count | None = None
    file_count: Count = 0
    files: Annotated[list[ChangedFile], Field(max_length=MAX_FILES_LISTED)] = []
    diff: str = Field("", repr=False)
    """Against the base, for reading."""
    diff_cut: bool = False
    unpushed: bool = False
    patch: str = Field("", repr=False)
    """In base64: what is not pushed, for `git apply`. Empty if that is too large."""


class Publication(WireModel):
    """A commit's or a pull request's words."""

    title: Annotated[Text, StringConstraints(max_length=250, pattern=r"^[^\x00]*$")]
    body: Annotated[str, StringConstraints(max_length=LONGEST_COMMAND, pattern=r"^[^\x00]*$")] = ""


class Decision(WireModel):
    request_id: Text
    run_id: str | None = None


class PreviewStart(WireModel):
    command: Command
    cwd: Text
    run_id: str | None = None


class PreviewObserve(WireModel):
    timeout_seconds: Annotated[float, Field(ge=0)] = 60
    health_path: UrlPath = "/"


class PreviewCheck(WireModel):
    port: Port
    path: UrlPath = "/"
