"""Every URL and method, under every role. What each role may do is written out here, apart from the views."""

import re
from uuid import uuid4

import pytest
from django.test import Client
from django.urls import get_resolver

from adminui.accounts.models import User
from adminui.console.api import api as api_root
from adminui.web import navigation

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")

# These check a credential of their own, or need none.
OPEN = r"/(healthz|metrics|mcp|accounts/.*|agent-host/.*|api/runs/.*|api/v1/(openapi.json)?)"
# A person's own password and tokens, and checking the audit log.
ANYONE_CHANGES = r"/people/me/|.*/tokens/ID/revoke/?|.*/audit/(verify|verifications)/?|.*/search/?"
STOPS = (
    r".*/(release|cancel|lock|pause|deny|stop)/?|/cleanup/(preview|clean)/|/api/v1/cleanup|/organization/changes/ID/"
    r"|/secrets/proofs/ID/"
)
ADMIN_CHANGES = (
    r"(/api/v1)?/(capabilities|providers|repositories|github-apps|grants|tags|policies|people|webhooks)\b.*"
    r"|(/api/v1)?/organization/(key/?|connect)?|.*/give-up/?|.*/eras.*"
    r"|(/api/v1)?/secrets(?!/check|/proofs).*"
)
# Reading these is a part of making a change.
FORMS = r".*/(new|edit|change|enter|import|grant|isolate|signer|copilot|created|key)/|.*/eras.*|.*/authorization"
CONTENT = r".*/(patch|diff)/?"


def routes(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, route)
        else:
            yield route, pattern


def filled(route):
    return shape(re.sub(r"<int:\w+>|\{(person_id|seq)\}", "999999", route)).replace("ID", str(uuid4()))


def shape(route):
    return re.sub(r"<[^>]+>|\{\w+\}", "ID", route)


def requests_to_make():
    """The route, the method, and whether the route takes that method."""
    for route, pattern in routes():
        if not route.startswith("/api/v1/") and not re.fullmatch(OPEN, route):
            declared = getattr(pattern.callback, "permissions", None)
            assert declared, f"{route} declares no permission"
            yield from ((route, method, method in declared) for method in METHODS)
    for route, operations in api_root.get_openapi_schema()["paths"].items():
        yield from ((route, method, method.lower() in operations) for method in METHODS)


def allowed(role, route, method):
    def among(*patterns):
        return any(re.fullmatch(pattern, shape(route)) for pattern in patterns)

    if role == "admin":
        return True
    if method == "GET" and not among(FORMS):
        return role != "support" or not among(CONTENT)
    if among(ANYONE_CHANGES):
        return True
    return {"operator": not among(ADMIN_CHANGES), "support": among(STOPS), "auditor": False}[role]


@pytest.mark.parametrize("role", ["admin", "operator", "auditor", "support"])
def test_each_role_may_do_exactly_what_it_should(role, signed_in, api):
    pages, program, wrong = signed_in(role), api(role), []
    for route, method, taken in requests_to_make():
        client = program if route.startswith("/api/") else pages
        reply = client.generic(method, filled(route))
        expected = "not taken" if not taken else "allowed" if allowed(role, route, method) else "refused"
        seen = {401: "unknown", 403: "refused", 405: "not taken", 500: "broken"}.get(reply.status_code, "allowed")
        if seen != expected:
            wrong.append(f"{method} {route}: {seen}, not {expected}")
    assert not wrong, "\n".join(wrong)


def test_a_stranger_gets_nothing_and_neither_does_a_person_with_no_role(signed_in, api, database):
    pages, program = signed_in("auditor"), api("auditor")
    User.objects.update(role="")
    for route, method, taken in requests_to_make():
        if taken:
            is_api, reply = route.startswith("/api/"), Client().generic(method, filled(route))
            assert reply.status_code == 401 if is_api else reply.url.startswith("/accounts/login/"), route
            assert (program if is_api else pages).generic(method, filled(route)).status_code == 403, route


def test_a_sign_in_cookie_opens_no_api_route_and_a_token_no_page(signed_in, api):
    assert signed_in("admin").get("/api/v1/runs").status_code == 401
    assert api("admin").get("/runs/").status_code == 302


def test_the_menu_follows_the_routes_and_each_link_opens(signed_in):
    menu = navigation.sections()
    assert [link.label for link in menu["Identity"]] == ["Agents", "Tags", "Policies", "Secrets", "Approvals"]
    assert [link.label for link in menu["Settings"]] == ["Organization", "People", "Webhooks", "API"]
    support = signed_in("support")
    overview = support.get("/").text
    for link in (link for links in menu.values() for link in links):
        assert f'<a href="{link.path}"' in overview
        assert support.get(link.path).status_code == 200
