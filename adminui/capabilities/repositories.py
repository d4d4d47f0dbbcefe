"""Connecting a repository: find the app's installation on it, and pin its id."""

from datetime import timedelta
from functools import partial

from django.utils.timezone import now

from adminui.audit import log
from adminui.capabilities import github_apps, github_entry, repository_tokens, sources
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import REPOSITORY, GitHubApp, Repository, State
from adminui.operations import duties
from adminui.operations.job import Job
from adminui.operations.kinds import Kind, Step
from adminui.reasons import Refused
from adminui.reasons import github as reasons


def add(*, name: str, app: GitHubApp, access: str) -> Repository:
    name = github_entry.repository_name(name)
    with log.change():
        repository = Repository(name=name, kind=REPOSITORY, app=_connected(app), access=access)
        sources.add(repository, app=app.name, access=access)
        sources.start(LOOK_UP, repository)
    return repository


def connect_again(repository: Repository, *, app: GitHubApp, access: str) -> Repository:
    """Also restores a revoked repository."""
    with log.change():
        app = _connected(app)
        repository = sources.locked(repository)
        if (repository.state, repository.app_id, repository.access) != (State.CONNECTING, app.pk, access):
            sources.advance(repository, State.CONNECTING, app=app, access=access, github_id=None)
            log.record(CapabilityEvent.CHANGED, repository.subject, app=app.name, access=access)
            duties.call_in(repository_tokens.of(repository))
            sources.start(LOOK_UP, repository)
    return repository


def _connected(app: GitHubApp) -> GitHubApp:
    app = sources.locked(app)
    if not app.fingerprint:
        raise Refused(reasons.APP_NOT_CONNECTED, f"The app is `{app.name}`.")
    return app


def find_installation(job: Job) -> str:
    repository = sources.target(Repository, job)
    installation = repository.app.github.installation(github_apps.signed(repository.app), repository.name)
    has, needs = installation.permissions, repository.permissions
    if lacking := {name: level for name, level in needs.items() if has.get(name) not in (level, "write")}:
        raise Refused(reasons.PERMISSIONS_MISSING, f"It lacks `{repository_tokens.scope(lacking)}`.")
    job.data["installation_id"] = installation.id
    return f"The app is installed there, with `{repository_tokens.scope(needs)}`."


def identify(job: Job) -> str:
    """Only a token can read a repository's id, so this mints the weakest that there is."""
    repository = sources.target(Repository, job)
    repository.installation_id = job.data["installation_id"]
    soon = now() + timedelta(minutes=1)
    found = repository_tokens.mint(repository, {"metadata": "read"}, job.subject, until=soon).repositories[0]
    repository_tokens.revoke_now(duties.of(job.subject))
    facts = {"installation_id": repository.installation_id, "default_branch": found.default_branch}
    with sources.writing(Repository, job) as repository:
        sources.connected(repository, github_id=found.id, **facts)
    return f"GitHub minted a token for repository {found.id} alone."


LOOK_UP = Kind(
    "repository_look_up",
    "Connection",
    [Step("Find the app's installation", find_installation), Step("Try a token", identify)],
    on_end=partial(sources.connecting_ended, Repository),
)
