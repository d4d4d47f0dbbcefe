"""Providers that take the team's own key."""

from dataclasses import dataclass
from typing import Any

from pydantic import SecretStr

from adminui.audit import log
from adminui.capabilities import entry, sources
from adminui.capabilities.credential import Credential
from adminui.capabilities.custody import changing_secrets
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import Provider, State
from adminui.reasons import Refused
from adminui.reasons import capabilities as reasons
from adminui.secretstore import store
from agenthost.providers import TYPES
from agenthost.wire.configure import ByokProvider

KEY, HEADERS = "api-key", "headers"


@dataclass(frozen=True)
class Settings:
    """What an admin enters. On a change, a key or headers left as None stay as they are stored."""

    kind: str
    base_url: str
    model: str
    api_key: SecretStr | None = None
    headers: SecretStr | None = None
    """One `Name: value` on each line. An empty secret removes the stored ones."""
    wire_api: str = "completions"
    azure_api_version: str = ""
    in_cluster: bool = False

    def columns(self) -> dict[str, Any]:
        takes = TYPES[self.kind].takes
        version = self.azure_api_version.strip() if "azure_api_version" in takes else ""
        return {
            "kind": self.kind,
            "base_url": entry.provider_url(self.kind, self.base_url, in_cluster=self.in_cluster),
            "model": entry.one_line(self.model, "model"),
            "wire_api": self.wire_api if "wire_api" in takes else "",
            "azure_api_version": version and entry.one_line(version, "API version"),
        }


def add(name: str, settings: Settings) -> Provider:
    key, headers = entry.api_key(settings.api_key), settings.headers or SecretStr("")
    columns = settings.columns() | _describing(key, headers)
    provider = Provider(name=entry.provider_name(name), state=State.ACTIVE, **columns)
    with changing_secrets(provider), log.change():
        _store(sources.add(provider, **columns), key, headers)
    return provider


def change(provider: Provider, settings: Settings) -> Provider:
    """Also restores a revoked provider. Saving what is already there changes nothing, so it stops no run."""
    require(provider)
    columns = settings.columns()
    with changing_secrets(provider), log.change():
        provider = sources.locked(provider)
        moved = (columns["kind"], columns["base_url"]) != (provider.kind, provider.base_url)
        if moved and (not settings.api_key or (provider.header_names and settings.headers is None)):
            raise Refused(reasons.KEY_NEEDED_AGAIN)
        keeps_key = not settings.api_key and provider.state != State.REVOKED
        key = store.get(provider.secret_name(KEY)) if keeps_key else entry.api_key(settings.api_key)
        headers = _headers(provider) if settings.headers is None else settings.headers
        columns |= _describing(key, headers)
        changed = {name: value for name, value in columns.items() if value != getattr(provider, name)}
        if changed or not _is_stored(provider, key, headers):
            sources.advance(provider, State.ACTIVE, test_state="", **changed)
            log.record(CapabilityEvent.CHANGED, provider.subject, version=provider.version, **changed)
            _store(provider, key, headers)
    return provider


def require(provider: Provider) -> None:
    if not provider.is_byok:
        raise Refused(reasons.WRONG_KIND)


def configuration(provider: Provider) -> ByokProvider:
    headers = entry.headers(_headers(provider)) or None
    return ByokProvider.model_validate(
        {
            "id": str(provider.pk),
            "name": provider.name,
            "type": provider.kind,
            "base_url": provider.base_url,
            "model": provider.model,
            "api_key": store.get(provider.secret_name(KEY)),
            "wire_api": provider.wire_api or None,
            "headers": headers,
            "azure_api_version": provider.azure_api_version or None,
        }
    )


def credential(provider: Provider) -> Credential:
    byok = configuration(provider)
    values = [value.get_secret_value() for value in (byok.headers or {}).values()]
    # A server that quotes `Bearer TOKEN` often quotes the token alone.
    hidden = dict.fromkeys([*values, *(value.split()[-1] for value in values)])
    return Credential(
        secret=byok.api_key,
        secrets=[byok.api_key, *map(SecretStr, hidden)],
        source_name=provider.name,
        expires_at=None,
        note="This key has no expiry, and stays valid at its provider after the run is released.",
        fields={"byok_provider_configuration": byok},
    )


def _describing(key: SecretStr, headers: SecretStr) -> dict[str, Any]:
    return {"fingerprint": store.fingerprint(key), "header_names": list(entry.headers(headers))}


def _headers(provider: Provider) -> SecretStr:
    return store.get(provider.secret_name(HEADERS)) if provider.header_names else SecretStr("")


def _is_stored(provider: Provider, key: SecretStr, headers: SecretStr) -> bool:
    """False also if they cannot be opened: entering them again is the cure for that."""
    try:
        return (store.get(provider.secret_name(KEY)), _headers(provider)) == (key, headers)
    except Refused:
        return False


def _store(provider: Provider, key: SecretStr, headers: SecretStr) -> None:
    store.put(provider.secret_name(KEY), key)
    if provider.header_names:
        store.put(provider.secret_name(HEADERS), headers)
