import pytest

from adminui.audit import log
from adminui.audit.models import Subject
from adminui.console.models import Cursor, Webhook
from adminui.console.webhooks import delivery, subscriptions
from adminui.demo.standins.receiver import StandInReceiver
from adminui.demo.standins.server import LoopbackServer
from adminui.operations.models import Operation
from adminui.runs import pause
from adminui.runs.events import RunEvent
from adminui.secretstore import store


@pytest.fixture(scope="module")
def served():
    receiver = StandInReceiver()
    with LoopbackServer(receiver.app) as server:
        receiver.url = f"{server.url}/hook/a-token-in-the-path"
        yield receiver


@pytest.fixture
def receiver(served):
    served.taken.clear()
    served.statuses.clear()
    return served


def add(api, receiver, **changes):
    return api("admin").post(
        "/api/v1/webhooks", {"url": f" {receiver.url}\n", "secret": f"{receiver.secret}\n", **changes}
    )


def test_a_refused_launch_is_reported_once_signed_and_without_its_prompt(api, receiver, launch, worker):
    add(api, receiver)
    add(api, receiver, topics=["drift"])
    pause.pause()
    run = launch("A private prompt.")
    for _ in range(2):
        delivery.fan_out()
        worker.drain()
    [(_, body)] = receiver.taken
    assert (body["type"], body["data"]["subject"]["id"]) == ("run.refused", str(run.pk))
    assert body["data"]["reason"]["code"] == "launches_paused"
    assert "private" not in str(body)


def test_each_topic_is_reported(api, receiver, worker):
    add(api, receiver)
    for code in delivery.TOPIC_OF:
        log.record(code, Subject("thing", 1, "a thing"))
    delivery.fan_out()
    worker.drain()
    assert {body["data"]["topic"] for _, body in receiver.taken} == {"drift", "refusals", "approvals", "cleanup"}


def test_a_delivery_is_retried_under_the_same_id_until_it_is_taken(api, receiver, worker, signed_in):
    pk = add(api, receiver).json()["id"]
    receiver.statuses.extend([500, 302])
    api("admin").post(f"/api/v1/webhooks/{pk}/test")
    worker.drain()
    page = signed_in("auditor").get(f"/webhooks/{pk}/").text
    assert "It answered 500" in page
    assert [secret for secret in ("a-token-in-the-path", receiver.secret) if secret in page] == []
    for _ in range(3):
        worker.skip_ahead()
    assert (len(receiver.taken), len({message_id for message_id, _ in receiver.taken})) == (3, 1)


def test_removing_a_webhook_deletes_its_secrets_and_stops_its_reports(api, receiver, worker):
    pk = add(api, receiver).json()["id"]
    worker.skip_ahead()
    assert len(store.names("webhook/")) == 2
    api("admin").delete(f"/api/v1/webhooks/{pk}")
    log.record(RunEvent.REFUSED, Subject("thing", 1, "a thing"))
    delivery.fan_out()
    worker.skip_ahead()
    assert (store.names("webhook/"), list(receiver.taken)) == ([], [])


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"url": "ftp://127.0.0.1/x"}, "webhook_url_invalid"),
        ({"url": "https://me:secret@127.0.0.1/"}, "webhook_url_invalid"),
        ({"url": "http://hooks.invalid/"}, "webhook_url_invalid"),
        ({"secret": "hunter2"}, "webhook_secret_invalid"),
        ({"topics": []}, "invalid_input"),
    ],
)
def test_bad_input_gets_its_reason_and_leaves_nothing(api, receiver, change, code):
    assert add(api, receiver, **change).json()["reason"]["code"] == code
    assert (Webhook.objects.count(), store.names("webhook/")) == (0, [])


def test_a_webhook_that_is_removed_during_a_fan_out_is_not_sent_all_of_history(api, receiver, monkeypatch):
    log.record(RunEvent.REFUSED, Subject("thing", 1, "a thing"))
    add(api, receiver)
    listed = list(Webhook.objects.all())
    subscriptions.remove(listed[0])
    monkeypatch.setattr(Webhook.objects, "all", lambda: listed)
    delivery.fan_out()
    assert (Operation.objects.count(), Cursor.objects.count()) == (0, 0)
