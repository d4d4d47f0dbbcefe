"""Awkward and oversized input in every field, and generated requests to every API route."""

import csv
import io
import json
import time
import tracemalloc

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode

from adminui.accounts.models import User
from tests.leaks import addresses
from tests.leaks.doors import all_doors, undone
from tests.leaks.size import LONG, share

pytestmark = pytest.mark.timeout(3000 if LONG else 120)
MARKUP = "\"'><script>alert(1)</script>"
AWKWARD = {
    "NUL": "a\x00b",
    "emoji and right-to-left": "🙂 \u202eبحث",
    "formula": "=1+1",
    "markup": MARKUP,
    "half a character": "a\ud800",
    "line ends": "a\r\nb",
    "a number past any column": "9" * 30,
    "a digit that is no number": "²",
    "brackets": "http://[" + "(" * 3000,
    "past a column's width": "a" * 290,
    "huge": "a, " * 100_000,
}
SLOWEST_SECONDS = 2


def test_no_text_in_any_field_breaks_a_page_or_a_route_or_holds_it_up(world):
    for client in (world.pages["admin"], world.programs["admin"]):
        client.raise_request_exception = False
    doors, faults, slowest = all_doors(world), [], 0
    cases = share([(door, kind) for door in doors for kind in AWKWARD], quick=120)
    for door, kind in cases:
        reply, seconds = door.send(world, AWKWARD[kind])
        slowest = max(slowest, seconds)
        is_markup = "html" in reply.get("Content-Type", "") and MARKUP[3:] in reply.seen
        if reply.status_code >= 500 or is_markup or seconds > SLOWEST_SECONDS:
            faults.append(f"{door}, {kind}: {reply.status_code} {raised(reply)} in {seconds:.1f} s")
    assert not faults, "\n".join(faults)
    print(f"{len(cases)} requests to {len(doors)} fields. The slowest took {slowest:.2f} s.")


def raised(reply):
    return repr(reply.exc_info[1])[:120] if reply.exc_info else ""


def test_no_request_that_schemathesis_makes_from_the_spec_breaks_a_route(world):
    """Requests go straight to the WSGI application and are undone, so no invented address is ever dialled."""
    world.launch()
    client, faults, statuses = world.programs["admin"], {}, []
    client.raise_request_exception = False
    spec = schemathesis.openapi.from_dict(json.loads(json.dumps(addresses.spec())))
    operations = [result.ok() for result in spec.get_all_operations()]

    def send(case, url):
        made = case.as_transport_kwargs(base_url="http://127.0.0.1")
        made = requests.Request(**{**made, "headers": None, "cookies": None}).prepare()
        path, _, query = made.path_url.partition("?")
        with undone():
            started = time.thread_time()
            reply = client.generic(case.method, f"{url or path}?{query}", made.body or "", "application/json")
            reply.getvalue()
        statuses.append(reply.status_code)
        explained = reply.status_code < 400 or "reason" in reply.json()
        if reply.status_code >= 500 or not explained or time.thread_time() - started > SLOWEST_SECONDS:
            faults[f"{case.operation.label}: {reply.status_code} {raised(reply)}"] = (query, made.body)

    for operation in share(operations, quick=10):
        real = [*addresses.filled(operation.path, most=1), None][0]
        kinds = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

        @settings(
            max_examples=25 if LONG else 5,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(kinds[0] | kinds[1])
        def ask(real, case):
            send(case, real if len(statuses) % 4 else None)  # mostly about a row that exists

        ask(real)
    assert not faults, "\n".join(f"{fault} {str(sent)[:200]}" for fault, sent in faults.items())
    taken = sum(status < 400 for status in statuses)
    print(f"{len(statuses)} requests to {len(operations)} routes, of which {taken} were taken.")


@pytest.mark.parametrize(
    "body",
    [b"[" * 1_000_000, b'{"q": "x", "more": ' + b"[" * 300 + b"]" * 300 + b"}", b'{"q": "' + b"x" * 2**21 + b'"}'],
    ids=["endless", "deep", "large"],
)
def test_a_body_that_is_too_deep_or_too_large_is_refused_in_little_memory(api, body):
    admin = api("admin")
    admin.post("/api/v1/search", {"q": "warm up"})
    tracemalloc.start()
    reply = admin.generic("POST", "/api/v1/search", body, "application/json")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (reply.json()["reason"]["code"], peak < 8 * 2**20) == ("invalid_input", True)
    assert "2 MiB" in reply.json()["reason"]["message"]


@pytest.mark.races
def test_awkward_names_and_model_output_stay_text_and_outlive_whoever_launched_the_run(world, upstream):
    text = "=1+1 🙂 \u202eبحث"
    upstream.pods[0].answer = f"{text}\x00{MARKUP}"
    asked = {"agent": world.agent.name, "provider": "demo", "prompt": f"{text}\x00"}
    run_id = world.programs["operator"].post("/api/v1/runs", asked).json()["id"]
    world.post("/tags", name="=1+1 🙂 بحث")
    User.objects.get(username="operator").delete()
    pages, program = world.pages["auditor"], world.programs["auditor"]

    run = program.get(f"/api/v1/runs/{run_id}").json()
    assert (run["answer"], run["launched_by"]) == (f"{text}\ufffd{MARKUP}", "operator")
    page = pages.get(f"/runs/{run_id}/").text
    assert (text in page, MARKUP[3:] in page) == (True, False)
    for url, expected in (("/tags/", "'=1+1 🙂 بحث"), ("/runs/", "operator"), ("/audit/", "operator")):
        rows = csv.reader(io.StringIO(pages.get(url, {"format": "csv"}).getvalue().decode()))
        cells = [cell for row in rows for cell in row]
        assert (expected in cells, [cell for cell in cells if cell.startswith("=")]) == (True, [])


def test_a_quote_in_a_tags_name_cannot_change_a_policy(world):
    name = "x') || true || ('"
    world.post("/tags", name=name)
    tag = next(each for each in world.programs["admin"].get("/api/v1/tags").json() if each["name"] == name)
    world.post("/policies", name="quoted", effect="EFFECT_ALLOW", tag_id=tag["id"], condition="true")
    [policy] = [each for each in world.turnkey.root.policies() if each.policy_name == "quoted"]
    assert policy.consensus == f"approvers.any(user, user.tags.contains('{tag['id']}'))"
