"""Azure Key Vault. It needs the `azure` extra, so only a console that chooses it imports this."""

import hashlib
import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from azure import identity
from azure.core.credentials import TokenCredential
from azure.core.exceptions import AzureError, ClientAuthenticationError, HttpResponseError
from azure.core.pipeline.transport import RequestsTransport
from azure.keyvault.secrets import SecretClient
from pydantic import SecretStr

from adminui.clients import http
from adminui.reasons import Refused, secrets
from adminui.secretstore import remote

LONGEST_NAME = 127
SETTLES_WITHIN = 10.0
"""Deleting, purging and recovering go on after Key Vault has replied. Past this, a duty tries again later."""

# The SDK logs the text of what was raised.
logging.getLogger("azure").setLevel(logging.CRITICAL)
logging.getLogger("msal").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Settings:
    url: str
    prefix: str
    credential: str
    tenant_id: str
    client_id: str
    client_secret: str = field(repr=False)
    deletion: str


def vault_name(prefix: str, name: str) -> str:
    """A name that Key Vault allows stays as it is. Any other gains a hash, so that no two meet."""
    whole = f"{prefix}--{name}"
    if len(whole) <= LONGEST_NAME and re.fullmatch(r"[a-z0-9-]+", name):
        return whole
    digest = hashlib.sha256(name.encode()).hexdigest()[:16]
    return f"{re.sub(r'[^a-z0-9-]', '-', whole.lower())[: LONGEST_NAME - 17]}-{digest}"


def credential(settings: Settings) -> TokenCredential:
    """Only the kind that was chosen: nothing is guessed, and no metadata address is probed."""
    tenant, client = settings.tenant_id or None, settings.client_id or None
    timeouts = {"connection_timeout": remote.TIMEOUT, "read_timeout": remote.TIMEOUT, "retry_total": 1}
    try:
        match settings.credential.lower().replace("_", "-"):
            case "workload-identity":
                return identity.WorkloadIdentityCredential(tenant_id=tenant, client_id=client, **timeouts)  # type: ignore[arg-type]
            case "managed-identity":
                return identity.ManagedIdentityCredential(client_id=client, **timeouts)  # type: ignore[arg-type]
            case "client-secret":
                return identity.ClientSecretCredential(
                    settings.tenant_id, settings.client_id, settings.client_secret, **timeouts
                )
    except ValueError:
        detail = "The Azure credential lacks its tenant id, client id, client secret or token file."
    else:
        detail = "`WARMGATE_AZURE_CREDENTIAL` is `workload-identity`, `managed-identity` or `client-secret`."
    raise Refused(secrets.MISCONFIGURED, detail)


def connect(settings: Settings) -> SecretClient:
    transport = RequestsTransport(
        session=http.session(through_proxy=True), connection_timeout=remote.TIMEOUT, read_timeout=remote.TIMEOUT
    )
    return SecretClient(settings.url, credential(settings), transport=transport, retry_total=1, permit_redirects=False)


class AzureStore:
    def __init__(self, settings: Settings) -> None:
        remote.require_url(settings.url, "WARMGATE_AZURE_URL")
        remote.require(settings.url.startswith("https://"), "`WARMGATE_AZURE_URL` must be an https:// address.")
        remote.require_prefix(settings.prefix, "WARMGATE_AZURE_PREFIX")
        deletion = settings.deletion.lower() or "purge"
        remote.require(deletion in ("purge", "soft"), "`WARMGATE_AZURE_DELETION` is `purge` or `soft`.")
        self._prefix, self._purges, self._client = settings.prefix, deletion == "purge", connect(settings)
        self.description = f"Azure Key Vault at {settings.url}, under {settings.prefix}"
        if not self._purges:
            self.description += "; a deleted secret can be recovered until the vault's retention ends"

    def put(self, name: str, secret: SecretStr) -> None:
        key, tags = vault_name(self._prefix, name), {"warmgate-installation": self._prefix, "warmgate-name": name}

        def write() -> bool:
            # Listed first, so that of two racing writers neither disables the last value.
            earlier = self._enabled_versions(key)
            if _outcome(lambda: self._client.set_secret(key, secret.get_secret_value(), tags=tags)) != "done":
                self._free(key)
                return False
            for version in earlier:  # Key Vault cannot remove one version
                self._client.update_secret_properties(key, version, enabled=False)
            return True

        with _refusing():
            _until(write)

    def find(self, name: str) -> SecretStr | None:
        with _refusing():
            try:
                return SecretStr(self._client.get_secret(vault_name(self._prefix, name)).value or "")
            except HttpResponseError as error:
                if _is_absent(error):
                    return None
                raise

    def delete(self, name: str) -> None:
        key = vault_name(self._prefix, name)
        with _refusing():
            deleted = _outcome(lambda: self._client.begin_delete_secret(key))
            if deleted != "absent":
                _until(lambda: self._is_recoverable(key))
            if self._purges:
                self._purge(key)

    def names(self, prefix: str) -> list[str]:
        with _refusing():
            tagged = [each.tags or {} for each in self._client.list_properties_of_secrets()]
        ours = (tags.get("warmgate-name") for tags in tagged if tags.get("warmgate-installation") == self._prefix)
        return [name for name in ours if name and name.startswith(prefix)]

    def _enabled_versions(self, key: str) -> list[str | None]:
        versions: list[str | None] = []
        listing = self._client.list_properties_of_secret_versions(key)
        _outcome(lambda: versions.extend(each.version for each in listing if each.enabled))
        return versions

    def _is_recoverable(self, key: str) -> bool:
        return _outcome(lambda: self._client.get_deleted_secret(key)) != "absent"

    def _purge(self, key: str) -> None:
        try:
            _until(lambda: _outcome(lambda: self._client.purge_deleted_secret(key)) != "busy")
        except HttpResponseError as error:
            if error.status_code != 403:
                raise
            if self._is_recoverable(key):
                raise Refused(secrets.NOT_PURGED) from None
        _until(lambda: not self._is_recoverable(key))

    def _free(self, key: str) -> None:
        """A deleted secret keeps its name until it is purged or recovered."""
        if self._purges:
            self._purge(key)
        else:
            _outcome(lambda: self._client.begin_recover_deleted_secret(key))


def _is_absent(error: HttpResponseError) -> bool:
    """Only Key Vault's own word counts; a proxy's 404 does not."""
    return error.status_code == 404 and error.error is not None and error.error.code == "SecretNotFound"


def _outcome(request: Callable[[], object]) -> str:
    try:
        request()
    except HttpResponseError as error:
        if _is_absent(error):
            return "absent"
        if error.status_code == 409:
            return "busy"
        raise
    return "done"


def _until(settled: Callable[[], bool]) -> None:
    deadline, pause = time.monotonic() + SETTLES_WITHIN, 0.02
    while not settled():
        if time.monotonic() > deadline:
            raise Refused(secrets.UNAVAILABLE, "Key Vault is still deleting or recovering the secret.")
        time.sleep(pause)
        pause = min(pause * 2, 1)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except ClientAuthenticationError:
        raise Refused(secrets.DENIED, "Azure gave or accepted no access token.") from None
    except HttpResponseError as error:
        raise remote.refusal_for(error.status_code, "Key Vault") from None
    except (AzureError, ValueError):  # the latter for a sign-in challenge that names another domain
        raise Refused(secrets.UNAVAILABLE, "Key Vault could not be reached.") from None
