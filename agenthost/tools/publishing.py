"""Pushing the run's branch and opening its pull request. The model chooses only the words."""

from agenthost.git.checkout import Checkout
from agenthost.models import Tool
from agenthost.tools import declined, typed_tool
from agenthost.tools.approvals import Ask
from agenthost.wire.work import Publication

PUSH_TOOL, PULL_TOOL = "push_branch", "open_pull_request"


def publishing_tools(checkout: Checkout, ask: Ask) -> list[Tool]:
    remote = checkout.remote
    if not (remote and checkout.can_publish):
        return []

    async def push(words: Publication) -> str:
        tree = await checkout.snapshot()  # first, so that what is pushed is what was approved
        if not (summary := await checkout.unpushed_summary(tree)):
            raise declined("There is nothing new to push.")
        await ask(PUSH_TOOL, _shown(f"Push to {remote.name}, branch {checkout.branch}", words, summary), each_time=True)
        await checkout.push(tree, words)
        return f"Pushed to {checkout.branch}."

    async def open_pull(words: Publication) -> str:
        checkout.require_pushed()
        await ask(PULL_TOOL, _shown(f"Ask to merge into {remote.base_branch} of {remote.name}", words), each_time=True)
        return f"Pull request #{await checkout.open_pull_request(words)} is open."

    return [
        typed_tool(PUSH_TOOL, "Commit all changed files, and push them to this run's own branch.", Publication, push),
        typed_tool(PULL_TOOL, "Open a pull request for the pushed branch.", Publication, open_pull),
    ]


def _shown(action: str, words: Publication, summary: str = "") -> str:
    return "\n\n".join(filter(None, [action, summary, words.title, words.body]))
