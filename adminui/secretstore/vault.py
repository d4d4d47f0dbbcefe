"""HashiCorp Vault's KV engine, version 2.

It uses hvac's parts and not its `Client`, which takes an address, a token and certificates from the environment.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import requests
from hvac.adapters import RawAdapter
from hvac.api.secrets_engines import KvV2
from pydantic import SecretStr

from adminui.clients import http
from adminui.reasons import Refused, secrets
from adminui.secretstore import remote

Request = Callable[[], requests.Response]

_VERSIONS_BACK = 100
"""Each write destroys this many earlier versions, and so also any that a crashed write left."""


@dataclass(frozen=True)
class Settings:
    url: str
    mount: str
    prefix: str
    namespace: str
    ca_bundle: str
    token: str = field(repr=False)
    token_file: str
    role: str
    auth_mount: str
    jwt_path: str


class VaultStore:
    def __init__(self, settings: Settings) -> None:
        remote.require_url(settings.url, "WARMGATE_VAULT_URL")
        remote.require_prefix(settings.prefix, "WARMGATE_VAULT_PREFIX")
        remote.require(
            sum(map(bool, (settings.token, settings.token_file, settings.role))) == 1,
            "Set one of `WARMGATE_VAULT_TOKEN`, `WARMGATE_VAULT_TOKEN_FILE` and `WARMGATE_VAULT_ROLE`.",
        )
        remote.require(
            not settings.ca_bundle or Path(settings.ca_bundle).exists(), "`WARMGATE_VAULT_CA_BUNDLE` names no file."
        )
        self.description = f"HashiCorp Vault at {settings.url}, under {settings.mount}/{settings.prefix}"
        self._settings = settings
        self._adapter = self._connect()
        self._kv = KvV2(self._adapter)

    def put(self, name: str, secret: SecretStr) -> None:
        data = {"value": secret.get_secret_value()}
        written = self._call(lambda: self._kv.create_or_update_secret(secret=data, **self._at(name)))
        version = _field(written, "data", "version")
        # Not `max_versions`: a larger one on the mount overrides a secret's own.
        if earlier := list(range(max(1, version - _VERSIONS_BACK), version)):
            _confirm(self._call(lambda: self._kv.destroy_secret_versions(versions=earlier, **self._at(name))))

    def find(self, name: str) -> SecretStr | None:
        reply = self._call(lambda: self._kv.read_secret_version(raise_on_deleted_version=True, **self._at(name)))
        return None if _absent(reply) else SecretStr(_field(reply, "data", "data", "value"))

    def delete(self, name: str) -> None:
        _confirm(self._call(lambda: self._kv.delete_metadata_and_all_versions(**self._at(name))))

    def names(self, prefix: str) -> list[str]:
        folder = prefix[: prefix.rfind("/") + 1]
        reply = self._call(lambda: self._kv.list_secrets(**self._at(folder)))
        found: list[str] = []
        for key in [] if _absent(reply) else _field(reply, "data", "keys"):
            if (name := folder + key).startswith(prefix):
                found += self.names(name) if name.endswith("/") else [name]
        return found

    def _at(self, name: str) -> dict[str, str]:
        return {"mount_point": self._settings.mount, "path": f"{self._settings.prefix}/{name}"}

    def _connect(self) -> RawAdapter:
        session = http.session()
        session.verify = self._settings.ca_bundle or True
        return RawAdapter(
            self._settings.url,
            session=session,
            namespace=self._settings.namespace or None,
            timeout=remote.TIMEOUT,
            allow_redirects=False,
            ignore_exceptions=True,
            strict_http=True,
        )

    def _call(self, request: Request) -> requests.Response:
        if self._adapter.token:
            reply = _send(request)
            if reply.status_code != 403:  # which is also how Vault says that a token has expired
                return reply
        self._adapter.token = self._sign_in()
        return _send(request)

    def _sign_in(self) -> str:
        settings, trial = self._settings, self._connect()
        if settings.role:
            login = {"role": settings.role, "jwt": _read(settings.jwt_path, "WARMGATE_VAULT_JWT_PATH")}
            reply = _send(lambda: trial.post(f"/v1/auth/{settings.auth_mount}/login", json=login))
            if reply.status_code == 400:
                raise Refused(secrets.DENIED, "Vault does not know `WARMGATE_VAULT_ROLE`.")
            trial.token = _field(reply, "auth", "client_token")
        else:
            trial.token = settings.token or _read(settings.token_file, "WARMGATE_VAULT_TOKEN_FILE")
        # A version 1 engine would take our writes, and confirm deletes that remove nothing.
        mount = _field(_send(lambda: trial.get(f"/v1/sys/internal/ui/mounts/{settings.mount}")), "data")
        is_kv2 = mount.get("type") == "kv" and (mount.get("options") or {}).get("version") == "2"
        remote.require(is_kv2, "`WARMGATE_VAULT_MOUNT` is not a KV version 2 engine.")
        return str(trial.token)


def _read(path: str, setting: str) -> str:
    try:
        return Path(path).read_text().strip()
    except OSError:
        raise Refused(secrets.MISCONFIGURED, f"The file that `{setting}` names cannot be read.") from None


def _send(request: Request) -> requests.Response:
    try:
        return request()
    except requests.exceptions.SSLError:
        detail = "Vault's certificate is not trusted; see `WARMGATE_VAULT_CA_BUNDLE`."
    except (requests.RequestException, UnicodeError):
        detail = "Vault could not be reached."
    raise Refused(secrets.UNAVAILABLE, detail)


def _dig(reply: requests.Response, *path: str) -> Any:
    try:
        value = reply.json()
        for key in path:
            value = value[key]
    except (ValueError, LookupError, TypeError):
        return None
    return value


def _field(reply: requests.Response, *path: str) -> Any:
    if reply.status_code != 200 or (value := _dig(reply, *path)) is None:
        raise remote.refusal_for(reply.status_code, "Vault")
    return value


def _absent(reply: requests.Response) -> bool:
    """Only the engine's own 404 counts: a missing mount's names an error, and a proxy's has another shape."""
    return reply.status_code == 404 and (_dig(reply, "errors") == [] or bool(_dig(reply, "data", "metadata")))


def _confirm(reply: requests.Response) -> None:
    if reply.status_code != 204:
        raise remote.refusal_for(reply.status_code, "Vault")
