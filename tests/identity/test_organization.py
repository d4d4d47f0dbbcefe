"""The connection, tags, policies, approvals and limits."""

import html
import json
import re
from uuid import uuid4

import pytest
from django.utils.timezone import now

from adminui.clients.turnkey import writes
from adminui.clients.turnkey.models import Effect
from adminui.identity import agents, connection, gate, selection
from adminui.identity.drift import patrol
from adminui.identity.models import Agent, Finding, Member, Organization, Policy, Submission, Tag
from adminui.identity.remote import session
from adminui.operations.models import Duty
from adminui.reasons import Refused
from adminui.secretstore import store
from agenthost.wire.stamp import Key
from tests.fixtures.turnkey import tagged


@pytest.fixture
def admin(signed_in):
    return signed_in("admin")


def reasons_on(page):
    return re.findall(r'data-reason="(\w+)"', page.text)


def test_connecting_shows_the_public_key_then_checks_who_it_is_and_whether_it_can_write(
    admin, worker, turnkey, new_host
):
    def check(**changes):
        typed = {"organization_id": f" {turnkey.organization_id.upper()} ", "base_url": f"{turnkey.url}/"}
        page = admin.post("/organization/", typed | {"requests_per_second": 5000} | changes)
        worker.drain()
        return admin.get("/organization/") if page.status_code == 302 else page

    assert "organization_not_connected" in reasons_on(admin.get("/agents/"))
    admin.post("/organization/key/")
    public_key = Organization.objects.get().public_key
    page = admin.get("/organization/")
    assert public_key in page.text
    assert store.get(session.secret_name(public_key)).get_secret_value() not in page.text

    assert reasons_on(check(organization_id="nope")) == ["invalid_input"]
    assert reasons_on(check(base_url="127.0.0.1")) == ["turnkey_bad_url"]
    with pytest.raises(Refused, match="only for a loopback"):
        connection.candidate(
            organization_id=turnkey.organization_id, base_url="http://turnkey.invalid", requests_per_second=1
        )
    wrong = str(uuid4())
    page = check(organization_id=wrong)
    assert (reasons_on(page), wrong in page.text) == (["turnkey_organization_unknown"], True)
    assert reasons_on(check()) == ["organization_key_unregistered"]

    turnkey.add_user("warmgate", public_key)
    page = check()
    assert reasons_on(page) == ["organization_cannot_write"]
    for printed in re.findall(r'<pre>(\{"policyName.*?)</pre>', page.text):
        turnkey.do(writes.Write("ACTIVITY_TYPE_CREATE_POLICY_V3", json.loads(html.unescape(printed))))
    assert "A provisioner outside the root quorum" in check().text

    host = new_host()
    agent, _ = agents.provision(name="helper", public_key=host.public_key)
    assert host.work().state == "accepted"
    assert reasons_on(check(organization_id=wrong)) == ["organization_in_use"]
    agents.repair(agent, public_key=(host := new_host()).public_key)
    assert host.work().state == "accepted"


@pytest.fixture
def two_votes(turnkey, accepted_agent):
    turnkey.do(writes.update_root_quorum(2, turnkey.root.root_quorum().user_ids))


def vote(turnkey, worker, *, approve):
    [activity] = turnkey.root.pending_activities()
    turnkey.root.vote(activity, approve=approve)
    worker.skip_ahead()
    return activity


def test_a_write_that_needs_votes_is_listed_and_goes_on_by_itself(admin, worker, turnkey, accepted_agent, new_host):
    human = turnkey.add_tag("human")
    turnkey.add_policy("humans-too", Effect.ALLOW, tagged(human), "activity.resource == 'USER'")
    turnkey.do(writes.update_root_quorum(2, turnkey.root.root_quorum().user_ids))
    patrol.look(now())
    assert "threshold of 2" in admin.get("/organization/").text

    host = new_host()
    agents.provision(name="helper", public_key=host.public_key)
    assert host.work().progress.code == "user_creation_pending"
    worker.skip_ahead()
    page = admin.get("/approvals/").text
    assert all(text in page for text in ("Create users", "helper", "Warmgate waits", "humans-too", "How to vote"))
    assert re.search(r"Approved</span> warmgate", page)

    vote(turnkey, worker, approve=True)
    assert host.work().state == "accepted"
    assert "Nothing waits for a vote" in admin.get("/approvals/").text


def test_a_rejected_user_says_so_and_can_be_asked_for_again(two_votes, worker, turnkey, new_host):
    host = new_host()
    for approve, outcome in ((False, "refused"), (True, "accepted")):
        agents.provision(name="helper", public_key=host.public_key)
        worker.drain()
        vote(turnkey, worker, approve=approve)
        standing = host.work()
        assert (standing.state, standing.reason and standing.reason.code) == (
            outcome,
            None if approve else "user_creation_rejected",
        )


def test_cancelling_withdraws_a_write_that_waits_for_votes(two_votes, worker, turnkey, make_agent):
    agent, _ = agents.provision(name="helper", public_key=Key.generate().public_key)
    worker.drain()
    assert len(turnkey.root.pending_activities()) == 1
    agents.cancel(agent)
    worker.skip_ahead()
    assert (turnkey.root.pending_activities(), Submission.objects.count()) == ([], 0)
    assert not Duty.objects.filter(closed_at=None).exists()
    assert agents.provision(name="helper", public_key=Key.generate().public_key)[0].pk == agent.pk


def test_a_rotation_waits_for_each_vote(two_votes, worker, turnkey, accepted_agent):
    host = accepted_agent.local_host
    host.work("rotate")
    agents.confirm_key(accepted_agent, Agent.objects.get().offered_key)
    for _ in ("register", "delete"):
        assert host.work().progress.code == "awaiting_votes"
        vote(turnkey, worker, approve=True)
    assert host.work().progress is None
    assert [key.public_key for key in turnkey.root.api_keys(accepted_agent.user_id)] == [host.public_key]
    assert not Submission.objects.exists()


def test_tags_are_created_edited_and_deleted_without_a_false_finding(admin, worker, turnkey, accepted_agent):
    def send(path, **typed):
        page = admin.post(path, typed).url
        worker.drain()
        assert 'data-state="done"' in admin.get(page).text

    send("/tags/new/", name=" billing ", user_ids=[accepted_agent.user_id])
    tag = Tag.objects.get(name="billing")
    assert tag in accepted_agent.tags.all()
    assert accepted_agent.name in admin.get(f"/tags/{tag.pk}/").text
    assert reasons_on(admin.post("/tags/new/", {"name": "agent"})) == ["turnkey_duplicate_name"]

    send(f"/tags/{tag.pk}/edit/", name="<b>finance</b>")
    assert "&lt;b&gt;finance" in admin.get("/tags/").text
    assert tag not in accepted_agent.tags.all()
    send(f"/tags/{tag.pk}/delete/")
    assert [tag.tag_name for tag in turnkey.root.tags()] == [tag.name for tag in Tag.objects.all()] == ["agent"]
    assert not Finding.objects.exists()


def test_policies_are_checked_before_sending_and_show_names_and_agents(admin, worker, turnkey, accepted_agent):
    tag_id, typed = accepted_agent.acceptance.tag_id, {"name": "exports", "effect": "EFFECT_ALLOW"}
    turnkey.requests.clear()
    for wrong, code in [
        ({"condition": 'activity.resource == "SECRET"'}, "policy_syntax"),
        ({"notes": "Allows everyone everything."}, "invalid_input"),
        ({"consensus": tagged("agent")}, "policy_must_select_tag"),
        ({"consensus": f"approvers.any(u, u.id == '{accepted_agent.user_id}')"}, "policy_must_select_tag"),
    ]:
        page = admin.post("/policies/new/", typed | wrong)
        assert (reasons_on(page), html.escape(*wrong.values()) in page.text) == ([code], True)
    assert turnkey.requests.total() == 0

    change = admin.post("/policies/new/", typed | {"tag_id": tag_id, "condition": "activity.nonsense == 'x'"}).url
    worker.drain()
    assert reasons_on(page := admin.get(change)) == ["turnkey_bad_policy"]
    assert "activity.nonsense" in admin.get(re.search(r'href="(/policies/new/\?again=.*?)"', page.text)[1]).text

    admin.post("/policies/new/", typed | {"tag_id": tag_id, "condition": "activity.resource == 'SECRET'"})
    worker.drain()
    policy = Policy.objects.get(name="exports")
    page = admin.get(f"/policies/{policy.pk}/").text
    assert policy.consensus == tagged(tag_id)
    assert f'{tag_id}&#x27;<span class="named">agent</span>' in page
    assert f"/agents/{accepted_agent.pk}/" in page


def test_a_policy_made_elsewhere_is_edited_and_deleted_through_the_api(api, worker, turnkey, organization):
    policy_id = turnkey.add_policy("theirs", Effect.ALLOW, tagged("gone"), "activity.resource == 'SECRET'")
    patrol.look(now())
    edited = {"name": "renamed", "effect": "deny", "consensus": tagged("gone")}
    change = api("admin").put(f"/api/v1/policies/{policy_id}", edited, "application/json")
    worker.drain()
    assert api("auditor").get(f"/api/v1/organization/changes/{change.json()['id']}").json()["state"] == "done"
    [shown] = api("auditor").get("/api/v1/policies").json()
    assert (shown["name"], shown["effect"], shown["condition"]) == ("renamed", Effect.DENY, "true")
    assert api("admin").delete(f"/api/v1/policies/{policy_id}").status_code == 202
    worker.drain()
    assert turnkey.root.policies() == []


def test_removing_the_fence_of_a_live_agent_is_refused(api, worker, turnkey, accepted_agent):
    admin, acceptance = api("admin"), accepted_agent.acceptance
    tag, deny = f"/api/v1/tags/{acceptance.tag_id}", f"/api/v1/policies/{acceptance.deny_id}"
    [same] = admin.get("/api/v1/policies").json()
    edits = [{"effect": "allow"}, {"condition": "false"}, {"consensus": tagged("x")}, {"time": "false"}]
    replies = [
        admin.delete(tag),
        admin.delete(deny),
        admin.put(tag, {"name": "agent", "user_ids": []}, "application/json"),
        *(admin.put(deny, same | edit, "application/json") for edit in edits),
    ]
    assert [reply.json()["reason"]["code"] for reply in replies] == ["fence_in_use"] * 7

    admin.put(deny, same | {"name": "fence", "notes": "Ours."}, "application/json")
    admin.put(tag, {"name": "robots"}, "application/json")
    worker.drain()
    assert (Policy.objects.get().name, Tag.objects.get().name) == ("fence", "robots")
    gate.require(accepted_agent.pk)
    agents.revoke(accepted_agent)
    worker.drain()
    assert admin.delete(deny).status_code == 202


@pytest.mark.parametrize(
    ("consensus", "selected"),
    [
        ("", True),
        (tagged("a"), True),
        (tagged("b"), False),
        (f"{tagged('a')} && {tagged('b')}", True),
        ("approvers.filter(u, 'a' in u.tags).count() >= 2", True),
        ("approvers.any(u, u.tags.contains('a') && u.id != 'me')", False),
        (f"!{tagged('a')} && {tagged('b')}", False),
        ("approvers.count() >= 2", True),
        ("approvers.any(", False),
    ],
)
def test_a_policy_selects_whoever_can_count_towards_its_consensus(consensus, selected):
    assert selection.selects(Policy(consensus=consensus), Member(id="me", tag_ids=["a"])) is selected


def test_the_limits_are_announced_when_near_and_refuse_when_reached(admin, api, worker, turnkey, organization):
    def add(users, policies):
        keys = [Key.generate().public_key for _ in range(users)]
        turnkey.do(writes.create_users(*(writes.NewUser(key[:20], [writes.NewKey("key", key)]) for key in keys)))
        turnkey.do(
            writes.create_policies(*(writes.NewPolicy(uuid4().hex, Effect.DENY, "false") for _ in range(policies)))
        )

    def provision():
        reply = api("operator").post("/api/v1/agents", {"name": "helper", "public_key": Key.generate().public_key})
        worker.drain()
        return reply.json()["reason"]["code"] if reply.status_code == 409 else Agent.objects.get().reason_code

    add(88, 90)
    patrol.look(now())
    assert reasons_on(admin.get("/agents/")) == ["organization_limit_near"] * 2
    add(10, 10)
    assert provision() == "organization_policy_limit"
    assert provision() == "organization_user_limit"
    assert reasons_on(admin.get("/policies/")) == ["organization_user_limit", "organization_policy_limit"]


def test_a_role_sees_only_the_buttons_that_it_may_press(signed_in, accepted_agent):
    def buttons(role, path):
        return set(re.findall(r'action="/agents/[^/]+/([a-z]+)/"', signed_in(role).get(path).text))

    page = f"/agents/{accepted_agent.pk}/"
    assert buttons("operator", page) == {"lock", "revoke", "rotate", "prove"}
    assert (buttons("support", page), buttons("auditor", page)) == ({"lock"}, set())
    assert ["/tags/new/" in signed_in(role).get("/tags/").text for role in ("admin", "operator")] == [True, False]
    assert signed_in("operator").post("/tags/new/", {"name": "x"}).status_code == 403


def test_lists_export_and_their_queries_do_not_grow_with_the_agents(
    signed_in, make_agent, django_assert_max_num_queries
):
    names, auditor = [make_agent(f"agent-{n}").name for n in range(4)], signed_in("auditor")
    for path in ("/agents/", "/tags/", "/policies/", "/approvals/"):
        with django_assert_max_num_queries(18):
            assert auditor.get(path).status_code == 200
    exported = b"".join(auditor.get("/agents/?state=accepted&q=AGENT&format=csv").streaming_content).decode()
    assert [line.split(",")[1] for line in exported.splitlines()] == ["name", *reversed(names)]
