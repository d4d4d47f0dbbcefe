"""A stand-in OpenID Connect provider. It asks for no password, but checks the client, its address, PKCE and codes."""

import base64
import hashlib
import secrets
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode

import jwt
from django.template.loader import render_to_string
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

CLIENT_ID = "warmgate-demo"
GROUPS = {"sso-operator": ["platform"], "sso-auditor": ["compliance"], "sso-visitor": []}


class IdentityProvider:
    def __init__(self, redirect_uris: set[str]) -> None:
        self._redirect_uris, self.client_secret = redirect_uris, secrets.token_urlsafe(32)
        self._codes: dict[str, tuple[str, str]] = {}
        self._tokens: dict[str, dict[str, Any]] = {}
        self.app = Starlette(
            routes=[
                Route("/.well-known/openid-configuration", self._discovery),
                Route("/authorize", self._authorize),
                Route("/token", self._token, methods=["POST"]),
                Route("/userinfo", self._userinfo),
                Route("/jwks", lambda request: JSONResponse({"keys": []})),  # ID tokens are signed with the secret
            ]
        )

    async def _discovery(self, request: Request) -> Response:
        issuer = _issuer(request)
        paths = {"authorization_endpoint": "authorize", "token_endpoint": "token", "userinfo_endpoint": "userinfo"}
        addresses = {name: f"{issuer}/{path}" for name, path in {**paths, "jwks_uri": "jwks"}.items()}
        return JSONResponse(
            {"issuer": issuer, "token_endpoint_auth_methods_supported": ["client_secret_post"], **addresses}
        )

    async def _authorize(self, request: Request) -> Response:
        asked = request.query_params
        if not self._is_our_client(asked) or asked.get("code_challenge_method") != "S256":
            return PlainTextResponse("Unknown client or redirect address, or no PKCE.", 400)
        choices = []
        for name, groups in GROUPS.items():
            code = secrets.token_urlsafe()
            self._codes[code] = (name, asked.get("code_challenge", ""))
            answer = urlencode({"code": code, "state": asked.get("state", "")})
            choices.append((name, groups, f"{asked['redirect_uri']}?{answer}"))
        context = {"choices": choices, "console": asked["redirect_uri"].partition("/accounts/")[0]}
        return HTMLResponse(render_to_string("socialaccount/stand_in.html", context))

    async def _token(self, request: Request) -> Response:
        sent = dict(parse_qsl((await request.body()).decode()))
        if not self._is_our_client(sent) or sent.get("client_secret") != self.client_secret:
            return JSONResponse({"error": "invalid_client"}, 401)
        name, challenge = self._codes.pop(sent.get("code", ""), ("", None))
        proof = base64.urlsafe_b64encode(hashlib.sha256(sent.get("code_verifier", "").encode()).digest())
        if proof.decode().rstrip("=") != challenge:
            return JSONResponse({"error": "invalid_grant"}, 400)
        access_token, now = secrets.token_urlsafe(), int(time.time())
        claims = self._tokens[access_token] = {"sub": name, "preferred_username": name, "groups": GROUPS[name]}
        signed = claims | {"iss": _issuer(request), "aud": CLIENT_ID, "iat": now, "exp": now + 300}
        id_token = jwt.encode(signed, jwt.Key.load(self.client_secret, "HS256"))
        return JSONResponse({"access_token": access_token, "token_type": "Bearer", "id_token": id_token})

    async def _userinfo(self, request: Request) -> Response:
        claims = self._tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        return JSONResponse(claims) if claims else JSONResponse({"error": "invalid_token"}, 401)

    def _is_our_client(self, sent: Mapping[str, str]) -> bool:
        return sent.get("client_id") == CLIENT_ID and sent.get("redirect_uri") in self._redirect_uris


def _issuer(request: Request) -> str:
    return str(request.base_url).rstrip("/")
