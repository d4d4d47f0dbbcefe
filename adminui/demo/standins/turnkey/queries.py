"""Reads. No policy applies: every user can read the whole organization."""

from collections.abc import Callable

from adminui.demo.standins.turnkey.activities import Call, view
from adminui.demo.standins.turnkey.wire import Json, conform, invalid, whole_number

ORGANIZATION_NAME = "Stand-in organization (not Turnkey)"
_LISTING = {
    "filterByStatus?": [str],
    "filterByType?": [str],
    "paginationOptions?": {"limit?": str, "before?": str, "after?": str},
}


def _id(call: Call, field: str) -> str:
    return str(conform(call.document, {field: str})[field])


def _whoami(call: Call) -> Json:
    user = call.caller[0]
    return {
        "organizationId": call.directory.organization_id,
        "organizationName": ORGANIZATION_NAME,
        "userId": user["userId"],
        "username": user["userName"],
    }


def _activity(call: Call) -> Json:
    return call.organization.activity(_id(call, "activityId"))


def _page(call: Call, objects: dict[str, Json], kind: str) -> list[Json]:
    request = conform(call.document, _LISTING)
    paging = request.get("paginationOptions", {})
    limit = whole_number(paging.get("limit") or "10")
    if not limit or limit > 100:
        raise invalid("`limit` must be from 1 to 100")
    found = list(reversed(objects.values()))
    after, before = (
        found.index(call.directory.find(objects, kind, paging[name])) if paging.get(name) else None
        for name in ("after", "before")
    )
    found = found[0 if after is None else after + 1 : before]
    for name, field in (("filterByStatus", "status"), ("filterByType", "type")):
        if request.get(name):
            found = [each for each in found if each.get(field) in request[name]]
    return found[:limit] if before is None else found[-limit:]


def _activities(call: Call) -> Json:
    return {"activities": [view(call, each) for each in _page(call, call.organization.activities, "activity")]}


QUERIES: dict[str, Callable[[Call], Json]] = {
    "whoami": _whoami,
    "get_organization_configs": lambda call: {"configs": {"features": [], "quorum": call.directory.quorum}},
    "list_user_tags": lambda call: {"userTags": list(call.directory.tags.values())},
    "list_users": lambda call: {"users": list(call.directory.users.values())},
    "get_user": lambda call: {"user": call.directory.user(_id(call, "userId"))},
    "get_api_keys": lambda call: {"apiKeys": call.directory.user(_id(call, "userId"))["apiKeys"]},
    "list_policies": lambda call: {"policies": list(call.directory.policies.values())},
    "get_activity": lambda call: {"activity": view(call, _activity(call))},
    "list_activities": _activities,
    "list_secrets": lambda call: {"secrets": _page(call, call.directory.secrets, "secret")},
    "get_policy_evaluations": lambda call: {"policyEvaluations": call.organization.evaluations[_activity(call)["id"]]},
}
