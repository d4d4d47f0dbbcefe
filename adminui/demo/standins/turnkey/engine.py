"""Decides an activity from the root quorum, the policies and the votes so far."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from adminui.demo.standins.turnkey.evaluator import Evaluation
from adminui.demo.standins.turnkey.handler import Handler
from adminui.demo.standins.turnkey.state import Directory
from adminui.demo.standins.turnkey.wire import ApiError, Json

Voter = tuple[Json, Json]
"""A user, and the API key that they voted with."""


@dataclass(frozen=True)
class Decision:
    verdict: Literal["allow", "wait", "deny"]
    outcomes: list[Json]

    def denial(self, *, with_detail: bool) -> ApiError:
        explicit = [each["policyId"] for each in self.outcomes if each["outcome"] == "OUTCOME_DENY_EXPLICIT"]
        named = f"The following policies denied this action: {', '.join(explicit)}"
        detail = {
            "@type": "type.googleapis.com/errors.v1.PolicyEnginePermissionError",
            "message": named if explicit else "No policies evaluated to outcome: Allow",
            "policyEvaluations": self.outcomes,
        }
        message = "You don't have sufficient permissions to take this action. Please add a policy granting permission."
        return ApiError(403, message, detail=detail if with_detail else None)


@dataclass(frozen=True)
class Case:
    directory: Directory
    handler: Handler
    parameters: Json
    now: float
    part: Json | None = None

    def decide(self, voters: list[Voter]) -> Decision:
        """The first voter is the submitter. A batch is all or nothing, so its least allowed part decides."""
        decisions = (case._decide(voters) for case in self._parts)
        return min(decisions, key=lambda decision: ("deny", "wait", "allow").index(decision.verdict))

    def _decide(self, voters: list[Voter]) -> Decision:
        roots = sum(self._is_root(voter) for voter in voters)
        if roots >= self.directory.quorum["threshold"]:
            return Decision("allow", [])
        outcomes = [{"policyId": each["policyId"], "outcome": self._outcome(each, voters)} for each in self._policies]
        seen = {each["outcome"] for each in outcomes}
        if "OUTCOME_DENY_EXPLICIT" in seen:
            return Decision("deny", outcomes)
        if "OUTCOME_ALLOW" in seen:
            return Decision("allow", outcomes)
        if "OUTCOME_REQUIRES_CONSENSUS" in seen:
            return Decision("wait", outcomes)
        if self.handler.resource == "CREDENTIAL" and self.parameters["userId"] == voters[0][0]["userId"]:
            return Decision("allow", outcomes)
        return Decision("wait" if roots else "deny", outcomes)

    def may_vote(self, voter: Voter) -> bool:
        outcomes = {case._outcome(policy, [voter]) for case in self._parts for policy in self._policies}
        return self._is_root(voter) or bool(outcomes & {"OUTCOME_ALLOW", "OUTCOME_REQUIRES_CONSENSUS"})

    @property
    def _parts(self) -> list["Case"]:
        return [replace(self, part=part) for part in self.handler.parts(self.directory, self.parameters)] or [self]

    @property
    def _policies(self) -> list[Json]:
        return [] if self.handler.kind == "UPDATE_ROOT_QUORUM" else list(self.directory.policies.values())

    def _is_root(self, voter: Voter) -> bool:
        return voter[0]["userId"] in self.directory.quorum["userIds"]

    def _outcome(self, policy: Json, voters: list[Voter]) -> str:
        consensus = Evaluation()
        who = {"approvers": [_approver(user) for user, _ in voters], "credentials": [_credential(*v) for v in voters]}
        try:
            if not Evaluation().holds(policy.get("time", ""), {"time": {"now": datetime.fromtimestamp(self.now, UTC)}}):
                return "OUTCOME_TIME_INACTIVE"
            applies = Evaluation().holds(policy["condition"], self._condition_keywords())
            agreed = consensus.holds(policy["consensus"], who)
        except ValueError:
            return "OUTCOME_ERROR"
        allows = policy["effect"] == "EFFECT_ALLOW"
        if applies and agreed:
            return "OUTCOME_ALLOW" if allows else "OUTCOME_DENY_EXPLICIT"
        submitter_counts = any(each[0] in consensus.selected for each in who.values())
        return "OUTCOME_REQUIRES_CONSENSUS" if applies and allows and submitter_counts else "OUTCOME_DENY_IMPLICIT"

    def _condition_keywords(self) -> Json:
        described = {name: getattr(self.handler, name) for name in ("type", "kind", "resource", "action")}
        return {"activity": {**described, "params": self.handler.params(self.parameters)}, **(self.part or {})}


def _approver(user: Json) -> Json:
    return {
        "id": user["userId"],
        "tags": user["userTags"],
        "email": user.get("userEmail", ""),
        "alias": user["userName"],
    }


def _credential(user: Json, key: Json) -> Json:
    return {
        "id": key["apiKeyId"],
        "user_id": user["userId"],
        "type": key["credential"]["type"],
        "credential_id": "",
        "public_key": key["credential"]["publicKey"],
    }
