"""A run's work, shaped for its page and the API."""

import json
import re
from dataclasses import dataclass
from typing import Any

from adminui.reasons import Refused, by_code
from adminui.runs.models import Entry, Run
from adminui.runs.work import changes, previews, publishing
from adminui.runs.work.models import ToolApproval
from agenthost.wire.a2a import EventType

_SHOWN_ELSEWHERE = ("agent.turn.start", EventType.SANDBOX, EventType.CHANGED, EventType.APPROVAL_RESOLVED)
_MAIN_ARGUMENTS = ("command", "pattern", "path", "title", "run_id", "state")
_LINE_KINDS = {"+": "added", "-": "removed", "@": "hunk"}


@dataclass
class ToolCall:
    tool: str
    arguments: dict[str, Any]
    state: str = "running"
    output: str = ""
    approval: ToolApproval | None = None

    @property
    def summary(self) -> str:
        return next((str(self.arguments[name]) for name in _MAIN_ARGUMENTS if name in self.arguments), "")

    @property
    def spelled_out(self) -> list[tuple[str, str]]:
        return [(name, it if isinstance(it, str) else json.dumps(it)) for name, it in self.arguments.items()]


def with_tool_calls(entries: list[Entry], approvals: dict[str, ToolApproval], *, ended: bool) -> list[Entry | ToolCall]:
    """Joins each call's events into one item."""
    items: list[Entry | ToolCall] = []
    calls: dict[str, ToolCall] = {}
    for entry in entries:
        kind, said = entry.get("type"), entry.get("payload", {})
        call = calls.get(str(said.get("callId")))
        if kind == EventType.TOOL_CALL:
            arguments = said.get("arguments")
            call = ToolCall(
                str(said.get("toolName")), arguments if isinstance(arguments, dict) else {"input": arguments}
            )
            call.state = "cancelled" if ended else "running"
            items.append(calls.setdefault(str(said.get("callId")), call))
        elif call and kind == EventType.TOOL_RESULT:
            call.state, call.output = "done", str(said.get("content"))
        elif call and kind == EventType.TOOL_ERROR:
            call.state, call.output = "failed", str(said.get("errorMessage"))
        elif calls and kind == EventType.APPROVAL_REQUIRED:
            next(reversed(calls.values())).approval = approvals.get(str(said.get("requestId")))
        elif kind not in _SHOWN_ELSEWHERE and str(entry.get("text", kind)).strip():
            items.append(entry)
    return items


def diff_sections(diff: str) -> list[tuple[str, list[tuple[str, str]]]]:
    """Each file's name, and its lines with their kinds."""
    sections = []
    for section in re.split(r"^diff --git ", diff, flags=re.MULTILINE)[1:]:
        names, *lines = section.removesuffix("\n").split("\n")
        start = next((number for number, line in enumerate(lines) if line.startswith("@@")), len(lines))
        notes = [("hunk", line) for line in lines[:start] if not line.startswith(("index ", "--- ", "+++ "))]
        name = names[len(names) // 2 + 1 :].strip('"').removeprefix("b/")  # with no renames, both halves are alike
        sections.append((name, notes + [(_LINE_KINDS.get(line[:1], ""), line) for line in lines[start:]]))
    return sections


def page_context(run: Run, with_content: bool) -> dict[str, Any]:
    saved = changes.of(run) if run.has_checkout else None
    return {
        "changes": saved,
        "diff": diff_sections(saved.diff) if saved and with_content else [],
        "publishing": bool(saved) and publishing.under_way(run),
        "preview": previews.of(run),
        "no_sandbox": Refused(by_code(run.sandbox_problem)) if run.sandbox_problem else None,
    }
