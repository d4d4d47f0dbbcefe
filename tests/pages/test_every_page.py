import pytest

from tests.fixtures.process import DEMO_PASSWORD
from tests.pages.looks import add_axe, assert_every_page_is_sound, faults_here

pytestmark = pytest.mark.slow


@pytest.mark.timeout(400)
def test_every_page_of_the_demo_is_accessible_fits_a_phone_and_loads_nothing_from_elsewhere(demo, sign_in):
    assert_every_page_is_sound(sign_in(demo.url, "admin", DEMO_PASSWORD), "demo", at_least=50)


@pytest.mark.timeout(200)
def test_the_longest_names_fit(browse, api, worker, make_agent):
    agent, admin, name = make_agent("w" * 60), api("admin"), "w" * 256
    for path, body in {
        "tags": {"name": name, "user_ids": [agent.user_id]},
        "policies": {"name": name, "effect": "allow", "tag_id": agent.acceptance.tag_id},
        "people": {"username": name[:150], "role": "auditor", "password": "a long enough password"},
    }.items():
        assert admin.post(f"/api/v1/{path}", body).status_code < 300
    worker.drain()
    page = browse("admin")
    add_axe(page)
    for path in ("/agents/", "/tags/", "/policies/", "/people/"):
        page.goto(path)
        assert faults_here(page, "long") == [], path
        page.goto(page.locator("tbody a.name", has_text="www").first.get_attribute("href"))
        assert faults_here(page, "long") == [], page.url
