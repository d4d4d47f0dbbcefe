"""What the API takes and gives for runs. Prompts and answers are null for a role that may not read them."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from ninja import Field, Schema

from adminui.audit import sql
from adminui.operations import engine, timeline
from adminui.runs import transcript
from adminui.runs.launch import LAUNCH
from adminui.runs.models import Receipt, Run, Turn
from adminui.runs.work import display
from adminui.runs.work.models import ToolApproval
from adminui.runs.work.schemas import ToolApprovalOut, ToolCallOut, may_read
from adminui.web.schemas import Name, Resource, StepOut


class TurnIn(Schema):
    prompt: str


class RunIn(TurnIn):
    agent: Name
    provider: Annotated[Name, Field(description="Left out, a granted provider with a key comes before Copilot.")] = ""
    repository: Name = ""
    base_branch: Annotated[str, Field(description="Left out, the repository's default branch.")] = ""
    read_only: bool = False
    shared_directory: Annotated[str, Field(description="In place of a repository: a path under a shared root.")] = ""
    pool: Name = ""
    purpose: Run.Purpose = Run.Purpose.DEFAULT
    stepwise: bool = False


class TurnOut(Resource):
    number: int
    actor: str
    prompt: str | None
    answer: str | None
    tool_calls: list[ToolCallOut] | None
    input_tokens: int
    output_tokens: int
    sent_at: datetime | None
    ended_at: datetime | None

    @staticmethod
    def resolve_prompt(turn: Turn, context: dict[str, Any]) -> str | None:
        return turn.prompt if may_read(context) else None

    @staticmethod
    def resolve_answer(turn: Turn, context: dict[str, Any]) -> str | None:
        return (transcript.answer(turn) or None) if may_read(context) else None

    @staticmethod
    def resolve_tool_calls(turn: Turn, context: dict[str, Any]) -> list[display.ToolCall] | None:
        if not may_read(context):
            return None
        items = display.with_tool_calls(transcript.entries(turn), {}, ended=bool(turn.ended_at))
        return [item for item in items if isinstance(item, display.ToolCall)]


class ReceiptOut(Schema):
    purpose: str
    source: str = Field(alias="source_name")
    fingerprint: str
    pod_uid: str
    sent_at: datetime
    confirmed: bool
    expires_at: datetime | None
    note: str


class RunSummary(Resource):
    agent: str = Field(alias="agent_name")
    provider: str = Field(alias="provider_name")
    repository: str = Field(alias="repository_name")
    purpose: str
    launched_by: str
    retry_of: UUID | None = Field(alias="retry_of_id")
    created_at: datetime
    ended_at: datetime | None
    answer: Annotated[str | None, Field(description="The latest turn's, so far.")]

    @staticmethod
    def resolve_answer(run: Run, context: dict[str, Any]) -> str | None:
        return TurnOut.resolve_answer(list(run.turns.all())[-1], context)


class RunOut(RunSummary):
    pool: str
    pod_name: str
    pod_uid: str
    cold_start: bool
    workspace: str
    base_branch: str
    network: bool
    working_directory: str
    deadline: datetime
    launch_operation: UUID | None
    steps: list[StepOut]
    turns: list[TurnOut]
    approvals: list[ToolApprovalOut]
    receipts: list[ReceiptOut]

    @staticmethod
    def resolve_answer(run: Run, context: dict[str, Any]) -> str | None:
        return TurnOut.resolve_answer(RunOut.resolve_turns(run)[-1], context)

    @staticmethod
    def resolve_turns(run: Run) -> list[Turn]:
        return sql.find(Turn, run=run.pk)

    @staticmethod
    def resolve_approvals(run: Run) -> list[ToolApproval]:
        return sql.find(ToolApproval, run=run.pk)

    @staticmethod
    def resolve_receipts(run: Run) -> list[Receipt]:
        return sql.find(Receipt, run=run.pk)

    @staticmethod
    def resolve_launch_operation(run: Run) -> UUID | None:
        launch = engine.first_of(run.subject, LAUNCH)
        return launch.pk if launch else None

    @staticmethod
    def resolve_steps(run: Run) -> list[timeline.StepView]:
        launch = engine.first_of(run.subject, LAUNCH)
        return timeline.steps(launch) if launch else []


class PodOut(Schema):
    uid: str
    pool: str
    name: str
    state: str
    address: str
    pid: int | None
    run_id: UUID | None
    started_at: datetime
