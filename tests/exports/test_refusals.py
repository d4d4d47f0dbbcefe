"""Each diagnosis of a failed export proof, on its page."""

import pytest

from adminui.clients.turnkey.models import Effect
from adminui.identity.models import Tag
from tests.fixtures.exports import plant
from tests.refusals import assert_shown, code_of

pytestmark = pytest.mark.slow
GATED = {"consensus": "approval", "scope": "billing"}


def deny_exports(turnkey):
    turnkey.add_policy("frozen", Effect.DENY, "true", "activity.type == 'ACTIVITY_TYPE_EXPORT_SECRETS'")


CASES = {
    "export_refused": (deny_exports, {}),
    "export_needs_votes": (lambda turnkey: plant(turnkey, "billing/A", **GATED), {"unilateral_like": "billing/A"}),
    "startup_selects_nothing": (lambda turnkey: None, {"name_prefix": "absent/"}),
}


@pytest.mark.parametrize("code", CASES)
def test_a_proof_says_why_it_failed_and_leaves_nothing(desk, turnkey, accepted_agent, signed_in, code):
    desk.isolate("billing", accepted_agent)
    spoil, wishes = CASES[code]
    spoil(turnkey)
    proof = desk.prove(accepted_agent, **wishes)
    assert proof.reason_code == code
    assert_shown(signed_in("support"), f"/secrets/proofs/{proof.pk}/", code)
    desk.worker.skip_ahead()
    desk.assert_nothing_is_left()


def test_those_who_approve_exports_are_granted_none(desk, accepted_agent, api):
    desk.grant()
    asked = {"tag_id": Tag.objects.get(name="human-approver").pk, "columns": ["unilateral"]}
    assert code_of(api("admin").post("/api/v1/secrets/grants", asked)) == "grant_to_approvers"
