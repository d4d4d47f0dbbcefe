"""Every place where text can be sent in: each field of each form, API body, filter and path."""

import json
import re
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from html.parser import HTMLParser
from urllib.parse import quote, urlencode

from django.db import transaction

from agenthost.wire.stamp import Key
from tests.fixtures.people import PASSWORD
from tests.leaks import addresses, errands
from tests.leaks.size import LONG

NOTE_HEADER, PATH = "X-Audit-Note", "(the path)"


@dataclass(frozen=True)
class Door:
    method: str
    url: str
    field: str
    others: dict
    """Good values for the other fields, so that the request gets as far as it can."""
    wrap: Callable = str

    def __str__(self):
        return f"{self.method} {re.sub('[0-9a-f-]{36}', 'ID', self.url)} {self.field}"

    def send(self, world, text):
        """The reply, and the seconds of processor time that it took. Whatever it changed is undone."""
        is_api = self.url.startswith("/api/")
        client = (world.programs if is_api else world.pages)["admin"]
        fields, url, body, headers = {**self.others, self.field: self.wrap(text)}, self.url, "", {}
        if self.field == NOTE_HEADER:
            headers[NOTE_HEADER] = fields.pop(NOTE_HEADER).encode(errors="replace").decode("latin-1")
        if self.field == PATH:
            url += quote(text, errors="surrogatepass") + "/"
        elif self.method == "GET":
            url += "?" + urlencode(fields, errors="surrogatepass")
        else:
            body = json.dumps(fields) if is_api else urlencode(fields, doseq=True, errors="surrogatepass")
        kind = "application/json" if is_api else "application/x-www-form-urlencoded"
        with undone():
            started = time.thread_time()
            reply = client.generic(self.method, url, body, kind, headers=headers)
            reply.seen = reply.getvalue().decode()
        client.cookies.pop("messages", None)
        return reply, time.thread_time() - started


@contextmanager
def undone():
    """Nothing commits, so no worker is ever told to dial an address that a test made up."""
    with transaction.atomic():  # noqa: TID251
        yield
        transaction.set_rollback(True)


def good_values(world):
    return {
        **world.byok,
        **world.app_key,
        **dict.fromkeys(["name", "username"], "a-new-name"),
        **dict.fromkeys(["password", "present", "again"], PASSWORD),
        **{"agent": world.agent.name, "provider": "demo", "prompt": "Hello.", "source": "demo", "tag": "agent"},
        **{"public_key": Key.generate().public_key, "role": "auditor", "effect": "EFFECT_ALLOW", "days": 30},
        **{"github_url": world.github.url, "client_id": world.github.client_id, "app": world.app["id"]},
        **{"url": world.bystander.url, "secret": world.receiver.secret, "topics": ["drift"], "command": "true"},
        **{"organization_id": world.turnkey.organization_id, "condition": "true", "value": "a value"},
    }


def all_doors(world):
    """Some forms are only on the page of a row, or of a list that has one."""
    world.launch()
    if LONG:
        for errand in (errands.create_app, errands.import_secret, errands.prove_exports, errands.keep_house):
            errand(world)
    good = good_values(world)
    doors = [*_page_doors(world, good), *_api_doors(good)]
    doors += [Door("GET", url, PATH, {}) for url in ("/", "/reasons/", "/api/v1/runs/")]
    doors += [
        Door("POST", "/api/v1/launches/pause", NOTE_HEADER, {}),
        Door("POST", "/launches/pause/", "audit_note", {}),
    ]
    doors += [Door("GET", "/runs/", name, {}) for name in ("after", "before", "format")]
    doors += [Door("POST", "/cleanup/clean/", "item", {}), Door("POST", "/agents/adopt/", "name", good)]
    return list({str(door): door for door in doors}.values())


def _page_doors(world, good):
    good = {name: value for name, value in good.items() if name != "headers"}
    for url in (url for route in addresses.page_routes("GET") for url in addresses.filled(route, most=1)):
        reply = world.pages["admin"].get(url)
        for method, action, fields in _Forms(reply.getvalue().decode()).found:
            if not action or (action.startswith("/") and action != "/accounts/logout/"):
                others = {name: good.get(name, value) for name, value in fields.items()} if method == "POST" else {}
                yield from (Door(method, action or url, name, others) for name in fields)


def _api_doors(good):
    for route, operations in addresses.spec()["paths"].items():
        for url in addresses.filled(route, most=1):
            for method, operation in operations.items():
                fields = body_fields(operation)
                others = {name: good[name] for name in fields if name in good}
                yield from (Door(method.upper(), url, name, others, _wrapper(fields[name])) for name in fields)
                if method == "get":
                    asked = [each["name"] for each in operation["parameters"] if each["in"] == "query"]
                    yield from (Door("GET", url, name, {}) for name in asked)


def _wrapper(schema):
    if "additionalProperties" in str(schema):
        return lambda text: {text: "a value"}
    return (lambda text: [text]) if "'array'" in str(schema) else str


def body_fields(operation):
    schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    reference = re.search(r"schemas/(\w+)", json.dumps(schema))
    return addresses.spec()["components"]["schemas"][reference[1]]["properties"] if reference else {}


class _Forms(HTMLParser):
    """The method, action and fields of each form, with the values that a browser would send."""

    def __init__(self, page):
        super().__init__()
        self.found, self._select = [], None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, value = given.get("name"), given.get("value") or ""
        if tag == "form":
            self.found.append((given.get("method", "get").upper(), given.get("action"), {}))
        elif tag == "option" and self._select:
            self.found[-1][2][self._select], self._select = value, None
        elif tag in ("input", "textarea", "select") and self.found and name not in (None, "csrfmiddlewaretoken"):
            self.found[-1][2].setdefault(name, value)
            self._select = name if tag == "select" else None
