from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from django.apps import apps
from django.utils.timezone import now

from adminui.audit.models import Subject
from adminui.capabilities import grants, snapshots, trial
from adminui.identity.models import Agent, Tag


@pytest.fixture(autouse=True)
def _provider_checks_on_their_own_thread(monkeypatch):
    """Playwright keeps an event loop on the tests' thread, where `worker.drain` runs steps. No real worker has one."""
    check = trial.check_provider
    with ThreadPoolExecutor(1) as thread:
        monkeypatch.setattr(trial, "check_provider", lambda provider: thread.submit(check, provider).result())
        yield


@pytest.fixture
def tag(worker):
    return Tag.objects.create(id=uuid4(), name="agent")


@pytest.fixture
def agent(tag):
    agent = Agent.objects.create(name="scout", public_key="02" + "ab" * 32, state="accepted")
    agent.tags.add(tag)
    return agent


@pytest.fixture
def launch(agent, tag):
    """`launch(source)` grants it and captures it for a new run, and returns the run and the snapshot's reference."""

    def capture(source, hours=1):
        grants.grant(source, tag)
        run = Subject("run", uuid4(), "a run", agent.pk)
        return run, snapshots.capture(run, agent, source, deadline=now() + timedelta(hours=hours)).pk

    return capture


@pytest.fixture
def recorded(worker, caplog):
    """`recorded()` is the text of every row and log line, to look for a secret in."""
    return lambda: repr([list(model._base_manager.values()) for model in apps.get_models()]) + caplog.text
