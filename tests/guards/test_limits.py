"""The figures are read from docs/limits.md, so that the page cannot part from the product."""

import json
import re
from pathlib import Path

import pytest

from agenthost.wire.stamp import Key
from tests.leaks.doors import undone

PAGE = (Path(__file__).parents[2] / "docs/limits.md").read_text()


def stated(what):
    figure, unit = re.search(rf"\| {re.escape(what)} \| ([\d,]+) (KiB)?", PAGE).groups()
    return int(figure.replace(",", "")) * (1024 if unit else 1)


def nested(levels):
    return json.loads("[" * levels + "1" + "]" * levels)


def word(size, start=""):
    return start.ljust(size, "x")


def secret(size, start=""):
    return start.ljust(size, "k")


def headers(count):
    return {f"X-{number}": "a" for number in range(count)}


@pytest.mark.slow
def test_input_at_each_stated_limit_is_taken_and_one_more_is_refused(world):
    person = {"username": "new", "role": "auditor", "password": secret(20)}
    provider, hook = {"name": "new", **world.byok}, {"secret": world.receiver.secret, "topics": ["drift"]}
    policy, imported = {"name": "new", "effect": "EFFECT_ALLOW"}, {"name": "A", "scope": "a", "consensus": "unilateral"}
    keys, here = [Key.generate().public_key for _ in range(201)], f"{world.bystander.url}/"
    cases = {
        "JSON nesting": ("search", lambda n: {"q": "x", "more": nested(n - 1)}),
        "A filter": ("events", lambda n: {"actor": word(n)}),
        "A secret: a key, a set of headers": ("providers", lambda n: provider | {"api_key": secret(n)}),
        "A password": ("people", lambda n: person | {"password": secret(n)}),
        "A username": ("people", lambda n: person | {"username": word(n)}),
        "An agent's name": ("agents", lambda n: {"name": word(n), "public_key": keys[0]}),
        "A tag's or policy's name": ("tags", lambda n: {"name": word(n)}),
        "A policy expression": ("policies", lambda n: policy | {"condition": f"activity.type == '{word(n - 19)}'"}),
        "A list of agents, pasted or CSV": (
            "agents/batches/preview",
            lambda n: {"agents": "\n".join(f"agent-{at},{key}" for at, key in enumerate(keys[:n]))},
        ),
        "A value imported into Turnkey": ("secrets", lambda n: imported | {"value": secret(n)}),
        "A provider's name": ("providers", lambda n: provider | {"name": word(n)}),
        "A provider's URL": ("providers", lambda n: provider | {"base_url": word(n, here)}),
        "A provider's extra headers": (
            "providers",
            lambda n: provider | {"headers": headers(n)},
        ),
        "A webhook's URL": ("webhooks", lambda n: hook | {"url": secret(n, here)}),
        "A prompt": ("runs", lambda n: {"agent": world.agent.name, "prompt": word(n)}),
        "A preview's command": (f"runs/{world.launch().pk}/preview", lambda n: {"command": word(n)}),
    }

    def answer(path, body):
        admin = world.programs["admin"]
        with undone():
            reply = (admin.get if path == "events" else admin.post)(f"/api/v1/{path}", body)
        return "taken" if reply.status_code < 400 else f"refused: {reply.json()['reason']['message']}"

    seen = {what: [answer(path, body(stated(what) + more)) for more in (0, 1)] for what, (path, body) in cases.items()}
    assert {what: said for what, said in seen.items() if said[0] != "taken" or said[1] == "taken"} == {}
    assert seen["A webhook's URL"][1].endswith("`url`: String should have at most 2000 characters.")


def test_a_filter_too_long_for_the_database_to_match_is_refused(signed_in, api):
    huge, pages = word(60_000), signed_in("auditor")
    for url, field in (("/agents/", "q"), ("/capabilities/", "name"), ("/secrets/", "q"), ("/secrets/", "scope")):
        assert pages.get(url, {field: huge}).status_code < 500
        assert "at most 300 characters" in pages.get(url, {field: huge, "format": "csv"}).text
    assert api("auditor").get("/api/v1/agents", {"name": huge}).status_code == 422
