"""What a read-back can find wrong with an agent's fence."""

from adminui.reasons import Reason


def _finding(code: str, message: str) -> Reason:
    return Reason(code, message, "Repair the agent.")


DENY_DELETED = _finding("deny_deleted", "The DENY was deleted.")
DENY_EDITED = _finding("deny_edited", "The DENY was edited.")
DENY_TIME_LIMITED = _finding("deny_time_limited", "The DENY now applies only at certain times.")
DENY_WRONG_TAG = _finding("deny_wrong_tag", "The DENY names the wrong tag.")
DENY_EMPTY_TAG = _finding("deny_empty_tag", "The DENY names an empty tag.")
TAG_DELETED = _finding("tag_deleted", "The agents' tag was deleted.")
TAG_RECREATED = _finding("tag_recreated", "The agents' tag was deleted and made again, with a new id.")
UNTAGGED = _finding("agent_untagged", "The agent no longer carries the tag that the DENY selects.")
USER_DELETED = _finding("agent_user_deleted", "The agent's Turnkey user was deleted.")
IN_ROOT_QUORUM = _finding("agent_in_root_quorum", "The agent is in the root quorum, which no policy binds.")
EXTRA_KEY = _finding("extra_key", "The agent has an API key that Warmgate did not enrol.")
EXTRA_AUTHENTICATOR = _finding("extra_authenticator", "The agent has an authenticator.")
EXTRA_OAUTH_PROVIDER = _finding("extra_oauth_provider", "The agent has an OAuth provider.")
KEY_EXPIRES = _finding("key_expires", "The agent's enrolled key has an expiry.")
KEY_DELETED = _finding("enrolled_key_deleted", "The agent's enrolled key was deleted.")
