import logging

from django.db import connection
from django.test.utils import CaptureQueriesContext

from adminui.audit import log
from adminui.audit.models import Event
from adminui.capabilities.models import Grant
from adminui.identity.models import Policy
from adminui.operations import duties


def test_any_id_name_pod_key_or_fingerprint_goes_straight_to_its_page(finish, agent, provider, signed_in):
    run, auditor = finish(), signed_in("auditor")
    request_id, policy = Event.objects.get(code="run.requested").request_id, Policy.objects.first()
    tail, tag = str(run.pk)[-8:], agent.tags.get()
    read_back = Event.objects.get(code="readback.changed", data__readback=run.clearance["readback_id"])
    pages = {
        f"/runs/{run.pk}/": [
            *(run.pk, run.pk.hex, tail, f"…{tail}", f"run {tail}", run.claim, f"http://127.0.0.1/runs/{run.pk}/"),
            *(run.pod_name, run.pod_uid, run.pod_uid[-8:], run.turns.get().pk, run.snapshots["model"]),
            duties.of(run.subject).first().pk,
        ],
        f"/agents/{agent.pk}/": [
            *(agent.pk, str(agent.pk)[-8:], agent.name, "release-no", agent.user_id, agent.acceptance_id),
            *(agent.public_key, f"0x{agent.public_key}", agent.public_key[-8:]),
        ],
        provider.url: ["demo", provider.pk, Grant.objects.get().pk],
        f"/runs/?credential={provider.fingerprint}": [provider.fingerprint, provider.fingerprint[3:]],
        f"/tags/{tag.pk}/": [tag.name, tag.pk],
        f"/policies/{policy.pk}/": [policy.name, policy.pk],
        f"/audit/?request={request_id}": [request_id, f"…{request_id[-8:]}"],
        f"/audit/?after={read_back.seq + 1}": [run.clearance["readback_id"], f"#{read_back.seq}"],
    }
    for page, ways in pages.items():
        for typed in ways:
            assert auditor.post("/search/", {"q": f" {str(typed).upper()}\n"}).get("Location") == page, typed
    several = auditor.post("/search/", {"q": "e"})
    assert {"Agent", "Provider", "Tag"} <= {hit.kind for hit in several.context["hits"]}
    assert auditor.post("/search/", {"q": "A private prompt."}).context["hits"] == []


def test_a_pasted_secret_finds_nothing_and_is_not_shown_logged_or_stored(provider, model, signed_in, api, caplog):
    caplog.set_level(logging.DEBUG)
    auditor, script = signed_in("auditor"), api("auditor")
    before = log.latest()
    with CaptureQueriesContext(connection) as queries:
        for typed in (model.key, f"{model.key}\x00", model.key * 5000):
            page = auditor.post("/search/", {"q": typed}).text
            assert "Nothing matches" in page
            assert model.key.lower() not in (page + caplog.text).lower()
        assert script.post("/api/v1/search", {"q": model.key}).json() == []
        assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    assert log.latest() == before
    assert script.post("/api/v1/search", {"q": "demo"}).json() == [
        {"kind": "Provider", "name": "demo", "url": provider.url}
    ]
    for listing in ("/runs/", "/audit/"):
        assert model.key not in auditor.get(listing, {"credential": model.key}).text
