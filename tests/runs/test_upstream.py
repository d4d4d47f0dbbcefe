"""The whole launcher, against a strict pod that shares no code with ours."""

import base64
import json
from datetime import timedelta

import pytest
from django.utils.timezone import now
from pydantic import SecretStr

from adminui.audit.models import Event
from adminui.operations.models import Operation
from adminui.reasons import Refused
from adminui.runs import asking, broker, release, transcript, turns
from adminui.runs.models import Receipt, Run, Turn
from tests.runs.checks import outcome
from tests.waiting import until


@pytest.fixture
def pod(upstream):
    return upstream.pods[0]


def everything_stored():
    return json.dumps([list(model.objects.values()) for model in (Run, Turn, Receipt, Event, Operation)], default=str)


def test_the_launcher_drives_an_upstream_pod_through_two_turns(launch, pod, worker, model):
    run = launch("One.")
    turns.follow_up(run, prompt="Two.")
    worker.drain()
    assert [transcript.answer(turn) for turn in run.turns.all()] == [pod.answer] * 2
    assert [(turn["text"], turn["setup"]["isRevision"]) for turn in pod.turns] == [("One.", False), ("Two.", True)]
    assert pod.callbacks == [204, 204]
    [sent] = pod.configures
    assert sent["byokProviderConfiguration"]["apiKey"] == model.key
    assert len(base64.b64decode(sent["turnBearerToken"], validate=True)) == 32
    assert not {"copilotCredential", "mcpBrokerToken", "repositoryAccessToken"} & {key for key in sent if sent[key]}


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("truncate", "turn_truncated"),
        ("drop", "turn_connection_lost"),
        ("drop_after_end", "turn_connection_lost"),
        ("error_frame", "turn_error_frame"),
        ("error_after_end", "turn_error_frame"),
        ("fail_after_end", "model_rate_limited"),
    ],
)
def test_a_stream_that_does_not_end_well_is_a_failed_turn_and_is_not_resent(launch, pod, upstream, script, reason):
    pod.script_turn(script)
    run = launch()
    assert (outcome(run), run.turns.get().state, len(pod.turns)) == (("failed", reason), "failed", 1)
    assert upstream.released == [run.claim]


def test_a_turn_that_a_dead_worker_may_have_sent_is_never_sent_again(launch, pod, worker):
    run = launch()
    turn = turns.follow_up(run, prompt="Perhaps sent.")
    Turn.objects.filter(pk=turn.pk).update(state="streaming", sent_at=now())
    worker.drain()
    assert (outcome(run), len(pod.turns)) == (("failed", "turn_not_replayable"), 1)


def test_after_a_lost_reply_a_pod_that_proves_our_token_is_kept(launch, pod, upstream):
    pod.script_configure("lose_reply_after")
    run = launch()
    assert (outcome(run), len(pod.configures), upstream.released) == (("ready", ""), 1, [])
    assert all(receipt.confirmed for receipt in run.receipts.all())


def test_after_a_lost_reply_a_pod_that_cannot_prove_it_is_replaced(launch, pod, upstream):
    pod.script_configure("lose_reply_before")
    run = launch()
    assert (outcome(run), upstream.released) == (("ready", ""), [f"run-{run.pk}"])
    assert [len(each.configures) for each in upstream.pods] == [1, 1]
    assert {(receipt.pod_uid, receipt.confirmed) for receipt in run.receipts.all()} == {
        ("uid-0", False),
        ("uid-1", True),
    }


def test_a_second_lost_reply_refuses_the_launch(launch, upstream):
    for pod in upstream.pods:
        pod.script_configure("lose_reply_before")
    assert outcome(launch()) == ("refused", "configure_reply_lost")
    assert len(set(upstream.released)) == 2


def test_a_pod_that_is_already_configured_is_given_nothing(launch, pod):
    pod.ready = True
    assert (outcome(launch()), pod.configures) == (("refused", "pod_not_in_standby"), [])


@pytest.mark.parametrize(
    ("configure", "turn"), [(["echo_error"], []), (["echo_directory"], ["echo"]), ([], ["echo_error"])]
)
def test_credentials_that_a_pod_echoes_are_stored_nowhere(launch, pod, configure, turn):
    pod.script_configure(*configure)
    pod.script_turn(*turn)
    launch(purpose="OperatorAssistant")
    assert len(pod.credentials()) == 4
    stored = everything_stored()
    assert "[masked]" in stored
    assert [secret for secret in pod.credentials() if secret in stored] == []


def test_an_assistants_broker_token_is_renewed_near_expiry_and_dies_on_release(launch, pod, worker):
    run = launch(purpose="OperatorAssistant")
    first = SecretStr(pod.config["mcpbrokertoken"])
    assert broker.holder(first) == run
    run.receipts.filter(purpose="broker").update(expires_at=now() - timedelta(seconds=1))
    turns.follow_up(run, prompt="Again.")
    worker.drain()
    second = SecretStr(pod.config["mcpbrokertoken"])
    assert (broker.holder(first), broker.holder(second), len(pod.configures)) == (None, run, 1)
    assert [receipt.confirmed for receipt in run.receipts.filter(purpose="broker")] == [True, True]
    release.end(run)
    assert broker.holder(second) is None


def test_no_other_purpose_is_given_a_broker_token(launch, pod):
    with pytest.raises(Refused, match="broker_token_not_for_purpose"):
        broker.issue(launch())


def test_cancelling_a_turn_that_upstream_cannot_stop_releases_the_pod(agent, pod, upstream, worker):
    pod.script_turn("hang")
    worker.start()
    run = asking.launch(agent=agent.name, prompt="Hang.")
    assert pod.hanging.wait(10)
    turns.cancel(run)
    until(lambda: outcome(run) == ("released", "turn_not_stopped"))
    pod.release()
    assert run.claim in upstream.released
