"""The device flow, and user tokens. As on GitHub, a refusal comes with status 200."""

import secrets
from urllib.parse import urlencode

from starlette.responses import JSONResponse, Response

from adminui.demo.standins.github.state import USER, App, Authorization, Device, World, digest, new_secret
from adminui.demo.standins.github.wire import API, ApiError, Call, Endpoint, page

CODE_SECONDS = 900
TOKEN_SECONDS = 8 * 3600
REFRESH_SECONDS = 184 * 86400
NEVER = 2.0**40

Fields = dict[str, str | int]


def answer_device(world: World, user_code: str, *, approve: bool) -> bool:
    """What a person does on the device page. False if no such code is waiting."""
    typed = "".join(filter(str.isalnum, user_code)).upper()
    for device in world.devices.values():
        if device.user_code.replace("-", "") == typed and device.answer == "pending" and world.is_live(device):
            device.answer = "approved" if approve else "denied"
            return True
    return False


def device_code(call: Call) -> Response:
    world, app = call.world, call.world.client(call.form.get("client_id", ""))
    if app is None:
        return JSONResponse({"error": "Not Found"}, 404)
    if not app.device_flow:
        return _reply(call, {"error": "device_flow_disabled"})
    code = new_secret()
    user_code = "-".join("".join(secrets.choice("BCDFGHJKLMNPQRSTVWXZ") for _ in range(4)) for _ in range(2))
    shown: Fields = {"user_code": user_code, "interval": world.device_interval}
    world.devices[digest(code)] = Device.model_validate(
        {"client_id": app.client_id, "expires_at": world.now() + CODE_SECONDS, **shown}
    )
    where = f"{call.request.base_url}login/device"
    return _reply(call, {"device_code": code, "verification_uri": where, "expires_in": CODE_SECONDS, **shown})


def access_token(call: Call) -> Response:
    form, app = call.form, call.world.client(call.form.get("client_id", ""))
    if app is None:
        return _reply(call, {"error": "incorrect_client_credentials"})
    match form.get("grant_type"):
        case "urn:ietf:params:oauth:grant-type:device_code":
            return _reply(call, _poll(call.world, app, digest(form.get("device_code", ""))))
        case "refresh_token":
            return _reply(call, _refresh(call.world, app, digest(form.get("refresh_token", ""))))
    return _reply(call, {"error": "unsupported_grant_type"})


def user(call: Call) -> Response:
    if not call.world.is_live(call.world.authorizations.get(digest(call.bearer))):
        raise ApiError(401, "Bad credentials")
    return JSONResponse({"login": USER, "id": 1, "type": "User"})


def device_page(call: Call, problem: str = "") -> Response:
    return page(
        "Device activation",
        f'<p role="alert">{problem}</p><form method="post">'
        '<p><label>Code <input name="user_code" autofocus></label></p>'
        '<button name="answer" value="approve">Authorize</button> <button name="answer" value="deny">Cancel</button>'
        "</form>",
        422 if problem else 200,
    )


def device_answered(call: Call) -> Response:
    approve = call.form.get("answer") == "approve"
    if not answer_device(call.world, call.form.get("user_code", ""), approve=approve):
        return device_page(call, "No device is waiting with that code.")
    return page("Authorized" if approve else "Cancelled", "<p>Close this tab, and go back to Warmgate.</p>")


def _poll(world: World, app: App, code: str) -> Fields:
    device = world.devices.get(code)
    if device is None or device.client_id != app.client_id:
        return {"error": "incorrect_device_code"}
    if not world.is_live(device):
        return {"error": "expired_token"}
    too_soon, device.polled_at = world.now() - device.polled_at < device.interval, world.now()
    if too_soon:
        device.interval += 5
        return {"error": "slow_down", "interval": device.interval}
    if device.answer != "approved":
        return {"error": "authorization_pending" if device.answer == "pending" else "access_denied"}
    del world.devices[code]
    return _issue(world, app)


def _refresh(world: World, app: App, offered: str) -> Fields:
    for token, held in world.authorizations.items():
        if (held.refresh_digest, held.client_id) == (offered, app.client_id) and held.refresh_expires_at > world.now():
            del world.authorizations[token]  # the old access token ends with its refresh token
            return _issue(world, app)
    return {"error": "bad_refresh_token"}


def _issue(world: World, app: App) -> Fields:
    token, refresh_token = new_secret("ghu_"), new_secret("ghr_")
    issued: Fields = {"access_token": token, "scope": "", "token_type": "bearer"}
    held = world.authorizations[digest(token)] = Authorization(client_id=app.client_id, expires_at=NEVER)
    if not app.expiring_tokens:
        return issued
    held.expires_at, held.refresh_expires_at = world.now() + TOKEN_SECONDS, world.now() + REFRESH_SECONDS
    held.refresh_digest = digest(refresh_token)
    lifetimes = {"expires_in": TOKEN_SECONDS, "refresh_token_expires_in": REFRESH_SECONDS}
    return {**issued, "refresh_token": refresh_token, **lifetimes}


def _reply(call: Call, fields: Fields) -> Response:
    if "json" in call.request.headers.get("Accept", ""):
        return JSONResponse(fields)
    return Response(urlencode(fields), media_type="application/x-www-form-urlencoded")


ENDPOINTS = [
    Endpoint("POST", "/login/device/code", device_code),
    Endpoint("POST", "/login/oauth/access_token", access_token),
    Endpoint("GET", "/login/device", device_page),
    Endpoint("POST", "/login/device", device_answered),
    Endpoint("GET", f"{API}/user", user),
]
