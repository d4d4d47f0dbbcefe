"""Votes, policy evaluation and limits."""

from types import SimpleNamespace

import pytest

from adminui.clients.turnkey import require_completed, writes
from adminui.clients.turnkey.models import Effect, Status
from adminui.reasons import turnkey as reasons
from agenthost.wire.stamp import Key
from tests.fixtures.turnkey import tagged

NEW_TAG = writes.create_user_tag("new")


def member(turnkey, name):
    key, tag_id = Key.generate(), turnkey.add_tag(name)
    user_id = turnkey.add_user(name, key.public_key, [tag_id])
    return SimpleNamespace(id=user_id, clause=tagged(tag_id), client=turnkey.client(key))


def new_key(name="new", **options):
    return writes.NewKey(name, Key.generate().public_key, **options)


@pytest.fixture
def team(turnkey):
    """The maker's writes need the checker's vote."""
    maker, checker, outsider = (member(turnkey, name) for name in ("maker", "checker", "outsider"))
    policy_id = turnkey.add_policy("two-party", Effect.ALLOW, f"{maker.clause} && {checker.clause}")
    return SimpleNamespace(maker=maker, checker=checker, outsider=outsider, policy_id=policy_id)


def test_an_activity_waits_for_the_second_vote_and_records_each_evaluation(turnkey, team):
    waiting = team.maker.client.submit(NEW_TAG)
    assert (waiting.status, waiting.can_approve, len(turnkey.root.tags())) == (Status.CONSENSUS_NEEDED, False, 3)
    assert [(each.id, each.can_approve) for each in team.checker.client.pending_activities()] == [(waiting.id, True)]
    done = team.checker.client.vote(waiting, approve=True)
    assert (done.completed, [vote.user_name for vote in done.votes]) == (True, ["maker", "checker"])
    outcomes = [(each.vote_id, each.outcomes[0].outcome) for each in turnkey.root.evaluations(done.id)]
    assert outcomes == [(done.votes[0].id, "OUTCOME_REQUIRES_CONSENSUS"), (done.votes[1].id, "OUTCOME_ALLOW")]


def test_the_same_bytes_are_a_vote_only_from_a_second_user(team):
    body = team.maker.client.body(NEW_TAG)
    team.maker.client.send(body)
    assert len(team.maker.client.send(body).votes) == 1
    assert team.checker.client.send(body).completed


def test_someone_the_consensus_does_not_select_can_neither_submit_nor_vote(team, refusal):
    assert refusal(team.outsider.client.submit, NEW_TAG).reason is reasons.POLICY_DENIED
    vote = writes.approve_activity(team.maker.client.submit(NEW_TAG).fingerprint)
    assert refusal(team.outsider.client.submit, vote).reason is reasons.NOT_AUTHORIZED


def test_a_two_party_allow_holds_a_self_registration_until_root_rejects_it_for_good(turnkey, team, refusal):
    waiting = team.maker.client.submit(writes.create_api_keys(team.maker.id, new_key()))
    turnkey.switches.lose_replies = 1
    assert refusal(require_completed, turnkey.root.vote(waiting, approve=False)).reason is reasons.ACTIVITY_REJECTED
    late = writes.approve_activity(waiting.fingerprint)
    assert refusal(team.checker.client.submit, late).reason is reasons.NOT_AUTHORIZED


def test_an_activity_overtaken_while_it_waited_fails_and_stays_failed(turnkey, team, refusal):
    body = team.maker.client.body(NEW_TAG)
    waiting = team.maker.client.send(body)
    turnkey.add_tag("new")
    team.checker.client.vote(waiting, approve=True)
    failed = refusal(require_completed, team.maker.client.send(body))
    assert (failed.reason, "must be unique" in failed.detail) == (reasons.ACTIVITY_FAILED, True)


def test_under_a_threshold_of_two_one_root_user_waits_for_the_other(turnkey):
    second = Key.generate()
    turnkey.add_root_user("second", second.public_key, threshold=2)
    waiting = turnkey.root.submit(NEW_TAG)
    assert waiting.pending
    assert turnkey.client(second).vote(waiting, approve=True).completed


def test_no_policy_lets_a_user_change_the_root_quorum(turnkey, refusal):
    user = member(turnkey, "admin")
    turnkey.add_policy("everything", Effect.ALLOW, user.clause)
    assert user.client.submit(NEW_TAG).completed
    assert refusal(user.client.submit, writes.update_root_quorum(1, [user.id])).reason is reasons.POLICY_DENIED


def test_a_deny_beats_an_allow_only_while_its_time_holds(turnkey, refusal):
    user = member(turnkey, "agent")
    turnkey.add_policy("allow", Effect.ALLOW, user.clause)
    deny = turnkey.add_policy("deny", Effect.DENY, user.clause, "activity.kind == 'CREATE_USER_TAG'")
    assert deny in refusal(user.client.submit, NEW_TAG).detail
    turnkey.do(writes.update_policy(deny, time="time.now < Timestamp('2020-01-01T00:00:00Z')"))
    evaluation = turnkey.root.evaluations(user.client.submit(NEW_TAG).id)[0]
    assert [each.outcome for each in evaluation.outcomes] == ["OUTCOME_ALLOW", "OUTCOME_TIME_INACTIVE"]


def test_an_allow_can_cap_a_keys_lifetime_and_grants_nothing_where_it_errs(turnkey, refusal):
    provisioner, agent = member(turnkey, "provisioner"), member(turnkey, "agent")
    cap = "activity.resource == 'USER' || activity.params.api_keys.all(k, k.expiration_seconds <= 60)"
    turnkey.add_policy("brief-keys", Effect.ALLOW, provisioner.clause, cap)
    assert provisioner.client.submit(writes.create_api_keys(agent.id, new_key(expiration_seconds=60))).completed
    for write in (writes.create_api_keys(agent.id, new_key("permanent")), NEW_TAG):
        assert refusal(provisioner.client.submit, write).reason is reasons.POLICY_DENIED


def test_an_organization_holds_100_users_and_100_policies(turnkey, refusal):
    users = [writes.NewUser(str(number), [new_key()]) for number in range(100)]
    policies = [writes.NewPolicy(str(number), Effect.DENY) for number in range(101)]
    for create, (extra, *allowed) in ((writes.create_users, users), (writes.create_policies, policies)):
        turnkey.do(create(*allowed))
        assert refusal(turnkey.root.submit, create(extra)).reason is reasons.RESOURCE_LIMIT


def test_an_eleventh_expiring_key_evicts_the_oldest(turnkey):
    user = member(turnkey, "agent")
    turnkey.do(writes.create_api_keys(user.id, *(new_key(str(number), expiration_seconds=60) for number in range(11))))
    assert [key.api_key_name for key in turnkey.root.api_keys(user.id)] == ["agent-key", *map(str, range(1, 11))]


def test_requests_above_the_rate_are_refused(turnkey, refusal):
    turnkey.switches.requests_per_second = 0.1
    turnkey.root.whoami()
    assert refusal(turnkey.root.whoami).reason is reasons.RATE_LIMITED


def test_a_stamp_over_other_bytes_is_refused(turnkey):
    assert turnkey.root.relay("query/whoami", b"{}", turnkey.root_key.stamp(b"")).reason is reasons.STAMP_INVALID
