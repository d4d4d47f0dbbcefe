from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils.timezone import now

from adminui.audit.models import Subject
from adminui.capabilities import grants, snapshots
from adminui.identity.models import Agent, Tag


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
