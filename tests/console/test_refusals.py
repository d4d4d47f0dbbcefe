"""The rarer refusals of the console's own upkeep."""

from datetime import timedelta
from uuid import uuid4

import pytest
from celery import Celery
from django.core.management import CommandError, call_command
from django.db import OperationalError, connections
from django.test import Client
from django.utils.timezone import now
from pydantic import SecretStr

from adminui.console.health import readings
from adminui.identity import connection
from adminui.operations import pulse
from tests.fixtures.identity import finished
from tests.on_postgres import free_port
from tests.refusals import assert_shown, code_of

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("command", "code"), [("audit checkpoint", "audit_log_empty"), ("token create nobody", "person_unknown")]
)
def test_a_command_on_a_new_installation_says_what_is_missing(database, command, code):
    with pytest.raises(CommandError, match=code):
        call_command(*command.split())


def test_cleanup_needs_something_to_clean_and_gives_up_only_on_what_fails(api):
    admin, note = api("admin"), {"X-Audit-Note": "OPS-7"}
    assert code_of(admin.post("/api/v1/cleanup", {"keys": []})) == "nothing_chosen"
    assert code_of(admin.post(f"/api/v1/duties/{uuid4()}/give-up", headers=note)) == "duty_not_failing"


def test_health_tells_of_a_beat_and_of_readings_that_never_came(signed_in, monkeypatch):
    monkeypatch.setattr(readings, "_STARTED", now() - timedelta(hours=1))
    for code in ("no_beat", "reading_stale"):
        assert_shown(signed_in("support"), "/health/", code)


def test_a_turnkey_that_speaks_no_tls_is_not_connected(turnkey, worker, no_retry_waits):
    connection.make_key()
    where = {"organization_id": turnkey.organization_id, "base_url": turnkey.url.replace("http:", "https:")}
    attempt = connection.connect(**where, requests_per_second=connection.FASTEST)
    assert finished(worker, attempt).reason_code == "turnkey_tls_failed"


def test_health_tells_of_a_broker_that_is_down_without_its_password(signed_in):
    url = SecretStr(f"redis://:{uuid4().hex}@127.0.0.1:{free_port()}/0")
    with Celery(broker=url.get_secret_value(), set_as_current=False) as app:
        pulse.note(pulse.BROKER, pulse._broker_trouble(app))
    assert_shown(signed_in("support"), "/health/", "broker_down")


def test_with_no_database_a_page_and_the_api_still_say_why(signed_in, api):
    def fail(*query):
        raise OperationalError("unable to open database file")

    pages, program = signed_in("admin"), api("admin")
    pages.raise_request_exception = program.raise_request_exception = False
    with connections["default"].execute_wrapper(fail):
        page, reply = pages.get("/runs/"), program.get("/api/v1/runs")
    assert (page.status_code, reply.status_code) == (503, 503)
    assert code_of(reply) == "database_unavailable" in page.text
    assert page["X-Request-Id"] in page.text


def test_a_console_whose_clock_is_far_from_turnkeys_is_told_so(api, organization, turnkey, worker):
    turnkey.switches.clock_offset = 2 * 3600
    change = api("admin").post("/api/v1/tags", {"name": "late"}).json()["id"]
    worker.drain()
    assert code_of(api("admin").get(f"/api/v1/organization/changes/{change}")) == "turnkey_stale_request"


def test_a_form_with_no_csrf_token_says_that_nothing_was_done(database):
    assert "stale_form" in Client(enforce_csrf_checks=True).post("/launches/pause/").text
