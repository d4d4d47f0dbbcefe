"""Providers that take the team's own key."""

from dataclasses import dataclass
from typing import Any

from pydantic import SecretStr

from adminui.audit import log
from adminui.capabilities import entry, sources
from adminui.capabilities.credential import Credential
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import Provider, Source, State
from adminui.reasons import Refused
from adminui.reasons import capabilities as reasons
from adminui.secretstore import store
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
        version = self.azure_api_version.strip() if self.kind == Source.Kind.AZURE else ""
        return {
            "kind": self.kind,
            "base_url": entry.provider_url(self.kind, self.base_url, in_cluster=self.in_cluster),
            "model": entry.one_line(self.model, "model"),
            "wire_api": "" if self.kind == Source.Kind.ANTHROPIC else self.wire_api,
            "azure_api_version": version and entry.one_line(version, "API version"),
        }


def add(name: str, settings: Settings) -> Provider:
    provider = Provider(name=entry.provider_name(name), state=State.ACTIVE, **settings.columns())
    with log.change():
        columns = _store_key(provider, settings.api_key) | _store_headers(provider, settings.headers or SecretStr(""))
        vars(provider).update(columns)
        sources.add(provider, **settings.columns(), **columns)
    return provider


def change(provider: Provider, settings: Settings) -> Provider:
    """Also restores a revoked provider. Saving what is already there changes nothing, so it stops no run."""
    require(provider)
    columns = settings.columns()
    with log.change():
        provider = sources.locked(provider)
        moved = (columns["kind"], columns["base_url"]) != (provider.kind, provider.base_url)
        if moved and (not settings.api_key or (provider.header_names and settings.headers is None)):
            raise Refused(reasons.KEY_NEEDED_AGAIN)
        if settings.api_key or provider.state == State.REVOKED:
            columns |= _store_key(provider, settings.api_key)
        changed = {name: value for name, value in columns.items() if value != getattr(provider, name)}
        if settings.headers is not None and settings.headers != _stored_headers(provider):
            changed |= _store_headers(provider, settings.headers)
        if changed:
            sources.advance(provider, State.ACTIVE, test_state="", **changed)
            log.record(CapabilityEvent.CHANGED, provider.subject, version=provider.version, **changed)
    return provider


def require(provider: Provider) -> None:
    if not provider.is_byok:
        raise Refused(reasons.WRONG_KIND)


def configuration(provider: Provider) -> ByokProvider:
    headers = entry.headers(store.get(provider.secret_name(HEADERS))) if provider.header_names else None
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


def _store_key(provider: Provider, entered: SecretStr | None) -> dict[str, Any]:
    key = entry.api_key(entered)
    store.put(provider.secret_name(KEY), key)
    return {"fingerprint": store.fingerprint(key)}


def _stored_headers(provider: Provider) -> SecretStr | None:
    """None if they cannot be opened: entering them again is the cure for that."""
    try:
        return store.find(provider.secret_name(HEADERS)) or SecretStr("")
    except Refused:
        return None


def _store_headers(provider: Provider, lines: SecretStr) -> dict[str, Any]:
    if names := list(entry.headers(lines)):
        store.put(provider.secret_name(HEADERS), lines)
    else:
        store.delete(provider.secret_name(HEADERS))
    return {"header_names": names}
