import pytest

from adminui.runs import asking
from agenthost.sandbox import bubblewrap
from tests import needs
from tests.fixtures.capabilities import grant


@pytest.fixture(scope="session", autouse=True)
def _programs():
    needs.program("git")
    if bubblewrap.probe():
        needs.missing("bubblewrap, with user namespaces allowed,")


@pytest.fixture
def start(agent, repository, worker):
    """Launches on a real pod, with a worker in the background. It is given the repository unless told otherwise."""
    grant(repository, agent.tags.get())
    worker.start()

    def start(*lines, **options):
        prompt = "".join(lines) or "Say hello."
        return asking.launch(**{"agent": agent.name, "repository": repository.name, "prompt": prompt, **options})

    return start
