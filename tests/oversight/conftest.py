import pytest

from adminui.audit import actor
from adminui.runs import release


@pytest.fixture(autouse=True)
def home(settings, tmp_path):
    """Checkpoints outlive a test's database, so each test keeps its own. Other keys stay where they are."""
    shared, settings.HOME = settings.HOME, tmp_path / "home"
    settings.HOME.mkdir()
    settings.ENCRYPTION_KEY = f"the encryption key of {shared}"
    return settings.HOME


@pytest.fixture
def finish(launch, worker):
    """Launches a run as somebody, and releases it."""

    def finish(prompt="A private prompt.", by="operator", **options):
        with actor.acting_as(actor.Actor(by)):
            run = launch(prompt, **options)
            release.end(run)
        worker.drain()
        run.refresh_from_db()
        assert run.state == "released", run.refusal
        return run

    return finish
