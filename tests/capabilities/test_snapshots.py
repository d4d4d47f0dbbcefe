from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import IntegrityError
from django.utils.timezone import now
from pydantic import SecretStr

from adminui.audit import log
from adminui.audit.models import Subject
from adminui.capabilities import access, byok, grants, revocation, snapshots
from adminui.capabilities.models import Grant, Provider, Snapshot
from adminui.capabilities.redemption import redeem_model, redeem_repository
from adminui.identity.models import Tag
from adminui.identity.signals import tag_replaced
from adminui.reasons import Refused
from tests.capabilities.helpers import events, refusal
from tests.racing import race


def new_run():
    return Subject("run", uuid4(), "a run")


def capture(run, agent, source):
    return snapshots.capture(run, agent, source, deadline=now() + timedelta(hours=1))


def test_a_run_has_one_unchangeable_snapshot_for_each_purpose(provider, repository, agent, tag):
    run = new_run()
    assert refusal(capture, run, agent, provider) == "capability_not_granted"
    grants.grant(provider, tag)
    grants.grant(repository, tag)

    model, again, code = (capture(run, agent, source) for source in (provider, provider, repository))

    assert (model.pk, model.expires_at) == (again.pk, again.expires_at)
    assert (model.purpose, code.purpose) == ("model", "repository")
    assert events(run) == ["snapshot.captured"] * 2
    for change in (model.save, model.delete, lambda: Snapshot.objects.update(expires_at=now())):
        with pytest.raises(IntegrityError, match="a snapshot never changes"):
            change()


def test_a_wrong_reference_has_its_own_reason_before_anything_is_minted(provider, repository, launch, github):
    run, reference = launch(provider)
    for missing in (uuid4(), "not a reference", None):
        assert refusal(redeem_model, missing, run=run) == "snapshot_missing"
    assert refusal(redeem_model, reference, run=new_run()) == "snapshot_run_mismatch"
    assert refusal(redeem_repository, reference, run=run) == "snapshot_purpose_mismatch"
    run, reference = launch(repository, hours=0)
    assert refusal(redeem_model, reference, run=run) == "snapshot_purpose_mismatch"
    assert refusal(redeem_repository, reference, run=run) == "snapshot_expired"
    assert not github.requests


@pytest.mark.parametrize(
    ("withdraw", "code"),
    [
        (lambda provider, agent: revocation.revoke(provider), "source_revoked"),
        (lambda provider, agent: grants.revoke(Grant.objects.get()), "grant_revoked"),
        (lambda provider, agent: agent.tags.clear(), "grant_tag_lost"),
        (lambda provider, agent: Tag.objects.update(deleted_at=now()), "grant_tag_lost"),
    ],
)
def test_what_is_withdrawn_during_redemption_is_not_delivered(provider, agent, launch, monkeypatch, withdraw, code):
    run, reference = launch(provider)
    obtain = byok.credential
    monkeypatch.setattr(byok, "credential", lambda row: (obtain(row), withdraw(provider, agent))[0])
    assert refusal(redeem_model, reference, run=run) == code
    assert refusal(snapshots.check, reference, run_id=str(run.id), purpose="model") == code
    assert access.why_not(agent, provider)


def test_granting_again_does_not_revive_an_old_run(provider, launch, tag):
    run, reference = launch(provider)
    grants.revoke(Grant.objects.get())
    grants.grant(provider, tag)
    assert refusal(redeem_model, reference, run=run) == "grant_revoked"


def test_the_default_is_byok_and_copilot_only_without_one(provider, copilot, agent, tag, model):
    assert refusal(access.default_provider, agent) == "model_provider_connection_required"
    grants.grant(copilot, tag)
    assert access.default_provider(agent) == copilot
    grants.grant(provider, tag)
    Provider.objects.filter(pk=provider.pk).update(test_state="failed")
    assert access.default_provider(agent) == provider
    sound = byok.add("sound", byok.Settings("openai", model.url, model.name, SecretStr(model.key)))
    grants.grant(sound, tag)
    assert access.default_provider(agent) == sound


def test_names_are_found_as_typed(provider, repository):
    assert access.provider_named(" Demo\n") == provider
    assert access.repository_named("ACME/Website ") == repository
    assert refusal(access.provider_named, "acme/website") == "provider_unknown"
    assert refusal(access.repository_named, "a\0b") == "repository_unknown"


def test_grants_follow_a_replaced_tag(provider, tag):
    grants.grant(provider, tag)
    successor = Tag.objects.create(id=uuid4(), name="agent")
    tag_replaced.send(None, old=tag, new=successor)
    assert [row.tag_id for row in grants.live()] == [successor.pk]


@pytest.mark.races
def test_double_clicks_make_one_grant_and_one_snapshot(provider, agent, tag):
    run = new_run()
    assert len({row.pk for row in race(*[lambda: grants.grant(provider, tag)] * 4)}) == 1
    assert len({row.pk for row in race(*[lambda: capture(run, agent, provider)] * 4)}) == 1
    assert events(run) == ["snapshot.captured"]


@pytest.mark.races
def test_launches_that_race_a_revocation_neither_deadlock_nor_outlive_it(provider, agent, tag):
    grants.grant(provider, tag)
    launches = [lambda: capture(new_run(), agent, provider)] * 6
    revoked, *outcomes = race(lambda: revocation.revoke(provider), *launches)
    assert revoked is None
    assert all(isinstance(outcome, Snapshot | Refused) for outcome in outcomes)
    for row in Snapshot.objects.all():
        assert refusal(snapshots.check, row.pk, run_id=row.run_id, purpose="model") == "source_revoked"
    assert not log.verify().fault
