"""The overview, the health page, the metrics and the reason pages."""

import re
from datetime import timedelta
from html import unescape

import pytest
from django.utils.timezone import now
from prometheus_client.parser import text_string_to_metric_families

from adminui.accounts import tokens
from adminui.console.health import readings
from adminui.console.models import Tally
from adminui.console.stats import tallies
from adminui.operations import pulse
from adminui.operations.models import Pulse
from adminui.reasons import Refused, catalogue, general
from adminui.runs import pause, reaper
from tests.fixtures.people import person
from tests.racing import race
from tests.runs.checks import outcome


@pytest.fixture
def history(launch):
    """One good launch and two that were refused."""
    launch()
    pause.pause()
    launch(), launch()
    pause.resume()
    reaper.watch_pods()
    tallies.catch_up()
    tallies.sample_warm_pods()


def test_each_plot_links_to_exactly_its_rows(history, signed_in):
    auditor = signed_in("auditor")
    overview = auditor.get("/")
    plots = overview.context["plots"]
    today = plots["launches"]["shapes"][-1]["bar"]
    [refusal] = plots["refusals"]
    assert (today.value, today.marked, refusal["reason"].code, refusal["count"]) == (3, 2, "launches_paused", 2)
    assert [len(auditor.get(href).context["rows"]) for href in (today.href, refusal["href"])] == [3, 2]
    assert {today.href, refusal["href"], "/pods/"} <= set(map(unescape, re.findall(r'href="([^"]+)"', overview.text)))
    assert plots["times"]["shapes"][-1]["bar"].value > 0


@pytest.mark.races
def test_overlapping_tallies_count_each_run_once(launch):
    launch(), launch()
    assert race(*[tallies.catch_up] * 4) == [None] * 4
    assert Tally.objects.get(metric="launches").count == 2


def test_metrics_need_a_token_and_agree_with_the_history(history, api, client):
    assert client.get("/metrics").status_code == 401
    families = text_string_to_metric_families(api("auditor").get("/metrics").text)
    seen = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert seen["warmgate_launches_total",] == 3
    assert seen["warmgate_runs_stopped_total", "launches_paused", "refused"] == 2
    assert seen["warmgate_launch_seconds_count",] == seen["warmgate_runs", "ready"] == 1


def test_health_names_what_has_lapsed_or_failed_and_the_overview_leads_with_it(signed_in, api, monkeypatch):
    monkeypatch.setattr(readings, "_STARTED", now() - timedelta(hours=1))
    for name in ("worker:default", "worker:turns", "worker:bulk", "beat"):
        pulse.note(name)
    readings.probe()
    pulse.note("broker", Refused(general.BROKER_DOWN))
    Pulse.objects.filter(name="worker:turns").update(read_at=now() - timedelta(minutes=1))
    tokens.create(person("operator"), name="deploys", days=3)
    health = api("support").get("/api/v1/health").json()
    parts = {part["name"]: part["reason"] and part["reason"]["code"] for part in health["parts"]}
    assert (parts["broker"], parts["worker:turns"]) == ("broker_down", "no_worker")
    assert [parts[name] for name in ("database", "worker:default", "beat", "secret_store")] == [None] * 4
    assert [each["what"] for each in health["expiring"]] == ["API token “deploys” of operator"]
    support = signed_in("support")
    assert "broker_down" in support.get("/health/").text
    assert [concern.title for concern in support.get("/").context["concerns"]][:2] == ["Broker", "Worker: turns"]


def test_support_may_pause_but_not_resume_and_a_pause_stops_a_launch_under_way(launch, api, worker):
    stepwise = launch(stepwise=True)
    assert api("support").post("/api/v1/launches/pause").json()["by"] == "support"
    assert outcome(launch()) == ("refused", "launches_paused")
    operation = api("operator").get(f"/api/v1/runs/{stepwise.pk}").json()["launch_operation"]
    api("operator").post(f"/api/v1/operations/{operation}/press")
    worker.drain()
    assert (outcome(stepwise), stepwise.receipts.count()) == (("refused", "launches_paused"), 0)
    assert api("support").post("/api/v1/launches/resume").status_code == 403
    api("operator").post("/api/v1/launches/resume")
    assert outcome(launch()) == ("ready", "")


def test_every_reason_is_listed_and_its_page_shows_recent_cases(history, signed_in):
    support = signed_in("support")
    assert set(re.findall(r'href="/reasons/(\w+)/"', support.get("/reasons/").text)) == set(catalogue())
    page = support.get("/reasons/launches_paused/")
    assert [event.code for event in page.context["cases"]] == ["run.refused"] * 2
    assert "An operator or an admin" in page.text
