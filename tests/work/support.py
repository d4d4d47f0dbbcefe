import json
import subprocess

from adminui.runs import turns
from adminui.runs.work import approvals, display
from tests.fixtures.runs import fresh
from tests.waiting import until


def call(tool, **arguments):
    """A line of a prompt that makes the stand-in model call a tool."""
    return f"[stand-in: call {tool} {json.dumps(arguments)}]\n"


def sh(command, **more):
    return call("run_command", command=command, **more)


def asked(run):
    return until(approvals.waiting().filter(run=run).first)


def reaches(run, *states):
    until(lambda: fresh(run).state in states)
    return fresh(run)


def finish(run):
    """Approves each call until the turn ends. Returns the turn's tool calls."""

    def over():
        if approval := approvals.waiting().filter(run=run).first():
            approvals.decide(approval, approve=True)
        return fresh(run).state in ("ready", "released", "refused", "failed")

    until(over, timeout=30)
    turn = run.turns.last()
    assert turn.state == "completed", (turn.refusal, fresh(run).refusal)
    return [it for it in display.with_tool_calls(turn.transcript, {}, ended=True) if isinstance(it, display.ToolCall)]


def tell(run, *lines):
    turns.follow_up(run, prompt="".join(lines))
    return finish(run)


def git(folder, *arguments):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(["git", "-C", folder, *who, *arguments], check=True, capture_output=True)
    return done.stdout.decode().strip()
