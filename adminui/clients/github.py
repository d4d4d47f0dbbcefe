"""GitHub: the device flow, Apps and installation tokens. Only named fields leave a reply, and nothing is retried."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlsplit

import jwt
import requests
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, SecretStr, ValidationError
from urllib3.exceptions import ConnectTimeoutError

from adminui.clients import http
from adminui.reasons import Reason, Refused
from adminui.reasons import github as reasons
from agenthost.wire.base import Token

PUBLIC = "https://github.com"
TIMEOUT = (5, 10)
IN_DOUBT = (reasons.NO_REPLY, reasons.TLS_FAILED, reasons.BAD_REPLY)
"""After these, GitHub may have done what was asked."""

_OAUTH_ERRORS = {
    "access_denied": reasons.DEVICE_DENIED,
    "bad_refresh_token": reasons.USER_TOKEN_REJECTED,
    "device_flow_disabled": reasons.DEVICE_FLOW_DISABLED,
    "expired_token": reasons.DEVICE_EXPIRED,
    "incorrect_client_credentials": reasons.CLIENT_UNKNOWN,
    "incorrect_device_code": reasons.DEVICE_EXPIRED,
    "token_expired": reasons.DEVICE_EXPIRED,
}

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,100}$")]
Label = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,140}$")]
Seconds = Annotated[int, Field(ge=0, le=10**9)]


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)


R = TypeVar("R", bound=Reply)


class DeviceCode(Reply):
    device_code: Token
    user_code: Name
    expires_in: Seconds
    interval: Seconds = 5


class OAuthStatus(Reply):
    """The OAuth routes answer 200 also when they refuse."""

    error: str = Field("", repr=False)
    interval: Seconds | None = None


class UserToken(Reply):
    """An app that opted out of expiring tokens gets only `access_token`."""

    access_token: Token
    expires_in: Seconds | None = None
    refresh_token: Token | None = None
    refresh_token_expires_in: Seconds | None = None


class Account(Reply):
    login: Name = ""
    """An enterprise that owns an app has none."""


class App(Reply):
    id: int
    slug: Name
    name: Label
    owner: Account | None = None


class NewApp(App):
    pem: SecretStr


class Installation(Reply):
    id: int
    permissions: dict[str, str]


class Repo(Reply):
    id: int
    default_branch: Label = ""


class InstallationToken(Reply):
    token: Token
    expires_at: AwareDatetime
    permissions: dict[str, str] = {}
    repositories: list[Repo] = []


def api_url_of(web_url: str) -> str:
    """github.com and Enterprise Cloud keep the API on a host of its own; Enterprise Server keeps it on a path."""
    host = urlsplit(web_url).netloc
    return f"https://api.{host}" if web_url == PUBLIC or host.endswith(".ghe.com") else f"{web_url}/api/v3"


def app_jwt(app_id: str, private_key: SecretStr) -> SecretStr:
    """Dated a minute back and good for nine, in case the two clocks differ."""
    moment = int(time.time())
    claims = {"iss": app_id, "iat": moment - 60, "exp": moment + 9 * 60}
    return SecretStr(jwt.encode(claims, jwt.Key.load(private_key.get_secret_value(), "RS256")))


@dataclass(frozen=True)
class GitHub:
    web_url: str
    api_url: str

    def request_device_code(self, client_id: str) -> DeviceCode:
        response = self._oauth("device/code", client_id=client_id)
        if response.status_code == 404:
            raise Refused(reasons.CLIENT_UNKNOWN)
        return _granted(DeviceCode, response)

    def poll_device(self, client_id: str, device_code: SecretStr, interval: int) -> UserToken | int:
        """The token, or how many seconds to wait before asking again."""
        grant = {"grant_type": "urn:ietf:params:oauth:grant-type:device_code", "client_id": client_id}
        response = self._oauth("oauth/access_token", device_code=device_code.get_secret_value(), **grant)
        status = _read(OAuthStatus, response)
        if status.error == "slow_down":
            return status.interval or interval + 5
        return interval if status.error == "authorization_pending" else _granted(UserToken, response)

    def refresh(self, client_id: str, refresh_token: SecretStr) -> UserToken:
        """Ends both the old tokens. One that came from the device flow is refreshed without a client secret."""
        grant = {"grant_type": "refresh_token", "client_id": client_id}
        response = self._oauth("oauth/access_token", refresh_token=refresh_token.get_secret_value(), **grant)
        if response.status_code in (400, 401, 403) or _read(OAuthStatus, response).error:
            raise Refused(reasons.USER_TOKEN_REJECTED)
        return _read(UserToken, response)

    def user(self, token: SecretStr) -> Account:
        return _read(Account, self._api("GET", "user", token), {401: reasons.USER_TOKEN_REJECTED})

    def convert_manifest(self, code: SecretStr) -> NewApp:
        response = self._api("POST", f"app-manifests/{quote(code.get_secret_value(), safe='')}/conversions")
        return _read(NewApp, response, dict.fromkeys([404, 422], reasons.MANIFEST_CODE_REJECTED))

    def app(self, signed: SecretStr) -> App:
        return _read(App, self._api("GET", "app", signed), dict.fromkeys([401, 404], reasons.APP_REJECTED))

    def installation(self, signed: SecretStr, repository: str) -> Installation:
        refusals = {301: reasons.NOT_INSTALLED, 401: reasons.APP_REJECTED, 404: reasons.NOT_INSTALLED}
        return _read(Installation, self._api("GET", f"repos/{repository}/installation", signed), refusals)

    def mint(
        self, signed: SecretStr, installation_id: int, repository: int | str, permissions: Mapping[str, str]
    ) -> InstallationToken:
        """For one repository, by id or bare name. Leaving out either limit would grant all that the app has."""
        body = {"repository_ids" if isinstance(repository, int) else "repositories": [repository]}
        path = f"app/installations/{installation_id}/access_tokens"
        refusals = {
            401: reasons.APP_REJECTED,
            403: reasons.INSTALLATION_SUSPENDED,
            404: reasons.NOT_INSTALLED,
            422: reasons.PERMISSIONS_MISSING,
        }
        response = self._api("POST", path, signed, json={**body, "permissions": permissions})
        return _read(InstallationToken, response, refusals)

    def revoke(self, token: SecretStr) -> None:
        """Returns once the token no longer works: 401 says that it had already stopped."""
        status = self._api("DELETE", "installation/token", token).status_code
        if status not in (204, 401):
            raise Refused(reasons.BAD_REPLY, f"The status was {status}.")

    def _oauth(self, path: str, **form: str) -> requests.Response:
        return _send("POST", f"{self.web_url}/login/{path}", headers={"Accept": "application/json"}, data=form)

    def _api(self, method: str, path: str, bearer: SecretStr | None = None, **options: Any) -> requests.Response:
        headers = {"Accept": "application/vnd.github+json"}
        if bearer:
            headers["Authorization"] = f"Bearer {bearer.get_secret_value()}"
        return _send(method, f"{self.api_url}/{path}", headers=headers, **options)


def _send(method: str, url: str, **options: Any) -> requests.Response:
    try:
        with http.session(through_proxy=url.startswith("https://")) as session:
            response = session.request(method, url, timeout=TIMEOUT, **options)
    except requests.RequestException as error:
        failure = _failure(error)
    else:
        return _answered(response)
    raise Refused(failure)  # outside the handler: the exception quotes the URL, which can hold a manifest's code


def _failure(error: requests.RequestException) -> Reason:
    if isinstance(error, requests.exceptions.SSLError):
        return reasons.TLS_FAILED
    cause = getattr(error.args[0], "reason", None) if error.args else None
    never_sent = isinstance(cause, ConnectTimeoutError) or isinstance(error, requests.exceptions.ProxyError)
    return reasons.UNREACHABLE if never_sent else reasons.NO_REPLY


def _answered(response: requests.Response) -> requests.Response:
    status, headers = response.status_code, response.headers
    if status == 429 or (status == 403 and ("Retry-After" in headers or headers.get("X-RateLimit-Remaining") == "0")):
        raise Refused(reasons.RATE_LIMITED)
    if status >= 500:
        raise Refused(reasons.NO_REPLY if status in (502, 504) else reasons.UNAVAILABLE, f"The status was {status}.")
    return response


def _read(shape: type[R], response: requests.Response, refusals: Mapping[int, Reason] | None = None) -> R:
    if refusals and response.status_code in refusals:
        raise Refused(refusals[response.status_code])
    if response.status_code not in (200, 201):
        raise Refused(reasons.BAD_REPLY, f"The status was {response.status_code}.")
    return _parse(shape, response)


def _parse(shape: type[R], response: requests.Response) -> R:
    try:
        return shape.model_validate_json(response.content)
    except ValidationError:
        raise Refused(reasons.BAD_REPLY) from None


def _granted(shape: type[R], response: requests.Response) -> R:
    if error := _parse(OAuthStatus, response).error:
        raise Refused(_OAUTH_ERRORS.get(error, reasons.BAD_REPLY))
    return _read(shape, response)
