"""Activities on policies."""

from adminui.demo.standins.turnkey import evaluator
from adminui.demo.standins.turnkey.handler import Handler
from adminui.demo.standins.turnkey.state import Directory, check_name, check_room, new_id
from adminui.demo.standins.turnkey.wire import ApiError, Json, dated, timestamp

_EFFECT = ("EFFECT_ALLOW", "EFFECT_DENY")
_POLICY = {"policyName": str, "effect": _EFFECT, "condition?": str, "consensus?": str, "notes": str, "time?": str}
_UPDATED_FIELDS = {
    "policyName": "policyName",
    "policyEffect": "effect",
    "policyCondition": "condition",
    "policyConsensus": "consensus",
    "policyNotes": "notes",
    "time": "time",
}
_UPDATE = {"policyId": str, **{f"{name}?": str for name in _UPDATED_FIELDS}, "policyEffect?": _EFFECT}


def _store(directory: Directory, policy: Json) -> Json:
    others = (each["policyName"] for each in directory.policies.values() if each["policyId"] != policy["policyId"])
    check_name(policy["policyName"], "policy label", others)
    for field in evaluator.KEYWORDS:
        try:
            evaluator.validate(field, policy.get(field) or "true")
        except ValueError as error:
            raise ApiError(400, f"invalid policy {field}: Expression cannot be evaluated: {error}") from None
    directory.policies[policy["policyId"]] = policy
    return {"policyId": policy["policyId"]}


def _create(directory: Directory, parameters: Json, now: float) -> Json:
    check_room(directory.policies, "policies")
    return _store(directory, dated(now, policyId=new_id(), condition="", consensus="") | parameters)


def _create_many(directory: Directory, parameters: Json, now: float) -> Json:
    return {"policyIds": [_create(directory, each, now)["policyId"] for each in parameters["policies"]]}


def _update(directory: Directory, parameters: Json, now: float) -> Json:
    changes = {field: parameters[name] for name, field in _UPDATED_FIELDS.items() if name in parameters}
    return _store(directory, {**directory.policy(parameters["policyId"]), **changes, "updatedAt": timestamp(now)})


def _delete(directory: Directory, parameters: Json, now: float) -> Json:
    del directory.policies[directory.policy(parameters["policyId"])["policyId"]]
    return parameters


def _delete_many(directory: Directory, parameters: Json, now: float) -> Json:
    for policy_id in parameters["policyIds"]:
        _delete(directory, {"policyId": policy_id}, now)
    return parameters


HANDLERS = [
    Handler("CREATE_POLICY_V3", "POLICY", _POLICY, _create),
    Handler("CREATE_POLICIES", "POLICY", {"policies": [_POLICY]}, _create_many),
    Handler("UPDATE_POLICY_V2", "POLICY", _UPDATE, _update, result_version="V2"),
    Handler("DELETE_POLICY", "POLICY", {"policyId": str}, _delete),
    Handler("DELETE_POLICIES", "POLICY", {"policyIds": [str]}, _delete_many),
]
