"""Connecting Copilot by GitHub's device flow."""

import time
from datetime import timedelta
from functools import partial

from adminui.audit import log
from adminui.capabilities import copilot_tokens, entry, github_entry, sources
from adminui.capabilities.custody import changing_secrets
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import COPILOT, Provider, State
from adminui.clients.github import IN_DOUBT, UserToken
from adminui.operations.job import Job
from adminui.operations.kinds import Kind, Step, Wait
from adminui.reasons import Refused, github
from adminui.reasons import capabilities as reasons
from adminui.secretstore import store

_PASSING = (*IN_DOUBT, github.UNREACHABLE, github.UNAVAILABLE, github.RATE_LIMITED)


def add(*, name: str, model: str, client_id: str, github_url: str) -> Provider:
    columns = {"kind": COPILOT, **_columns(model, client_id, github_url)}
    with log.change():
        provider = sources.add(Provider(name=entry.provider_name(name), **columns), **columns)
        sources.start(AUTHORIZE, provider)
    return provider


def authorize_again(provider: Provider, *, model: str, client_id: str, github_url: str) -> Provider:
    """Drops the stored tokens first, so none goes to another address. Also restores a revoked provider."""
    _require(provider)
    columns = _columns(model, client_id, github_url)
    with changing_secrets(provider), log.change():
        provider = sources.locked(provider)
        if provider.state != State.CONNECTING or any(getattr(provider, name) != columns[name] for name in columns):
            sources.advance(provider, State.CONNECTING, **copilot_tokens.NONE, **columns)
            log.record(CapabilityEvent.AUTHORIZATION_STARTED, provider.subject, **columns)
            sources.start(AUTHORIZE, provider)
    return provider


def prompt(provider: Provider) -> dict[str, str] | None:
    """What an admin must enter, and where, while GitHub waits for it."""
    operation = sources.latest_operation(provider) if provider.state == State.CONNECTING else None
    if operation is None or "user_code" not in operation.data:
        return None
    return {"user_code": operation.data["user_code"], "verification_url": f"{provider.web_url}/login/device"}


def _require(provider: Provider) -> None:
    if not provider.is_copilot:
        raise Refused(reasons.WRONG_KIND)


def _columns(model: str, client_id: str, github_url: str) -> dict[str, str]:
    entered = {"model": entry.one_line(model, "model"), "client_id": github_entry.client_id(client_id)}
    return entered | github_entry.addresses(github_url)


def request_code(job: Job) -> str:
    provider = sources.target(Provider, job)
    code = provider.github.request_device_code(provider.client_id)
    with changing_secrets(provider), sources.writing(Provider, job) as provider:
        sources.keep_briefly(provider, code.device_code)
        job.data |= {"user_code": code.user_code, "lifetime": code.expires_in}
        _pace(job, code.interval)
    return f"GitHub issued a code that is good for {code.expires_in // 60} minutes."


def await_approval(job: Job) -> str:
    provider = sources.target(Provider, job)
    if provider.state == State.CONNECTING:
        token = _poll(job, provider)
        login = _login(provider, token)
        with changing_secrets(provider), sources.writing(Provider, job) as provider:
            sources.connected(provider, login=login, **copilot_tokens.save(provider, token))
    return f"Approved by `{provider.login}`." if provider.login else "Approved."


def _poll(job: Job, provider: Provider) -> UserToken:
    why = Refused(github.DEVICE_PENDING)
    if time.time() >= job.data["poll_at"]:  # a spare nudge must not make us ask faster than GitHub allows
        device_code, interval = store.get(sources.brief_secret(provider)), job.data["interval"]
        try:
            answer = provider.github.poll_device(provider.client_id, device_code, interval)
        except Refused as refusal:
            if refusal.reason not in _PASSING:
                raise
            answer, why = interval, refusal
        if isinstance(answer, UserToken):
            return answer
        _pace(job, answer)
    lifetime = timedelta(seconds=job.data["lifetime"])
    raise Wait(why, retry_in=job.data["poll_at"] - time.time(), patience=lifetime, timeout=github.DEVICE_EXPIRED)


def _pace(job: Job, interval: int) -> None:
    job.data |= {"interval": interval, "poll_at": time.time() + interval}


def _login(provider: Provider, token: UserToken) -> str:
    """Only a label, so an approval is not thrown away for want of it."""
    try:
        return provider.github.user(token.access_token).login
    except Refused:
        return ""


AUTHORIZE = Kind(
    "copilot_authorize",
    "Authorization",
    [Step("Get a code from GitHub", request_code), Step("Approve on GitHub", await_approval)],
    on_end=partial(sources.connecting_ended, Provider),
)
