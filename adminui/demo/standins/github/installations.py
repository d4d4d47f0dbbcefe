"""What an app may do with its signed token, and the installation tokens that it mints."""

from datetime import UTC, datetime
from typing import Any

import jwt
from pydantic import BaseModel, ValidationError
from starlette.responses import JSONResponse, Response

from adminui.demo.standins.github.registration import describe
from adminui.demo.standins.github.state import (
    ACCOUNT,
    REPOSITORIES,
    App,
    Installation,
    InstallationToken,
    World,
    digest,
    new_secret,
)
from adminui.demo.standins.github.wire import API, ApiError, Call, Endpoint

TOKEN_SECONDS = 3600
LONGEST_JWT = 600


class MintRequest(BaseModel):
    repositories: list[str] = []
    repository_ids: list[int] = []
    permissions: dict[str, str] = {}


def live_token(world: World, offered: str) -> InstallationToken:
    token = world.tokens.get(digest(offered))
    if token is None or not world.is_live(token):
        raise ApiError(401, "Bad credentials")
    return token


def require_access(world: World, offered: str, path: dict[str, Any], **needed: str) -> str:
    """The name of the repository in the path. One that the token does not cover looks as if it did not exist."""
    token, name = live_token(world, offered), str(path["name"]).lower()
    if path["owner"].lower() != ACCOUNT or name not in token.repositories:
        raise ApiError(404, "Not Found")
    if any(token.permissions.get(permission) not in (level, "write") for permission, level in needed.items()):
        raise ApiError(403, "Resource not accessible by integration")
    return name


def app(call: Call) -> Response:
    return JSONResponse(describe(_signer(call)))


def installation(call: Call) -> Response:
    found, path = call.world.installation_of(_signer(call)), call.request.path_params
    if found is None or path["owner"].lower() != ACCOUNT or path["name"].lower() not in found.repositories:
        raise ApiError(404, "Not Found")
    return JSONResponse(found.model_dump(include={"id", "app_id", "permissions"}))


def mint(call: Call) -> Response:
    found = call.world.installation_of(_signer(call))
    if found is None or found.id != call.request.path_params["number"]:
        raise ApiError(404, "Not Found")
    if found.suspended:
        raise ApiError(403, "This installation has been suspended")
    try:
        asked = MintRequest.model_validate_json(call.body or "{}")
    except ValidationError:
        raise ApiError(400, "Problems parsing JSON") from None
    secret, token = new_secret("ghs_"), _narrowed(found, asked, call.world.now() + TOKEN_SECONDS)
    call.world.tokens[digest(secret)] = token
    reply = {
        "token": secret,
        "expires_at": f"{datetime.fromtimestamp(token.expires_at, UTC):%Y-%m-%dT%H:%M:%SZ}",
        "permissions": token.permissions,
        "repository_selection": "selected",
        "repositories": [_repository(name) for name in token.repositories],
    }
    return JSONResponse(reply, 201)


def revoke(call: Call) -> Response:
    live_token(call.world, call.bearer)
    del call.world.tokens[digest(call.bearer)]
    return Response(status_code=204)


def repositories(call: Call) -> Response:
    names = live_token(call.world, call.bearer).repositories
    return JSONResponse({"total_count": len(names), "repositories": [_repository(name) for name in names]})


def _narrowed(installed: Installation, asked: MintRequest, expires_at: float) -> InstallationToken:
    """A limit that is left out grants all that the installation has."""
    by_id = {number: name for name, number in REPOSITORIES.items()}
    names = [name.lower() for name in asked.repositories] + [by_id.get(number, "") for number in asked.repository_ids]
    if not set(names) <= set(installed.repositories):
        raise ApiError(422, "There is at least one repository that does not exist or is not accessible.")
    if any(installed.permissions.get(name) not in (level, "write") for name, level in asked.permissions.items()):
        raise ApiError(422, "The permissions requested are not granted to this installation.")
    return InstallationToken(
        installation_id=installed.id,
        repositories=names or installed.repositories,
        permissions={**(asked.permissions or installed.permissions), "metadata": "read"},
        expires_at=expires_at,
    )


def _repository(name: str) -> dict[str, Any]:
    return {"id": REPOSITORIES[name], "name": name, "full_name": f"{ACCOUNT}/{name}", "default_branch": "main"}


def _signer(call: Call) -> App:
    try:
        issuer = str(jwt.decode(call.bearer, options={"verify_signature": False}).get("iss"))
        signer = next((app for app in call.world.apps.values() if issuer in (str(app.id), app.client_id)), None)
        if signer is None or not signer.public_key:
            raise ApiError(404, "Integration not found")
        claims = jwt.decode(call.bearer, jwt.Key.load(signer.public_key, "RS256"), options={"require": ["iat", "exp"]})
    except jwt.PyJWTError:
        raise ApiError(401, "A JSON web token could not be decoded") from None
    if not claims["iat"] <= call.world.now() < claims["exp"] <= call.world.now() + LONGEST_JWT:
        raise ApiError(401, "The token's times must lie around now, with its expiry at most ten minutes ahead")
    return signer


ENDPOINTS = [
    Endpoint("GET", f"{API}/app", app),
    Endpoint("GET", API + "/repos/{owner}/{name}/installation", installation),
    Endpoint("POST", API + "/app/installations/{number:int}/access_tokens", mint),
    Endpoint("DELETE", f"{API}/installation/token", revoke),
    Endpoint("GET", f"{API}/installation/repositories", repositories),
]
