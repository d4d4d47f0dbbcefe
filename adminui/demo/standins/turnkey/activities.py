"""An activity's life: submission, replay, votes and completion."""

import hashlib
from copy import deepcopy
from dataclasses import dataclass

from adminui.demo.standins.turnkey import credentials, policies, secrets, users
from adminui.demo.standins.turnkey.engine import Case, Decision, Voter
from adminui.demo.standins.turnkey.handler import Handler
from adminui.demo.standins.turnkey.state import Directory, Organization, new_id
from adminui.demo.standins.turnkey.switches import Switches
from adminui.demo.standins.turnkey.wire import ApiError, Json, Stamp, conform, dated, invalid, timestamp, whole_number

HANDLERS = {
    handler.type: handler for handler in (*users.HANDLERS, *credentials.HANDLERS, *policies.HANDLERS, *secrets.HANDLERS)
}
_VOTES = {"ACTIVITY_TYPE_APPROVE_ACTIVITY": "approve_activity", "ACTIVITY_TYPE_REJECT_ACTIVITY": "reject_activity"}
ENDPOINTS = {**{handler.type: handler.kind.lower() for handler in HANDLERS.values()}, **_VOTES}
_WAITING = "ACTIVITY_STATUS_CONSENSUS_NEEDED"


@dataclass(frozen=True)
class Call:
    """One authenticated request."""

    organization: Organization
    switches: Switches
    now: float
    body: bytes
    document: Json
    stamp: Stamp
    caller: Voter

    @property
    def directory(self) -> Directory:
        return self.organization.directory


def submit(call: Call, endpoint: str) -> Json:
    types = tuple(name for name, served_at in ENDPOINTS.items() if served_at == endpoint)
    request = conform(call.document, {"type": types, "timestampMs": str, "parameters": dict})
    handler = HANDLERS.get(request["type"])
    parameters = conform(request["parameters"], handler.shape if handler else {"fingerprint": str})
    fingerprint = f"sha256:{hashlib.sha256(call.body).hexdigest()}"
    if fingerprint in call.organization.answered:
        activity = call.organization.activity(call.organization.answered[fingerprint])
        if handler and activity["status"] == _WAITING and not _has_voted(call, activity):
            _vote(call, activity, approve=True)
        return {"activity": view(call, activity)}
    _check_fresh(request["timestampMs"], call.now)
    if handler:
        activity = _start(call, handler, parameters, fingerprint)
    else:
        activity = _by_fingerprint(call, parameters["fingerprint"])
        _vote(call, activity, approve=endpoint == "approve_activity")
    call.organization.answered[fingerprint] = activity["id"]
    shown = view(call, activity)
    if call.switches.pending_first_reply and shown["status"] == "ACTIVITY_STATUS_COMPLETED":
        shown.update(status="ACTIVITY_STATUS_PENDING", result={})
    return {"activity": shown}


def view(call: Call, activity: Json) -> Json:
    may_vote = _may_vote(call, activity)
    return {**activity, "canApprove": may_vote and not _has_voted(call, activity), "canReject": may_vote}


def _check_fresh(timestamp_ms: str, now: float) -> None:
    made = whole_number(timestamp_ms)
    if made is None:
        raise invalid("invalid value for field `timestampMs`")
    if not -300 <= now - made / 1000 < 3600:
        raise ApiError(400, "activity timestamp is not current", "REQUEST_INVALID")


def _by_fingerprint(call: Call, fingerprint: str) -> Json:
    activity = call.organization.activities.get(call.organization.answered.get(fingerprint, ""))
    if not activity or activity["fingerprint"] != fingerprint:
        raise ApiError(404, f"No activity found with fingerprint {fingerprint}")
    return activity


def _start(call: Call, handler: Handler, parameters: Json, fingerprint: str) -> Json:
    decision = Case(call.directory, handler, parameters, call.now).decide([call.caller])
    denial = decision.denial(with_detail=not call.switches.denial_without_detail)
    draft = call.directory.copy()
    try:
        result = handler.apply(draft, parameters, call.now)
    except ApiError as error:
        checked_first = call.switches.duplicate_check_first and isinstance(error, credentials.DuplicateKey)
        if checked_first or decision.verdict != "deny":
            raise
    if decision.verdict == "deny":
        raise denial
    activity = dated(
        call.now,
        id=new_id(),
        organizationId=call.directory.organization_id,
        type=handler.type,
        status=_WAITING,
        fingerprint=fingerprint,
        intent={handler.intent_key: parameters},
        result={},
        votes=[],
    )
    call.organization.activities[activity["id"]] = activity
    _record_vote(call, activity, "VOTE_SELECTION_APPROVED", decision)
    if decision.verdict == "allow":
        _complete(call, activity, draft, result)
    return activity


def _complete(call: Call, activity: Json, draft: Directory, result: Json) -> None:
    call.organization.directory = draft
    activity.update(status="ACTIVITY_STATUS_COMPLETED", result={HANDLERS[activity["type"]].result_key: result})


def _case(call: Call, activity: Json) -> Case:
    handler = HANDLERS[activity["type"]]
    return Case(call.directory, handler, activity["intent"][handler.intent_key], call.now)


def _may_vote(call: Call, activity: Json) -> bool:
    if activity["status"] != _WAITING:
        return False
    return _has_voted(call, activity) or _case(call, activity).may_vote(call.caller)


def _has_voted(call: Call, activity: Json) -> bool:
    return any(vote["userId"] == call.caller[0]["userId"] for vote in activity["votes"])


def _vote(call: Call, activity: Json, *, approve: bool) -> None:
    if not _may_vote(call, activity):
        raise ApiError(403, "request not authorized", "REQUEST_NOT_AUTHORIZED")
    if not approve:
        _record_vote(call, activity, "VOTE_SELECTION_REJECTED", Decision("deny", []))
        activity["status"] = "ACTIVITY_STATUS_REJECTED"
    elif not _has_voted(call, activity):
        _approve(call, activity)


def _approve(call: Call, activity: Json) -> None:
    case = _case(call, activity)
    # A vote counts as its user stands now, and not at all once its key is gone.
    earlier = [call.directory.holder(vote["publicKey"]) for vote in activity["votes"]]
    decision = case.decide([*filter(None, earlier), call.caller])
    if decision.verdict == "deny":
        raise decision.denial(with_detail=not call.switches.denial_without_detail)
    _record_vote(call, activity, "VOTE_SELECTION_APPROVED", decision)
    if decision.verdict == "allow":
        draft = call.directory.copy()
        try:
            _complete(call, activity, draft, case.handler.apply(draft, case.parameters, call.now))
        except ApiError as error:
            activity.update(status="ACTIVITY_STATUS_FAILED", failure=error.body)


def _record_vote(call: Call, activity: Json, selection: str, decision: Decision) -> None:
    shared = {"activityId": activity["id"], "createdAt": timestamp(call.now)}
    vote = {
        "id": new_id(),
        "userId": call.caller[0]["userId"],
        "user": deepcopy(call.caller[0]),
        "selection": selection,
        "message": call.body.decode(),
        "publicKey": call.stamp.public_key,
        "signature": call.stamp.signature,
        "scheme": call.stamp.scheme,
        **shared,
    }
    evaluation = {
        "id": new_id(),
        "organizationId": activity["organizationId"],
        "voteId": vote["id"],
        "policyEvaluations": decision.outcomes,
        **shared,
    }
    activity["votes"].append(vote)
    activity["updatedAt"] = timestamp(call.now)
    call.organization.evaluations.setdefault(activity["id"], []).append(evaluation)
