"""What protects a signed-in browser."""

import re
import runpy
from importlib.util import find_spec

import pytest
from django.test import Client
from playwright.sync_api import expect

from adminui.audit.models import Event
from adminui.runs import pause
from tests.accounts.test_sso import issuer, sso
from tests.console.test_roles import filled
from tests.fixtures.browser import confirm
from tests.fixtures.people import PASSWORD, person
from tests.leaks import addresses
from tests.leaks.size import share

__all__ = ["issuer", "sso"]

# No cookie opens these: each checks a signature or a bearer token of its own, or only answers GET.
NO_COOKIE = r"/(healthz|metrics|mcp|agent-host/.*|api/runs/.*)"
INLINE = re.compile(r"<script(?![^>]*(\bsrc=|application/json))|<style|<[^>]*\s(on\w+|hx-on\S*|style)=|javascript:")


def test_every_page_forbids_and_holds_no_inline_script_and_no_reply_may_be_cached(world):
    world.launch()
    pages = [url for route in addresses.page_routes("GET") for url in addresses.filled(route, most=1)]
    replies = [world.pages["admin"].get(url) for url in (*share(pages, quick=20), "/nowhere/", "/runs/?format=csv")]
    replies += [Client().get("/accounts/login/"), world.programs["admin"].get("/api/v1/runs")]
    replies += [Client(enforce_csrf_checks=True).post("/launches/pause/"), world.pages["support"].get("/people/new/")]
    for reply in replies:
        where, policy = reply.request["PATH_INFO"], reply["Content-Security-Policy"]
        assert "no-store" in reply["Cache-Control"], where
        assert {"default-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; ")), where
        assert not re.search("unsafe|script-src", policy), where
        assert not INLINE.search(reply.getvalue().decode()), where
    print(f"{len(replies)} replies.")


def test_no_post_is_taken_without_its_csrf_token_or_from_another_origin(database):
    client = Client(enforce_csrf_checks=True)
    client.force_login(person("admin"))
    client.get("/people/me/")
    token, before = {"csrfmiddlewaretoken": client.cookies["csrftoken"].value}, Event.objects.count()
    guarded = [filled(route) for route in addresses.page_routes("POST") if not re.fullmatch(NO_COOKIE, route)]
    for url in guarded:
        assert "stale_form" in client.post(url).text, url
    assert "stale_form" in client.post("/launches/pause/", token, headers={"Origin": "http://127.0.0.1:1"}).text
    assert Event.objects.count() == before
    assert client.post("/launches/pause/", token).status_code == 302
    print(f"{len(guarded)} routes.")


def test_under_an_https_origin_every_cookie_is_secure(database, settings, monkeypatch):
    monkeypatch.setenv("WARMGATE_ORIGIN", "https://localhost")
    for name, value in runpy.run_path(find_spec("adminui.settings").origin).items():
        if name.startswith(("SESSION_COOKIE", "CSRF_", "SECURE_")):
            setattr(settings, name, value)
    client = Client()
    client.post("/launches/pause/", secure=True)
    reply = client.post("/accounts/login/", {"login": person("admin").username, "password": PASSWORD}, secure=True)
    flags = {name: (cookie["secure"], cookie["samesite"]) for name, cookie in client.cookies.items()}
    assert flags == dict.fromkeys(["sessionid", "csrftoken", "messages"], (True, "Lax"))
    assert (client.cookies["sessionid"]["httponly"], "Strict-Transport-Security" in reply) == (True, True)
    assert Client().get("/").url.startswith("https://")


@pytest.mark.parametrize(
    "referrer",
    [
        "http://127.0.0.1:1/",
        "//127.0.0.1:1/",
        "http://testserver//127.0.0.1:1/",
        r"http://testserver/\127.0.0.1:1",
        "x",
    ],
)
def test_a_referrer_never_sends_the_browser_elsewhere(signed_in, referrer):
    admin = signed_in("admin")
    for url in ("/organization/check/", "/launches/pause/", f"/people/{person('admin').pk}/remove/"):
        assert re.fullmatch(r"/(\w.*)?", admin.post(url, headers={"Referer": referrer}).get("Location", "/"))


def test_a_stranger_cannot_fill_the_audit_log(database):
    for route in addresses.page_routes("POST"):
        Client().post(filled(route))
    for route in addresses.api_routes("POST"):
        Client().post(filled(route), headers={"Authorization": "Bearer wrong"})
    assert not Event.objects.exists()
    for number in range(15):
        Client().post("/accounts/login/", {"login": f"guess-{number}", "password": "wrong"})
    assert Event.objects.count() == 10


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_beginning_single_sign_on_is_rate_limited(sso, settings):
    settings.ACCOUNT_RATE_LIMITS = settings.ACCOUNT_RATE_LIMITS | {"sso": "2/m/ip"}
    assert [Client().post("/accounts/sso/").status_code for _ in range(3)] == [302, 302, 429]


def expect_one_whole_page(page):
    expect(page.get_by_role("navigation", name="Sections")).to_have_count(1)
    expect(page.locator("#live")).to_have_count(1)


def test_back_gives_a_whole_page_and_after_signing_out_nothing(browse):
    page = browse("admin")
    page.goto("/audit/")
    for actor in ("admin", "nobody"):
        page.get_by_label("Actor").fill(actor)
        page.get_by_label("Actor").press("Enter")
        page.wait_for_url(f"**/audit/?*actor={actor}*")
    page.go_back()
    page.wait_for_url("**/audit/?*actor=admin*")
    expect(page.get_by_role("cell", name="Signed in").first).to_be_visible()
    expect_one_whole_page(page)

    page.get_by_label("Actor").fill(f"ghp_{'0' * 36}")
    expect(page.get_by_text("That looks like a private key")).to_be_visible()
    expect(page.get_by_label("Actor")).to_have_value("")

    page.get_by_role("link", name="People").click()
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/accounts/login/")
    for earlier in ("people", "audit"):
        page.go_back()
        page.wait_for_url(f"**/accounts/login/?next=/{earlier}/**")
        expect(page.locator("#live")).to_have_count(0)
    assert page.evaluate("sessionStorage.getItem('htmx-history-cache') ?? localStorage.length") == 0


def test_a_button_from_before_a_sign_in_ended_or_was_renewed_says_that_nothing_was_done(browse):
    page = browse("admin")
    page.route("**/*", lambda route: route.abort() if "x-seen" in route.request.headers else route.continue_())
    other_tab = page.context.new_page()
    other_tab.goto("/")
    other_tab.get_by_role("button", name="Sign out").click()
    other_tab.get_by_label("Username").fill("admin")
    other_tab.get_by_label("Password").fill(PASSWORD)
    other_tab.get_by_role("button", name="Sign in", exact=True).click()
    other_tab.wait_for_url("/")
    confirm(page, "Pause launches")
    expect(page.get_by_text("Nothing was done")).to_be_visible()

    page.goto("/")
    page.context.clear_cookies(name="sessionid")
    confirm(page, "Pause launches")
    expect(page.get_by_text("nothing was done")).to_be_visible()
    other_tab.wait_for_url("**/accounts/login/**")  # by its own poll
    for window in (page, other_tab):
        expect(window.get_by_label("Password")).to_be_visible()
        expect(window.locator("#live")).to_have_count(0)
    assert not pause.current()
