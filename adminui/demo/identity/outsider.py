"""The stand-in's own root user, who changes the organization without telling Warmgate."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from adminui.clients.turnkey import Turnkey, require_completed, writes
from adminui.identity.drift import fence
from adminui.identity.models import Agent
from agenthost.wire.stamp import Key

OFFICE_HOURS = "CronSpan('0 9 * * 1-5', '8h', 'UTC')"


@dataclass(frozen=True)
class Outsider:
    """Each method that takes an accepted agent produces the finding that it is named after."""

    turnkey: Turnkey

    def do(self, write: writes.Write) -> dict[str, Any]:
        return require_completed(self.turnkey.submit(write)).output

    def _edit_deny(self, agent: Agent, **content: str) -> None:
        self.do(writes.update_policy(_fence(agent).deny_id, **content))

    def _add_key(self, agent: Agent, public_key: str = "", seconds: int | None = None) -> None:
        key = writes.NewKey(f"laptop-{uuid4().hex[:4]}", public_key or Key.generate().public_key, seconds)
        self.do(writes.create_api_keys(agent.user_id, key))

    def extra_key(self, agent: Agent) -> None:
        self._add_key(agent)

    def extra_authenticator(self, agent: Agent) -> None:
        attestation = {
            "credentialId": uuid4().hex,
            "clientDataJson": "e30",
            "attestationObject": "oA",
            "transports": [],
        }
        passkey = {"authenticatorName": "passkey", "challenge": "AA", "attestation": attestation}
        parameters = {"userId": agent.user_id, "authenticators": [passkey]}
        self.do(writes.Write("ACTIVITY_TYPE_CREATE_AUTHENTICATORS_V2", parameters))

    def extra_oauth_provider(self, agent: Agent) -> None:
        claims = {"iss": "https://id.example", "sub": agent.user_id, "aud": "app"}
        parameters = {"userId": agent.user_id, "oauthProviders": [{"providerName": "sign-in", "oidcClaims": claims}]}
        self.do(writes.Write("ACTIVITY_TYPE_CREATE_OAUTH_PROVIDERS_V2", parameters))

    def enrolled_key_deleted(self, agent: Agent) -> None:
        enrolled = [key.api_key_id for key in self.turnkey.api_keys(agent.user_id)]
        self._add_key(agent)  # Turnkey leaves no user without a permanent key
        self.do(writes.delete_api_keys(agent.user_id, *enrolled))

    def key_expires(self, agent: Agent) -> None:
        self.enrolled_key_deleted(agent)
        self._add_key(agent, agent.public_key, seconds=3600)

    def agent_untagged(self, agent: Agent) -> None:
        self.do(writes.update_user_tag(_fence(agent).tag_id, remove=[agent.user_id]))

    def agent_in_root_quorum(self, agent: Agent) -> None:
        quorum = self.turnkey.root_quorum()
        self.do(writes.update_root_quorum(quorum.threshold, [*quorum.user_ids, agent.user_id]))

    def agent_user_deleted(self, agent: Agent) -> None:
        self.do(writes.delete_users(agent.user_id))

    def deny_deleted(self, agent: Agent) -> None:
        self.do(writes.delete_policy(_fence(agent).deny_id))

    def deny_edited(self, agent: Agent) -> None:
        self._edit_deny(agent, condition=f"{fence.CONDITION} && activity.action == 'DELETE'")

    def deny_time_limited(self, agent: Agent) -> None:
        self._edit_deny(agent, time=OFFICE_HOURS)

    def deny_wrong_tag(self, agent: Agent) -> None:
        self._edit_deny(agent, consensus=fence.consensus(str(uuid4())))

    def deny_empty_tag(self, agent: Agent) -> None:
        self._edit_deny(agent, consensus=fence.consensus(""))

    def tag_deleted(self, agent: Agent) -> None:
        self.do(writes.delete_user_tags(_fence(agent).tag_id))

    def tag_recreated(self, agent: Agent) -> None:
        self.tag_deleted(agent)
        self.do(writes.create_user_tag(fence.TAG_NAME))


def _fence(agent: Agent) -> fence.Fence:
    return fence.accepted_with(agent) or fence.Fence("", "")


Drift = Callable[[Outsider, Agent], None]
MENU: dict[str, dict[Drift, str]] = {
    "This agent": {
        Outsider.extra_key: "Add an API key",
        Outsider.extra_authenticator: "Add an authenticator",
        Outsider.extra_oauth_provider: "Add an OAuth provider",
        Outsider.key_expires: "Give its key an expiry",
        Outsider.enrolled_key_deleted: "Swap its key for another",
        Outsider.agent_untagged: "Remove its tag",
        Outsider.agent_in_root_quorum: "Put it in the root quorum",
        Outsider.agent_user_deleted: "Delete its user",
    },
    "Every agent": {
        Outsider.deny_deleted: "Delete the DENY",
        Outsider.deny_edited: "Weaken the DENY",
        Outsider.deny_time_limited: "Limit the DENY to office hours",
        Outsider.deny_wrong_tag: "Point the DENY at the wrong tag",
        Outsider.deny_empty_tag: "Point the DENY at an empty tag",
        Outsider.tag_deleted: "Delete the tag",
        Outsider.tag_recreated: "Delete the tag and make it again",
    },
}
DRIFTS = {drift.__name__: drift for group in MENU.values() for drift in group}
