"""Connecting a GitHub App: created from a manifest, or entered with its private key."""

import json
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from pydantic import SecretStr

from adminui.audit import actor, log
from adminui.capabilities import entry, github_entry, sources
from adminui.capabilities.custody import changing_secrets
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import GitHubApp, State
from adminui.clients import github
from adminui.operations import engine
from adminui.operations.job import Job
from adminui.operations.kinds import Kind, Step, Wait
from adminui.reasons import Refused
from adminui.reasons import github as reasons
from adminui.secretstore import store

KEY = "private-key"
PERMISSIONS = {"contents": "write", "pull_requests": "write", "metadata": "read"}


def signed(app: GitHubApp) -> SecretStr:
    """A short-lived proof that a request comes from the app."""
    key = store.find(app.secret_name(KEY))
    if key is None:
        raise Refused(reasons.APP_NOT_CONNECTED, f"The app is `{app.name}`.")
    return github.app_jwt(app.app_id, key)


def enter(*, app_id: str, private_key: SecretStr | None, github_url: str) -> GitHubApp:
    """Entering an app that is already here replaces its key."""
    columns = {"app_id": github_entry.app_id(app_id), **github_entry.addresses(github_url)}
    key = github_entry.private_key(private_key)
    with log.change():
        app = GitHubApp.objects.filter(**columns).first()
        app = app or sources.add(GitHubApp(name=f"App {columns['app_id']}", state=State.REFUSED, **columns), **columns)
    return _check_key(app, key)


def replace_key(app: GitHubApp, *, app_id: str, private_key: SecretStr | None) -> GitHubApp:
    """The old key stays in use until GitHub has accepted the new one."""
    return _check_key(app, github_entry.private_key(private_key), github_entry.app_id(app_id))


def _check_key(app: GitHubApp, key: SecretStr, app_id: str = "") -> GitHubApp:
    with changing_secrets(app), log.change():
        app = sources.locked(app)
        sources.advance(app, State.CONNECTING)
        sources.keep_briefly(app, key)
        log.record(CapabilityEvent.APP_KEY_ENTERED, app.subject, fingerprint=store.fingerprint(key))
        sources.start(CHECK, app, app_id=app_id or app.app_id)
    return app


def begin_manifest(*, name: str, organization: str, github_url: str) -> GitHubApp:
    columns = {"name": entry.one_line(name, "name"), "owner": github_entry.organization(organization)}
    columns |= github_entry.addresses(github_url)
    with log.change():
        if waiting := GitHubApp.objects.filter(state=State.CONNECTING, version=1, **columns).first():
            return waiting
        app = sources.add(GitHubApp(**columns), **columns)
        sources.start(CREATE, app)
    return app


def manifest_form(app: GitHubApp) -> dict[str, str] | None:
    """What the admin's browser posts to GitHub, while the app waits for that."""
    if not _awaits_code(app):
        return None
    manifest = {
        "name": app.name,
        "url": settings.ORIGIN,
        "description": "Gives each agent run a short-lived token for one repository.",
        "redirect_url": settings.ORIGIN + reverse("github_app_created", args=[app.pk]),
        "setup_url": settings.ORIGIN + reverse("repository_new"),
        "public": False,
        "default_permissions": PERMISSIONS,
    }
    account = f"/organizations/{app.owner}" if app.owner else ""
    return {"action": f"{app.web_url}{account}/settings/apps/new?state={_state(app)}", "manifest": json.dumps(manifest)}


def receive_code(app: GitHubApp, *, code: SecretStr, state: str) -> None:
    with changing_secrets(app), log.change():
        app = sources.locked(app)
        if not (code and constant_time_compare(state, _state(app)) and _awaits_code(app)):
            raise Refused(reasons.MANIFEST_STATE_MISMATCH)
        sources.keep_briefly(app, code)
        log.record(CapabilityEvent.APP_CODE_RECEIVED, app.subject)
    engine.wake(engine.of(app.subject))  # afterwards, as a worker locks the operation before the app


def _state(app: GitHubApp) -> str:
    """Ties GitHub's redirect to this app and to the admin who was sent there."""
    return salted_hmac("github-manifest", f"{app.pk}/{actor.current().name}", algorithm="sha256").hexdigest()


def _awaits_code(app: GitHubApp) -> bool:
    """Only an app that comes from a manifest is ever connecting in its first version."""
    return app.state == State.CONNECTING and app.version == 1 and not store.names(sources.brief_secret(app))


def await_code(job: Job) -> str:
    if _awaits_code(sources.target(GitHubApp, job)):
        pending = Refused(reasons.MANIFEST_PENDING)
        raise Wait(pending, retry_in=30, patience=timedelta(hours=1), timeout=reasons.MANIFEST_EXPIRED)
    return "GitHub created the app."


def exchange_code(job: Job) -> str:
    app = sources.target(GitHubApp, job)
    if app.state == State.CONNECTING:
        created = app.github.convert_manifest(store.get(sources.brief_secret(app)))
        _connect(job, created, github_entry.private_key(created.pem))
    return "The private key went straight into the secret store."


def check_key(job: Job) -> str:
    app = sources.target(GitHubApp, job)
    key = store.get(sources.brief_secret(app))
    found = app.github.app(github.app_jwt(job.data["app_id"], key))
    _connect(job, found, key)
    return f"GitHub knows it as `{found.slug}`."


def _connect(job: Job, found: github.App, key: SecretStr) -> None:
    facts = {"name": found.name, "slug": found.slug, "owner": found.owner.login if found.owner else ""}
    with changing_secrets(sources.target(GitHubApp, job)), sources.writing(GitHubApp, job) as app:
        sources.connected(app, app_id=str(found.id), fingerprint=store.fingerprint(key), **facts)
        store.put(app.secret_name(KEY), key)


_ended = partial(sources.connecting_ended, GitHubApp)
CHECK = Kind("github_app_check", "Connection", [Step("Check the key with GitHub", check_key)], on_end=_ended)
CREATE = Kind(
    "github_app_create",
    "Connection",
    [Step("Create the app on GitHub", await_code), Step("Collect its private key", exchange_code)],
    on_end=_ended,
)
