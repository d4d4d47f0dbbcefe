"""Reading, searching and changing the workspace's files."""

from functools import partial

from pydantic import BaseModel, Field

from agenthost.models import Tool
from agenthost.sandbox.runner import Sandbox
from agenthost.tools import MAX_RESULT_BYTES, declined, typed_tool
from agenthost.wire.binding import Operation, PermissionBinding


class Read(BaseModel):
    path: str
    first_line: int = Field(1, ge=1)


class Write(BaseModel):
    path: str
    content: str


class Edit(BaseModel):
    path: str
    old: str = Field(min_length=1)
    new: str


class Listing(BaseModel):
    path: str = "."
    glob: str = "*"


class Search(Listing):
    pattern: str


_TOOLS: list[tuple[str, Operation, type[BaseModel], str]] = [
    ("read_file", Operation.WORKSPACE_READ, Read, "Read a text file, 500 lines at a time."),
    ("list_files", Operation.WORKSPACE_READ, Listing, "List the files below a folder whose path matches a glob."),
    ("search_files", Operation.WORKSPACE_SEARCH, Search, "Find the lines that match a regular expression."),
    ("write_file", Operation.WORKSPACE_WRITE, Write, "Create a text file, or replace all of it."),
    ("edit_file", Operation.WORKSPACE_WRITE, Edit, "Replace text that occurs exactly once in a file."),
]
CHANGING = {name for name, needs, _, _ in _TOOLS if needs is Operation.WORKSPACE_WRITE}


def file_tools(sandbox: Sandbox, binding: PermissionBinding) -> list[Tool]:
    async def use(name: str, arguments: BaseModel) -> str:
        limit = min(MAX_RESULT_BYTES, binding.policy.max_output_bytes)
        outcome = await sandbox.file_tool(name, arguments.model_dump(), writable=name in CHANGING, limit=limit)
        if outcome.code != 0:
            raise declined(outcome.output.text or "The tool failed, or took too long.")
        return outcome.output.text

    return [
        typed_tool(name, description, shape, partial(use, name))
        for name, needs, shape, description in _TOOLS
        if binding.allows(needs) and (sandbox.workspace.writable or name not in CHANGING)
    ]
