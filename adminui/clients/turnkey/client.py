"""One organization at Turnkey, as seen by one API key."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import Any, Self, TypeVar

from pydantic import SecretStr

from adminui.clients.turnkey import writes
from adminui.clients.turnkey.errors import TurnkeyRefused
from adminui.clients.turnkey.models import (
    PENDING_STATUSES,
    Activity,
    ApiKey,
    Evaluation,
    Policy,
    Quorum,
    Tag,
    User,
    Whoami,
)
from adminui.clients.turnkey.transport import Reply, Transport
from adminui.reasons import turnkey as reasons
from agenthost.wire import stamp as stamps

T = TypeVar("T")
PRODUCTION_URL = "https://api.turnkey.com"
PAGE_SIZE = 100
# Turnkey takes a body stamped at most five minutes ahead of its clock, so nothing much older can be that body's.
_CLOCK_MARGIN = timedelta(minutes=10)


class Turnkey:
    """Every call raises `TurnkeyRefused` when it does not succeed, and none waits for an activity to finish.

    `pace` is called before every request, retries included, and may block. `retry_waits` holds the pause before
    each retry of a rate limit, a server error or a lost reply.
    """

    def __init__(
        self,
        base_url: str,
        organization_id: str,
        key: stamps.Key,
        *,
        pace: Callable[[], None] = lambda: None,
        timeout: float = 15.0,
        retry_waits: Sequence[float] = (0.5, 1.5),
    ) -> None:
        self.organization_id = organization_id
        self.key = key
        self._transport = Transport(base_url, pace, timeout, retry_waits)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def query(self, name: str, **fields: Any) -> Reply:
        body = stamps.encode({"organizationId": self.organization_id, **fields})
        return self.relay(f"query/{name}", body, self.key.stamp(body))

    def whoami(self) -> Whoami:
        return self.query("whoami").whoami()

    def root_quorum(self) -> Quorum:
        return self.query("get_organization_configs").read(Quorum, "configs", "quorum")

    def tags(self) -> list[Tag]:
        return self.query("list_user_tags").read(list[Tag], "userTags")

    def users(self) -> list[User]:
        return self.query("list_users").read(list[User], "users")

    def user(self, user_id: str) -> User | None:
        """Turnkey reports a missing one as a 404, or as a 200 without it."""
        reply = self.query("get_user", userId=user_id)
        if reply.reason is reasons.NOT_FOUND or reply.find("user") is None:
            return None
        return reply.read(User, "user")

    def api_keys(self, user_id: str) -> list[ApiKey]:
        return self.query("get_api_keys", userId=user_id).api_keys()

    def policies(self) -> list[Policy]:
        return self.query("list_policies").read(list[Policy], "policies")

    def activity(self, activity_id: str) -> Activity:
        return self.query("get_activity", activityId=activity_id).activity()

    def evaluations(self, activity_id: str) -> list[Evaluation]:
        return self.query("get_policy_evaluations", activityId=activity_id).read(list[Evaluation], "policyEvaluations")

    def activities(
        self, *, statuses: Sequence[str] = (), types: Sequence[str] = (), page_size: int = PAGE_SIZE
    ) -> Iterator[Activity]:
        """Newest first."""
        filters = {"filterByStatus": list(statuses), "filterByType": list(types)}
        return self.pages("activities", list[Activity], attrgetter("id"), page_size=page_size, **filters)

    def pages(
        self, name: str, shape: type[list[T]], id_of: Callable[[T], str], *, page_size: int = PAGE_SIZE, **filters: Any
    ) -> Iterator[T]:
        """All that `list_NAME` holds. Each page is fetched when the iteration reaches it."""
        paging = {"limit": str(page_size)}
        while True:
            page = self.query(f"list_{name}", **filters, paginationOptions=paging).read(shape, name)
            yield from page
            if len(page) < page_size:
                return
            if id_of(page[-1]) == paging.get("after"):
                raise TurnkeyRefused(reasons.MALFORMED_REPLY, f"The list of {name} repeats a page.")
            paging["after"] = id_of(page[-1])

    def pending_activities(self) -> list[Activity]:
        return list(self.activities(statuses=PENDING_STATUSES))

    def activity_of(self, body: bytes) -> Activity | None:
        """The activity that these bytes made, if they ever arrived. Unlike a resend, it works after an hour too."""
        fields = json.loads(body)
        made = datetime.fromtimestamp(int(fields["timestampMs"]) / 1000, UTC)
        fingerprint = stamps.fingerprint(body)
        for activity in self.activities(types=[fields["type"]]):
            if activity.fingerprint == fingerprint:
                return activity
            if activity.created_at < made - _CLOCK_MARGIN:
                break
        return None

    def body(self, write: writes.Write, *, timestamp_ms: int | None = None) -> bytes:
        """Store these bytes before sending them: resent, they make no second activity."""
        return stamps.encode(
            {
                "type": write.type,
                "timestampMs": str(time.time_ns() // 10**6 if timestamp_ms is None else timestamp_ms),
                "organizationId": self.organization_id,
                "parameters": write.parameters,
            }
        )

    def send(self, body: bytes) -> Activity:
        """The activity may be pending, failed or rejected: read its status, or pass it to `require_completed`."""
        return self.relay(writes.path_of(json.loads(body)["type"]), body, self.key.stamp(body)).activity()

    def submit(self, write: writes.Write) -> Activity:
        return self.send(self.body(write))

    def vote(self, target: Activity, *, approve: bool) -> Activity:
        """The target as it stands after the vote."""
        cast = writes.approve_activity if approve else writes.reject_activity
        answer = self.submit(cast(target.fingerprint))
        return answer if answer.id == target.id else self.activity(target.id)

    def relay(self, path: str, body: bytes, stamp: SecretStr) -> Reply:
        """Send bytes that were stamped elsewhere to a path such as `query/whoami` or `submit/create_api_keys`.

        An error status is returned, not raised. It raises only when no reply came.
        """
        return self._transport.post(path, body, stamp)
