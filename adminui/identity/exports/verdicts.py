"""What Turnkey's reply to a probe export proves, and why one that failed did."""

from collections.abc import Iterable
from dataclasses import dataclass

from adminui.clients.turnkey import Reply
from adminui.clients.turnkey.models import Activity, Status
from adminui.identity.drift.mirror import Directory
from adminui.identity.exports import access, policies
from adminui.identity.exports.models import ExportProof, ProbeExport, Secret
from adminui.identity.exports.policies import APPROVAL, APPROVER_TAG, UNILATERAL
from adminui.identity.flows.verdicts import Outcome
from adminui.identity.models import Agent, Member
from adminui.reasons import Reason, Refused
from adminui.reasons import exports as reasons


def inconclusive(observed: str) -> Outcome:
    return Outcome("inconclusive", observed, Refused(reasons.INCONCLUSIVE, observed))


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in list(names)[:8])


@dataclass(frozen=True)
class Judge:
    proof: ExportProof
    check: ProbeExport
    directory: Directory

    def denial(self, reply: Reply) -> Outcome:
        """For a 403 of the policy engine. No other refusal shows what the policies say."""
        denied_by = reply.failure.denial.denied_by if reply.failure and reply.failure.denial else []
        observed = f"403, denied by {_names(denied_by)}" if denied_by else "403, as no policy allows it"
        if self.check["expects"] == "refused":
            return Outcome("passed", observed)
        return Outcome(
            "failed", observed, Refused(reasons.EXPORT_REFUSED, f"{observed}.") if denied_by else self._why_refused()
        )

    def submission(self, activity: Activity) -> Outcome:
        """For the activity as the agent's own vote left it."""
        expects, waits = self.check["expects"], activity.status == Status.CONSENSUS_NEEDED
        if not (waits or activity.completed):
            return inconclusive(f"Activity `{activity.id}` stands as {activity.status}.")
        observed = f"{'Pending' if waits else 'Completed'}: activity `{activity.id}`"
        if expects == "refused":
            return Outcome("failed", observed, Refused(reasons.BOUNDARY_OPEN, self._allowed_by()))
        if expects == "approval":
            return Outcome("waiting", observed) if waits else self.vote(activity, root_threshold=1)
        if not waits:
            return Outcome("passed", observed)
        gated = [name for name, properties in self._secrets.items() if properties.get("consensus") == APPROVAL]
        reason = reasons.SELECTS_APPROVAL if expects == "start-up" and gated else reasons.EXPORT_WAITS
        return Outcome("failed", observed, Refused(reason, f"It needs approval: {_names(gated)}." if gated else ""))

    def vote(self, activity: Activity, *, root_threshold: int) -> Outcome:
        """For the approval export, once it has ended."""
        if activity.status == Status.REJECTED:
            return Outcome("inconclusive", f"Rejected: activity `{activity.id}`", Refused(reasons.VOTE_REJECTED))
        if not activity.completed:
            return inconclusive(f"Activity `{activity.id}` ended as {activity.status}.")
        members = self.directory.members
        voters = [members[vote.user_id] for vote in activity.votes if vote.approved and vote.user_id in members]
        roots, humans = [each.name for each in voters if each.is_root], list(filter(self._is_approver, voters))
        if humans and len(roots) < root_threshold:
            return Outcome("passed", f"Pending, then completed on the vote of {_names(each.name for each in humans)}")
        if roots:
            return Outcome("inconclusive", f"Completed on the root vote of {_names(roots)}", Refused(reasons.ROOT_VOTE))
        observed = f"Completed with no human vote: activity `{activity.id}`"
        if loose := [name for name, properties in self._secrets.items() if properties.get("consensus") == UNILATERAL]:
            return Outcome("failed", observed, Refused(reasons.SECRET_UNILATERAL, f"That is {_names(loose)}."))
        return Outcome("failed", observed, Refused(reasons.NO_HUMAN_VOTE, self._allowed_by()))

    def _is_approver(self, member: Member) -> bool:
        return member in approvers(self.directory)

    @property
    def _member(self) -> Member:
        return self.directory.members.get(self.proof.agent.user_id) or Member()

    @property
    def _secrets(self) -> dict[str, dict[str, str]]:
        """The properties exported, under the name of the real secret if a probe copies one."""
        copied = Secret.objects.filter(name__in=self.check["copies"]).order_by("name")
        probes = {f"probe {number}": self.proof.probes[number] for number in self.check["probes"]}
        return {secret.name: secret.properties for secret in copied} or probes

    def _allowed_by(self) -> str:
        exporter = access.Exporter(self._member.tag_ids, [self._member], self.directory)
        names = {each.name for properties in self._secrets.values() for each in exporter.access(properties).policies}
        return f"The policies that apply: {_names(sorted(names))}." if names else ""

    def _why_refused(self) -> Refused:
        its = policies.meant_for(self._member, policies.grants(self.directory))
        scopes, secrets = {grant.scope for grant in its}, self._secrets
        is_start_up = self.check["expects"] == "start-up"
        needed = ["consensus"] if "" in scopes else ["consensus", "scope"]
        for name, properties in secrets.items():
            if lacking := [key for key in needed if key not in properties]:
                return Refused(reasons.PROPERTY_MISSING, f"`{name}` has no {_names(lacking)}.")
        if outside := [name for name, each in secrets.items() if not scopes & {"", each.get("scope")}]:
            return _blaming(reasons.SELECTS_OUTSIDE if is_start_up else reasons.EXPORT_REFUSED, "Outside", outside)
        columns = {properties["consensus"] for properties in secrets.values()}
        for grant in its:
            if grant.by_name and grant.column in columns:
                detail = f"See `{grant.policy.name}`. The id of `{grant.tag.name}` is `{grant.tag.pk}`."
                return Refused(reasons.TAG_BY_NAME, detail)
        ungranted = [name for name, each in secrets.items() if each["consensus"] not in {grant.column for grant in its}]
        is_gated = is_start_up and any(secrets[name]["consensus"] == APPROVAL for name in ungranted)
        return _blaming(reasons.SELECTS_APPROVAL if is_gated else reasons.EXPORT_REFUSED, "Not granted", ungranted)


def _blaming(reason: Reason, label: str, names: list[str]) -> Refused:
    return Refused(reason, f"{label}: {_names(names)}." if names else "")


def approvers(directory: Directory) -> list[Member]:
    """Those whose vote proves something: they carry the tag, and are neither root nor an agent."""
    tag_ids = {tag_id for tag_id, tag in directory.tags.items() if tag.name == APPROVER_TAG}
    agents = set(Agent.objects.exclude(state=Agent.State.REVOKED).values_list("user_id", flat=True))
    carriers = (member for member in directory.members.values() if tag_ids & set(member.tag_ids))
    return sorted((each for each in carriers if not each.is_root and each.pk not in agents), key=lambda each: each.name)
