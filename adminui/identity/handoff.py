"""What whoever runs an accepted agent needs to know."""

from adminui.identity.exports import handoff as exports
from adminui.identity.models import Agent

VERDICTS = {"blocked": "blocked, policy not named"}


def hand_off(agent: Agent) -> dict[str, str]:
    acceptance = agent.acceptance
    if acceptance is None:
        return {}
    results = {check["name"]: VERDICTS.get(check["verdict"], check["verdict"]) for check in acceptance.checks}
    return {
        "User id": acceptance.user_id,
        "Tag id": acceptance.tag_id,
        "DENY id": acceptance.deny_id,
        "Profile": acceptance.profile,
        "Host": acceptance.host,
        **results,
        **exports.lines(agent),
    }
