import os
import signal
from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils.timezone import now
from playwright.sync_api import expect

from adminui.audit.models import Event
from adminui.console.cleanup import cleaning, items
from adminui.identity import agents
from adminui.operations import pulse
from adminui.operations.models import Duty, Operation
from adminui.reasons import Refused, secrets
from adminui.runs import asking, credentials, reaper, release, turns
from adminui.runs.models import Pod
from adminui.secretstore import store
from agenthost.wire.stamp import Key
from tests.fixtures.capabilities import grant
from tests.runs.checks import assert_nothing_left, is_running, outcome, pod_of
from tests.waiting import until


def survey(pool):
    """What the reaper would have seen, without its removing anything. Every pod is past its youth."""
    Pod.objects.all().delete()
    Pod.objects.bulk_create(pool.survey())
    Pod.objects.update(started_at=now() - timedelta(hours=1))


def orphaned(run):
    """As if its duties had been lost, say with a restored database."""
    run.row.update(state="failed", ended_at=now())
    Duty.objects.filter(subject_id=str(run.pk)).delete()
    return run


def kinds():
    return sorted(item.key.split(":")[0] for item in items.listed())


def clean(worker, keys):
    operation = cleaning.start(keys)
    until(lambda: worker.skip_ahead() or Operation.objects.get(pk=operation.pk).ended_at)
    return results(operation)


def results(operation):
    return [row["result"] for row in Operation.objects.get(pk=operation.pk).data["rows"]]


@pytest.fixture
def unrevoked(launch, agent, repository, github, worker):
    grant(repository, agent.tags.get())
    run = launch(repository=repository.name)
    github.fail("revoke", *[503] * 50)
    release.end(run)
    worker.drain()
    return run


def test_a_live_run_and_a_young_claim_are_not_listed(launch, pool):
    launch()
    young = orphaned(launch())
    survey(pool)
    assert kinds() == ["credentials", "pod"]
    Pod.objects.filter(run_id=young.pk).update(started_at=now())
    assert kinds() == ["credentials"]


def test_cleaning_reports_each_item_and_what_went_meanwhile_counts_as_done(launch, pool, worker):
    first, second = orphaned(launch()), orphaned(launch())
    survey(pool)
    keys = [f"pod:{first.pod_uid}", f"pod:{second.pod_uid}"]
    assert clean(worker, keys[:1]) == ["removed"]
    assert clean(worker, keys) == ["gone", "removed"]
    assert_nothing_left(pool)


def test_cleaning_lists_the_store_once_however_many_items_are_chosen(launch, worker, monkeypatch):
    keys = [f"credentials:{orphaned(launch()).pk}" for _ in range(2)]
    operation = cleaning.start(keys)
    monkeypatch.setattr(credentials, "runs_with_any", lambda: pytest.fail("The store was listed again."))
    worker.drain()
    assert results(operation) == ["removed", "removed"]


def test_what_cannot_be_looked_at_or_has_become_a_duty_is_not_reported_gone(launch, worker, monkeypatch):
    def down(*arguments):
        raise Refused(secrets.UNAVAILABLE)

    unread, owed = orphaned(launch()), orphaned(launch())
    first = cleaning.start([f"credentials:{unread.pk}"])
    with monkeypatch.context() as outage:
        for call in ("find", "names"):
            outage.setattr(store, call, down)
        worker.drain()
        with pytest.raises(Refused):
            cleaning.start([f"credentials:{unread.pk}"])
    second = cleaning.start([f"credentials:{owed.pk}"])
    reaper.remove_credentials(owed.pk)
    monkeypatch.setattr(store, "delete", down)
    worker.drain()
    assert results(first) == results(second) == ["outstanding"]


def test_what_left_the_list_before_the_press_is_gone_only_once_its_removal_is_confirmed(
    launch, pool, worker, monkeypatch
):
    def down(*arguments):
        raise Refused(secrets.UNAVAILABLE)

    orphaned(launch())
    survey(pool)
    previewed = [item.key for item in items.listed()]
    reaper.remove_orphan(Pod.objects.get(state="claimed"))
    assert set(kinds()) == {"duty"}
    with monkeypatch.context() as outage:
        outage.setattr(store, "delete", down)
        assert clean(worker, previewed) == ["outstanding", "outstanding"]
    assert clean(worker, previewed) == ["gone", "gone"]
    assert_nothing_left(pool)


@pytest.mark.parametrize("kind", ["pod", "lost", "stuck", "credentials", "enrolment", "duty", "other"])
def test_a_key_that_names_nothing_counts_as_gone(worker, kind):
    assert clean(worker, [kind, f"{kind}:not-an-id", f"{kind}:{uuid4()}"]) == ["gone"] * 3


def test_a_live_runs_pod_is_left_alone_even_if_it_was_listed_or_is_asked_for(launch, pool, worker):
    run = launch()
    run.row.update(launched_at=now() - timedelta(minutes=1))
    assert kinds() == ["lost"]  # no survey has seen its pod
    assert clean(worker, [f"lost:{run.pk}"]) == ["left"]
    survey(pool)
    owed = {f"duty:{duty.pk}": {"held": "left", "done": "gone"}[duty.state] for duty in Duty.objects.all()}
    assert "left" in owed.values()
    keys = [f"pod:{run.pod_uid}", f"credentials:{run.pk}", f"lost:{run.pk}", *owed]
    assert clean(worker, keys) == ["left", "left", "left", *owed.values()]
    assert (outcome(run), is_running(pod_of(run, pool).pid), credentials.runs_with_any()) == (
        ("ready", ""),
        True,
        {run.pk},
    )


def test_a_run_whose_pod_is_gone_is_ended(launch, pool, worker):
    run = launch()
    run.row.update(launched_at=now() - timedelta(minutes=1))
    pid = pod_of(run, pool).pid
    os.kill(pid, signal.SIGKILL)
    until(lambda: not is_running(pid))
    survey(pool)
    assert clean(worker, [item.key for item in items.listed()]) == ["removed"]
    assert outcome(run) == ("failed", "pod_lost")


def test_a_step_says_when_no_worker_is_alive_and_its_run_is_listed(agent, signed_in):
    run = asking.launch(agent=agent.name, prompt="Anyone there?")
    Operation.objects.update(updated_at=now() - timedelta(seconds=5))
    support = signed_in("support")
    assert ("No worker is alive" in support.get(f"/runs/{run.pk}/").text, kinds()) == (True, ["stuck"])
    pulse.note("worker:default")
    assert ("No worker is alive" in support.get(f"/runs/{run.pk}/").text, kinds()) == (False, [])


def test_an_unrevoked_token_stays_listed_until_github_confirms(unrevoked, github, worker, api):
    support = api("support")
    [item] = support.get("/api/v1/cleanup").json()
    assert (outcome(unrevoked)[0], item["what"], bool(item["last_attempt"])) == ("released", "Repository token", True)
    assert clean(worker, [item["key"]]) == ["outstanding"]
    github.faults.clear()
    started = support.post("/api/v1/cleanup", {"keys": [item["key"]]}).json()
    worker.drain()
    assert support.get(f"/api/v1/cleanup/{started['id']}").json()["results"][0]["result"] == "removed"
    assert support.get("/api/v1/cleanup").json() == []


def test_an_admin_gives_up_a_hopeless_duty_only_with_a_recorded_reason(unrevoked, api, worker):
    duty = Duty.objects.get(state="due")
    url = f"/api/v1/duties/{duty.pk}/give-up"
    assert api("admin").post(url).json()["reason"]["code"] == "note_needed"
    assert api("admin").post(url, headers={"X-Audit-Note": "The app was deleted."}).status_code == 204
    assert Event.objects.values_list("actor", "note").get(code="duty.abandoned") == ("admin", "The app was deleted.")
    assert (items.listed(), clean(worker, [f"duty:{duty.pk}"])) == ([], ["outstanding"])


def test_an_abandoned_enrolment_loses_its_user_and_an_accepted_agent_is_never_listed(
    accepted_agent, turnkey, worker, monkeypatch
):
    waiting, _ = agents.provision(name="never-came", public_key=Key.generate().public_key)
    worker.drain()
    assert items.listed() == []
    monkeypatch.setattr(items, "now", lambda: now() + timedelta(days=8))
    assert [item.subject.name for item in items.listed()] == ["never-came"]
    cleaning.reap_enrolments()
    until(lambda: worker.skip_ahead() or not Operation.objects.filter(ended_at=None))
    waiting.refresh_from_db()
    assert waiting.state == "revoked"
    assert {"never-came", accepted_agent.name} & {user.user_name for user in turnkey.root.users()} == {
        accepted_agent.name
    }


@pytest.mark.slow
def test_support_clears_what_a_killed_worker_left(browse, launch, pool, worker):
    """One run lost its worker mid-turn, one mid-release, and one is known only to the pool. A fourth is healthy."""
    mid_turn, mid_release, forgotten, healthy = (launch() for _ in range(4))
    pids = [pod_of(run, pool).pid for run in (mid_turn, mid_release, forgotten)]
    orphaned(forgotten)
    turns.follow_up(mid_turn, prompt="Nobody will take this.")
    release.end(mid_release)
    worker.lose_messages()
    far = now() + timedelta(hours=1)  # the sweep is kept out of it, so that the person does the work
    Operation.objects.filter(ended_at=None).update(
        state="running", lease=healthy.pk, due_at=far, updated_at=now() - timedelta(minutes=1)
    )
    Duty.objects.filter(subject_id=str(mid_release.pk)).update(state="due", due_at=far)
    survey(pool)
    worker.start()

    page = browse("support")
    page.get_by_role("link", name="Cleanup").click()
    expect(page.locator("#leftovers tbody tr")).to_have_count(5)
    expect(page.locator("#leftovers")).not_to_contain_text(healthy.subject.name)
    page.get_by_role("button", name="Preview all").click()
    expect(page.get_by_text("End the run as failed")).to_be_visible()
    assert all(map(is_running, pids))
    page.get_by_label("Ticket or reason", exact=True).fill("OPS-7")
    page.get_by_role("button", name="Clean 5 items").click()
    expect(page.locator("h1 .state")).to_have_text("Done")
    expect(page.locator("tbody .state.good")).to_have_count(5)
    page.get_by_role("link", name="Cleanup").first.click()
    expect(page.get_by_text("Nothing is left over")).to_be_visible()

    assert (any(map(is_running, pids)), credentials.runs_with_any()) == (False, {healthy.pk})
    assert (outcome(healthy), outcome(mid_turn)) == (("ready", ""), ("failed", "worker_gone"))
    assert Event.objects.values_list("actor", "note").get(code="cleanup.started") == ("support", "OPS-7")
