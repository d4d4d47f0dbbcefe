"""Creating an app from a manifest, and installing it."""

import re
import secrets
from html import escape
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from pydantic import BaseModel, Field, ValidationError
from starlette.responses import JSONResponse, RedirectResponse, Response

from adminui.demo.standins.github.state import (
    ACCOUNT,
    REPOSITORIES,
    App,
    Installation,
    ManifestCode,
    World,
    digest,
    new_secret,
)
from adminui.demo.standins.github.wire import API, ApiError, Call, Endpoint, page

WebAddress = Annotated[str, Field(pattern=r"^https?://\S+$")]


class Manifest(BaseModel):
    name: Annotated[str, Field(min_length=1, max_length=34)]
    url: WebAddress
    redirect_url: WebAddress
    setup_url: WebAddress | None = None
    default_permissions: dict[str, Literal["read", "write"]] = {}


def register(world: World, name: str, permissions: dict[str, str], setup_url: str = "") -> App:
    app_id = max(world.apps) + 1
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "app"
    world.apps[app_id] = App(
        id=app_id,
        name=name,
        slug=f"{slug}-{app_id}" if any(app.slug == slug for app in world.apps.values()) else slug,
        client_id=f"Iv23{secrets.token_hex(8)}",
        permissions={**permissions, "metadata": "read"},
        setup_url=setup_url,
    )
    return world.apps[app_id]


def give_key(app: App, key: rsa.RSAPrivateKey | None = None) -> str:
    """Returns the private half in GitHub's format, and keeps only the public one."""
    key = key or rsa.generate_private_key(65537, 2048)
    pem = serialization.Encoding.PEM
    app.public_key = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo).decode()
    return key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()).decode()


def install(world: World, app: App, repositories: list[str]) -> Installation:
    earlier = world.installation_of(app)
    number = earlier.id if earlier else 5000 + app.id
    installed = Installation(id=number, app_id=app.id, repositories=repositories, permissions=dict(app.permissions))
    world.installations[number] = installed
    return installed


def describe(app: App) -> dict[str, Any]:
    return app.model_dump(include={"id", "name", "slug", "client_id", "permissions"}) | {"owner": {"login": ACCOUNT}}


def new_app(call: Call) -> Response:
    try:
        manifest = Manifest.model_validate_json(call.form.get("manifest", ""))
    except ValidationError:
        return page("Invalid manifest", "<p>It needs a name of up to 34 characters, a URL and a redirect URL.</p>", 422)
    if "confirmed" not in call.form:
        wanted = "".join(f"<li>{escape(name)}: {level}</li>" for name, level in manifest.default_permissions.items())
        return page(
            "Create GitHub App",
            f"<p><strong>{escape(manifest.name)}</strong> asks for:</p><ul>{wanted}</ul>"
            f'<form method="post"><input type="hidden" name="manifest" value="{escape(call.form["manifest"])}">'
            f'<button name="confirmed" value="yes">Create GitHub App for {ACCOUNT}</button></form>',
        )
    app = register(call.world, manifest.name, dict(manifest.default_permissions), manifest.setup_url or "")
    code = new_secret()
    call.world.manifest_codes[digest(code)] = ManifestCode(app_id=app.id, expires_at=call.world.now() + 3600)
    return RedirectResponse(f"{manifest.redirect_url}?{urlencode({'code': code, **call.request.query_params})}", 302)


def conversion(call: Call) -> Response:
    code = call.world.manifest_codes.pop(digest(call.request.path_params["code"]), None)
    if code is None or not call.world.is_live(code):
        raise ApiError(404, "Not Found")
    app = call.world.apps[code.app_id]
    handed = {"pem": give_key(app), "client_secret": new_secret(), "webhook_secret": None}
    return JSONResponse(describe(app) | handed, 201)


def install_page(call: Call) -> Response:
    app = next((app for app in call.world.apps.values() if app.slug == call.request.path_params["slug"]), None)
    if app is None:
        return page("Not found", "<p>There is no such app.</p>", 404)
    if call.request.method == "POST":
        installed = install(call.world, app, [name for name in REPOSITORIES if name in call.form])
        if app.setup_url:
            return RedirectResponse(f"{app.setup_url}?installation_id={installed.id}&setup_action=install", 302)
        return page("Installed", "<p>Close this tab, and go back to Warmgate.</p>")
    box = '<p><label><input type="checkbox" name="{0}" checked> {1}/{0}</label></p>'
    boxes = "".join(box.format(name, ACCOUNT) for name in REPOSITORIES)
    return page(f"Install {app.name}", f'<form method="post">{boxes}<button>Install</button></form>')


ENDPOINTS = [
    Endpoint("POST", "/settings/apps/new", new_app),
    Endpoint("POST", "/organizations/{organization}/settings/apps/new", new_app),
    Endpoint("POST", API + "/app-manifests/{code}/conversions", conversion),
    Endpoint("GET", "/github-apps/{slug}/installations/new", install_page),
    Endpoint("POST", "/github-apps/{slug}/installations/new", install_page),
]
