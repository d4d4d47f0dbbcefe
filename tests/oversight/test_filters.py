from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.timezone import localdate, now

from adminui.audit import log
from adminui.audit.models import Event
from adminui.identity import agents
from adminui.identity.drift import readback
from adminui.operations import duties
from adminui.operations.events import OperationEvent
from adminui.operations.models import Duty
from adminui.runs import claims
from tests.oversight.helpers import exported, past_run

OLD, NEW = "fp_00000000000000aa", "fp_00000000000000bb"


def listed(client, query):
    """The page and the export must agree."""
    page = [str(run.pk) for run in client.get(f"/runs/?{query}").context["rows"]]
    assert page == [row["id"] for row in exported(client, f"/runs/?{query}")]
    return page


def ids(*runs):
    return [str(run.pk) for run in runs]


def test_runs_are_filtered_by_input_as_people_paste_it(signed_in, accepted_agent, provider, settings, worker, api):
    settings.TIME_ZONE = "Asia/Tokyo"
    late = datetime(2026, 3, 31, 14, 59, 59, tzinfo=UTC)
    march = past_run(late, agent=accepted_agent, handed=[("demo", OLD), ("demo", OLD)], launched_by="maria")
    april = past_run(late + timedelta(seconds=1), handed=[("demo", NEW)])
    refused = past_run(state="refused", reason_code="agent_locked", provider_name="demo")
    auditor = signed_in("auditor")
    expected = {
        "agent=+Release-Notes+": [march],
        f"agent={str(accepted_agent.pk).upper()}": [march],
        "tag=AGENT": [march],
        "actor=+Maria": [march],
        "state=+Refused": [refused],
        "reason=Agent+Locked": [refused],
        "credential=+DEMO": [april, march],
        f"credential={OLD.upper()}%0A": [march],
        f"credential={NEW[3:]}": [april],
        "since=2026-03-01&until=2026-03-31": [march],
        "credential=demo&since=2026/04/01&until=+2026-04-01": [april],
        "credential=demo&actor=nobody": [],
    }
    assert {query: listed(auditor, query) for query in expected} == {q: ids(*runs) for q, runs in expected.items()}
    script = api("auditor")
    for query, runs in expected.items():
        assert [run["id"] for run in script.get(f"/api/v1/runs?{query}").json()["items"]] == ids(*runs), query
    first = script.get("/api/v1/runs?credential=demo&limit=1").json()
    assert script.get(f"/api/v1/runs?credential=demo&after={first['next']}").json()["items"][0]["id"] == str(march.pk)
    assert "2026-03-31 23:59:59 JST" in auditor.get("/runs/").text
    agents.revoke(accepted_agent)
    worker.drain()
    assert (list(accepted_agent.tags.all()), listed(auditor, "tag=agent")) == ([], ids(march))


@pytest.mark.parametrize("page", ["/runs/", "/audit/"])
def test_a_filter_that_is_not_understood_says_why_and_matches_nothing(signed_in, page):
    auditor = signed_in("auditor")
    past_run()
    wrong = ["agent=x", "tag=x", "state=x", "credential=x", "since=soon", "until=9999-12-31", "actor=%00"]
    for query in [*wrong, "since=0001-01-01", f"reason={'x' * 999}"]:
        shown = auditor.get(f"{page}?{query}")
        assert (shown.context["rows"], 'class="error"' in shown.text) == ([], True), query
        assert auditor.get(f"{page}?{query}&format=csv").status_code == 422


def test_a_credentials_runs_page_by_key_with_as_many_queries_as_one_run_takes(signed_in, provider):
    auditor = signed_in("auditor")

    def page(query=""):
        with CaptureQueriesContext(connection) as queries:
            return auditor.get(f"/runs/?credential=demo&{query}").context, len(queries)

    runs = [past_run(now() - timedelta(minutes=1), handed=[("demo", OLD)])]
    _, queries = page()
    runs += [past_run(now() - timedelta(minutes=2 + age), handed=[("demo", OLD)] * 2) for age in range(59)]
    first, as_many = page()
    second, _ = page(f"after={first['next_key']}")
    back, _ = page(f"before={second['previous_key']}")
    assert (first["rows"] + second["rows"], back["rows"], as_many) == (runs, first["rows"], queries)


def test_events_are_filtered_alike_on_the_page_and_through_the_api(finish, provider, signed_in, api):
    run = finish(by="maria")
    auditor, script = signed_in("auditor"), api("auditor")
    assert script.post(f"/api/v1/runs/{run.pk}/release", headers={"X-Audit-Note": " T-1 "}).status_code == 403

    def codes(query):
        page = [event.code for event in auditor.get(f"/audit/?{query}").context["rows"]]
        assert page == [event["code"] for event in script.get(f"/api/v1/events?{query}").json()["items"]]
        return page

    assert codes("actor=MARIA&state=released") == ["run.released"]
    assert codes("agent=Release-Notes&state=accepted") == codes("tag=agent&code=Agent.Accepted") == ["agent.accepted"]
    assert codes("credential=Demo") == ["credential.sending"]
    assert codes(f"credential={provider.fingerprint}&subject={run.pk.hex.upper()}") == ["credential.sending"]
    assert set(codes("actor=HOST:RELEASE-NOTES")) >= {"agent.proof_answered"}
    assert codes("reason=not_permitted") == ["action.refused"]
    assert script.get("/api/v1/events?reason=not_permitted").json()["items"][0]["note"] == "T-1"
    assert codes(f"since={localdate()}&until={localdate()}&state=released") == ["run.released"]
    assert codes(f"until={localdate() - timedelta(days=2)}") == codes(f"since={localdate() + timedelta(days=1)}") == []
    asked = Event.objects.get(code="run.requested")
    assert {"run.requested", "credential.sending", "duty.done"} <= set(codes(f"request={asked.request_id}"))

    first = script.get("/api/v1/events?limit=2").json()
    rest = script.get(f"/api/v1/events?limit=2&after={first['next']}").json()
    assert [event["seq"] for event in first["items"] + rest["items"]] == [log.latest() - back for back in range(4)]
    assert len(exported(script, "/api/v1/events?actor=maria")) == Event.objects.filter(actor="maria").count()
    described = script.get("/api/v1/openapi.json").json()["paths"]["/api/v1/events"]["get"]["parameters"]
    assert {"limit", "credential", "since"} <= {each["name"] for each in described}


def test_the_drift_filter_finds_a_run_however_long_it_lasted_and_however_many_findings_there_are(agent, signed_in):
    cleared, start = {"agent": agent, "clearance": {"acceptance_id": "1"}}, now() - timedelta(days=400)
    moments = [start + timedelta(days=3 * number) for number in range(120)]
    for moment in moments:
        agent.findings.create(found_at=moment, changed_at=moment - timedelta(hours=1), resolved_at=moment)
    during = [past_run(moment - timedelta(minutes=30), **cleared) for moment in moments[::7]]
    between = [past_run(moment + timedelta(days=1), **cleared) for moment in moments[::7]]
    stuck = past_run(start - timedelta(days=90), ended_at=start, **cleared)
    live = past_run(start - timedelta(days=200), ended_at=None, **cleared)

    found = set(listed(signed_in("auditor"), "doubt=drift"))
    assert found == set(ids(*during, stuck, live))
    assert not found & set(ids(*between))


def test_drift_during_a_run_and_each_unconfirmed_removal_show_against_it(finish, agent, turnkey, new_host, signed_in):
    run = finish()
    long_ago = past_run(now() - timedelta(hours=1), agent=agent, clearance=run.clearance)
    owing = {verdict: past_run() for verdict in ("outstanding", "expired", "abandoned")}
    for verdict, each in owing.items():
        duty = claims.owe(verdict, "local", each.subject)
        if verdict != "outstanding":
            duties.close(duty, Duty.State(verdict), OperationEvent.DUTY_EXPIRED)
    turnkey.add_api_key(agent.user_id, new_host().public_key)
    readback.since(now())

    auditor = signed_in("auditor")
    verdicts = {row["id"]: (row["fence"], row["cleanup"]) for row in exported(auditor, "/runs/?")}
    assert verdicts == {
        str(run.pk): ("drift", "removed"),
        str(long_ago.pk): ("fenced", "removed"),
        **{str(each.pk): ("not_cleared", verdict) for verdict, each in owing.items()},
    }
    assert listed(auditor, "doubt=drift") == ids(run)
    assert set(listed(auditor, "doubt=not_removed")) == set(ids(*owing.values()))
    assert 'data-code="agent.drifted"' in auditor.get(f"/runs/{run.pk}/timeline/").text
