"""A stand-in for Azure Key Vault's secrets API, on loopback over TLS.

It enforces the sign-in challenge, the name rule, names that ignore case, versions, paging and soft delete. As in the
real service, a deletion goes on after its reply: here until two more requests have asked about that name.
"""

import re
import time
from uuid import uuid4

from azure.core.credentials import AccessToken

TOKEN = "stand-in-access-token"
CHALLENGE = 'Bearer authorization="https://127.0.0.1/tenant", resource="https://vault.azure.net"'
PAGE = 2


class Credential:
    def get_token(self, *scopes, **options):
        return AccessToken(TOKEN, int(time.time()) + 3600)


def error(status, code):
    return status, {"error": {"code": code, "message": code}}


class KeyVault:
    def __init__(self):
        self.live, self.deleted, self.deleting = {}, {}, {}
        self.purge_protection = False

    def __call__(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return *error(401, "Unauthorized"), {"WWW-Authenticate": CHALLENGE}
        self.url = request.origin
        area, name, rest = [*request.path.strip("/").split("/"), "", ""][:3]
        if not name:
            return self.page(request, [self.shown(name, versions[-1]) for name, versions in self.live.items()])
        if not re.fullmatch(r"[a-zA-Z][0-9a-zA-Z-]{0,126}", name):
            return error(400, "BadParameter")
        name = name.lower()
        if self.deleting.get(name):
            self.deleting[name] -= 1
            return error(404, "SecretNotFound") if request.method == "GET" else error(409, "Conflict")
        return self.secret(request, name, rest) if area == "secrets" else self.deleted_secret(request, name)

    def secret(self, request, name, rest):
        if request.method == "PUT":
            if name in self.deleted:
                return error(409, "Conflict")
            self.live.setdefault(name, []).append({"version": uuid4().hex, "enabled": True, **request.json})
        versions = self.live.get(name, [])
        if rest == "versions":
            return self.page(request, [self.shown(name, version) for version in versions])
        if not versions:
            return error(404, "SecretNotFound")
        version = next(each for each in reversed(versions) if rest in ("", each["version"]))
        if request.method == "PATCH":
            version["enabled"] = request.json["attributes"]["enabled"]
        elif request.method == "DELETE":
            self.deleted[name], self.deleting[name] = self.live.pop(name), 2
            return 200, self.shown(name, version) | {"recoveryId": f"{self.url}/deletedsecrets/{name}"}
        elif not version["enabled"]:
            return error(403, "Forbidden")
        return 200, self.shown(name, version) | {"value": version["value"]}

    def deleted_secret(self, request, name):
        if request.method == "DELETE" and self.purge_protection:
            return error(403, "Forbidden")
        if name not in self.deleted:
            return error(404, "SecretNotFound")
        shown = self.shown(name, self.deleted[name][-1])
        if request.method == "DELETE":
            del self.deleted[name]
            return 204, None
        if request.method == "POST":
            self.live[name] = self.deleted.pop(name)
        return 200, shown

    def shown(self, name, version):
        identifier = f"{self.url}/secrets/{name}/{version['version']}"
        return {"id": identifier, "attributes": {"enabled": version["enabled"]}, "tags": version.get("tags")}

    def page(self, request, items):
        start = int(request.query.get("skip", 0))
        more = f"{self.url}{request.path}?skip={start + PAGE}" if items[start + PAGE :] else None
        return 200, {"value": items[start : start + PAGE], "nextLink": more}
