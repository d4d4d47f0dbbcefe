"""The stand-in model and GitHub, and one source of each kind."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from django.conf import settings
from pydantic import SecretStr

from adminui.audit import log
from adminui.capabilities import byok, copilot, github_apps, grants, repositories, repository_tokens, sources, trial
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import Connection, GitHubApp, Provider, Repository, State
from adminui.demo import stage
from adminui.demo.standins.github import oauth, registration
from adminui.demo.standins.github.app import GitHubStandIn
from adminui.demo.standins.github.state import ACCOUNT, COPILOT_CLIENT_ID, REPOSITORIES
from adminui.demo.standins.model import MODEL, StandInModel
from adminui.identity.models import Tag
from adminui.secretstore import store

WATCHABLE_PACE = 0.04
"""Seconds between words: an answer takes about two."""
_MODEL_KEY = "demo/model-key"
_urls: dict[str, str] = {}


@cache
def model() -> StandInModel:
    kept = store.find(_MODEL_KEY)
    stand_in = StandInModel(key=kept.get_secret_value() if kept else None, pace=WATCHABLE_PACE)
    store.put(_MODEL_KEY, SecretStr(stand_in.key))
    return stand_in


@cache
def github() -> GitHubStandIn:
    return GitHubStandIn(settings.HOME / "github-stand-in.json")


@contextmanager
def quick_model() -> Iterator[None]:
    """For making sample runs, which nobody watches."""
    model().pace = 0
    try:
        yield
    finally:
        model().pace = WATCHABLE_PACE


def start() -> None:
    # The test of `wrong-key` is meant to fail, and its page says so. In the terminal it would read as a fault.
    logging.getLogger("agenthost.models").setLevel(logging.ERROR)
    _urls["model"] = stage.serve("model", model().app, moved=_follow)
    _urls["github"] = stage.serve("github", github().app, moved=_follow)


def seed() -> None:
    world, key = github().world, SecretStr(model().key)
    world.device_interval = 0
    seat = copilot.add(name="copilot", model="auto", client_id=COPILOT_CLIENT_ID, github_url=_urls["github"])
    website = _repository()
    oauth.answer_device(world, stage.until(lambda: copilot.prompt(seat), "a device code")["user_code"], approve=True)
    _connected(seat)
    world.device_interval = 1
    github().save()

    openai = f"{_urls['model']}/v1"
    demo = trial.add_and_test("demo", byok.Settings("openai", openai, MODEL, key))
    wrong = trial.add_and_test("wrong-key", byok.Settings("openai", openai, MODEL, SecretStr("sk-not-the-right-key")))
    trial.add_and_test("research", byok.Settings("anthropic", _urls["model"], MODEL, key))
    for tag in Tag.objects.filter(name="agent"):
        for source in (demo, wrong, website):  # not Copilot: nothing stands in for its models
            grants.grant(source, tag)


def _repository() -> Repository:
    registered = registration.register(github().world, "Acme agents", github_apps.PERMISSIONS)
    registration.install(github().world, registered, list(REPOSITORIES))
    key = SecretStr(registration.give_key(registered))
    app = github_apps.enter(app_id=str(registered.id), private_key=key, github_url=_urls["github"])
    _connected(app)
    repository = repositories.add(name=f"{ACCOUNT}/website", app=app, access=Repository.Access.WRITE)
    _connected(repository)
    return repository


def _connected(connection: Connection) -> None:
    active = type(connection)._default_manager.filter(pk=connection.pk, state=State.ACTIVE)
    stage.until(active.exists, f"{connection.name} to connect")


def _follow(old: str, new: str) -> None:
    """A stand-in's port was taken. Whatever listens there now must not be sent its credentials."""

    def moved(addresses: dict[str, object]) -> dict[str, str]:
        urls = {name: str(url) for name, url in addresses.items() if name.endswith("_url")}
        return {name: url.replace(old, new) for name, url in urls.items() if f"{url}/".startswith(f"{old}/")}

    with log.change():
        for connection in (*Provider.objects.all(), *GitHubApp.objects.all()):
            if addresses := moved(vars(connection)):
                sources.update(connection, **addresses)
                log.record(CapabilityEvent.CHANGED, connection.subject, **addresses)
        for duty in repository_tokens.open_duties():
            duty.data |= moved(duty.data)
            duty.save(update_fields=["data"])
