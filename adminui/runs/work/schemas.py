"""What the API takes and gives for a run's work. Content is null for a role that may not read it."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from ninja import Field, Schema

from adminui.accounts.access import user_of
from adminui.accounts.roles import Permission
from adminui.runs.work import publishing
from adminui.runs.work.models import Changes, Preview, ToolApproval
from adminui.web.schemas import Resource


def may_read(context: dict[str, Any]) -> bool:
    return user_of(context["request"]).can(Permission.READ_CONTENT)


class ToolCallOut(Schema):
    tool: str
    arguments: dict[str, Any]
    state: str
    output: str


class ApprovalIn(Schema):
    standing: Annotated[bool, Field(description="Also approves the run's later commands, except destructive ones.")] = (
        False
    )


class ToolApprovalOut(Resource):
    run_id: UUID
    tool: str
    intention: str | None
    standing: bool
    decided_by: str
    created_at: datetime
    expires_at: datetime
    decided_at: datetime | None

    @staticmethod
    def resolve_intention(approval: ToolApproval, context: dict[str, Any]) -> str | None:
        return approval.intention if may_read(context) else None


class ChangedFileOut(Schema):
    path: str
    added: int | None
    removed: int | None


class ChangesOut(Resource):
    id: UUID = Field(alias="run_id")
    state: Annotated[str, Field(description="`unchanged`, `unpushed`, `publishing` or `pushed`.")]
    branch: str
    base_commit: str
    pushed_commit: str
    pull_number: int | None
    pull_url: str
    file_count: int
    files: list[ChangedFileOut] | None
    diff: str | None
    diff_cut: bool
    patch_size: int
    saved_at: datetime | None

    @staticmethod
    def resolve_state(changes: Changes) -> str:
        if publishing.under_way(changes.run):
            return "publishing"
        return "unpushed" if changes.unpushed else "pushed" if changes.pushed_commit else "unchanged"

    @staticmethod
    def resolve_files(changes: Changes, context: dict[str, Any]) -> Any:
        return changes.files if may_read(context) else None

    @staticmethod
    def resolve_diff(changes: Changes, context: dict[str, Any]) -> str | None:
        return changes.diff if may_read(context) else None


class PreviewIn(Schema):
    command: str
    path: Annotated[str, Field(description="What a probe asks for.")] = "/"


class PreviewOut(Resource):
    id: UUID = Field(alias="run_id")
    command: str | None
    log: str | None
    port: int
    healthy: bool
    status_code: int | None
    probed_at: datetime | None

    @staticmethod
    def resolve_command(preview: Preview, context: dict[str, Any]) -> str | None:
        return preview.command if may_read(context) else None

    @staticmethod
    def resolve_log(preview: Preview, context: dict[str, Any]) -> str | None:
        return preview.log if may_read(context) else None
