"""What is amiss with the organization as a whole, from the mirror."""

from django.utils.timezone import now

from adminui.clients.turnkey.models import MAX_POLICIES, MAX_USERS
from adminui.identity.drift import compare, fence, readback
from adminui.identity.drift.mirror import Directory
from adminui.identity.models import Organization
from adminui.reasons import Refused
from adminui.reasons import identity as reasons

NEAR = 0.9


def fence_fault(organization: Organization, directory: Directory) -> compare.Difference | None:
    """Before the first agent there need be no fence: provisioning makes it."""
    standing = fence.standing(organization, directory.tags, directory.policies)
    if not (organization.deny_id or standing.deny_id):
        return None
    tag_id = organization.tag_id or standing.tag_id
    return next(iter(compare.of_fence(fence.Fence(tag_id, standing.deny_id), directory)), None)


def warnings(organization: Organization | None, directory: Directory) -> list[Refused]:
    if organization is None or not organization.connected_at:
        return [Refused(reasons.NOT_CONNECTED)]
    found = []
    if failure := organization.refusal:
        stale = not organization.read_at or now() - organization.read_at > readback.FRESH_FOR
        found.append(Refused(reasons.FENCE_UNREAD, failure.message) if stale else failure)
    if fault := fence_fault(organization, directory):
        found.append(Refused(reasons.FENCE_DOWN, fault.reason.message))
    for what, count, limit, reached in (
        ("users", len(directory.members), MAX_USERS, reasons.USER_LIMIT),
        ("policies", len(directory.policies), MAX_POLICIES, reasons.POLICY_LIMIT),
    ):
        if count >= limit * NEAR:
            found.append(
                Refused(reached if count >= limit else reasons.LIMIT_NEAR, f"It has {count} of {limit} {what}.")
            )
    return found
