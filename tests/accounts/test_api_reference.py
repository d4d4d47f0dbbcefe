from collections import Counter

import jsonschema
import pytest
from django.test import Client
from playwright.sync_api import expect
from pydantic import BaseModel

from adminui.accounts import tokens
from tests.fixtures.people import person


def test_the_open_description_declares_each_routes_refusals_as_they_are_sent(database):
    described = Client().get("/api/v1/openapi.json").json()
    routes = [route for methods in described["paths"].values() for route in methods.values()]
    shapes = [
        route["responses"][status]["content"]["application/json"]["schema"]
        for route in routes
        for status in ("401", "403", "4XX", "5XX")
    ]
    assert {shape["$ref"] for shape in shapes} == {"#/components/schemas/RefusalOut"}
    jsonschema.validate(Client().get("/api/v1/me").json(), shapes[0] | {"components": described["components"]})


def test_the_page_needs_a_sign_in(database):
    assert Client().get("/api/v1/docs").url == "/accounts/login/?next=/api/v1/docs"


@pytest.mark.slow
def test_the_page_sends_a_request_and_loads_nothing_from_elsewhere(browse, origin):
    page, asked = browse("auditor"), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/api/v1/docs")
    page.locator(".auth-wrapper .authorize").click()
    page.locator(".modal-ux input").fill(tokens.create(person("auditor")).get_secret_value())
    page.keyboard.press("Enter")
    page.locator(".close-modal").click()
    page.locator('[data-tag="people"]').click()
    page.locator('[data-path="/api/v1/me"]').click()
    page.locator(".try-out__btn").click()
    page.locator(".execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"auditor"')
    assert [url for url in asked if not url.startswith((origin, "data:"))] == []


def test_no_two_shapes_share_a_name_as_the_description_would_give_one_for_both(database):
    def below(base):
        return {shape for each in base.__subclasses__() for shape in (each, *below(each))}

    described = Client().get("/api/v1/openapi.json").json()["components"]["schemas"]
    names = Counter(shape.__name__ for shape in below(BaseModel) if shape.__module__.startswith("adminui."))
    assert [name for name in described if names[name] > 1] == []
