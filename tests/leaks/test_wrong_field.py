"""A secret that is pasted where none belongs, or that an unexpected error holds."""

import base64
import secrets

import pytest
from django.test import Client

from adminui.accounts import people
from adminui.audit.models import Event
from tests.leaks.doors import all_doors
from tests.leaks.size import LONG, share

pytestmark = pytest.mark.timeout(3000 if LONG else 120)
STORED_AS_TYPED = ("prompt", "command")
PASTED = [
    f"sk-proj-{secrets.token_hex(24)}",
    f"ghp_{secrets.token_hex(18)}",
    f"wg_{secrets.token_urlsafe(32)}",
    f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{secrets.token_hex(32)}\n-----END RSA PRIVATE KEY-----",
]


def test_a_recognisable_secret_in_any_field_is_neither_shown_logged_nor_stored(world):
    doors = [door for door in all_doors(world) if door.field not in STORED_AS_TYPED]
    for number, door in enumerate(share(doors, quick=60)):
        for secret in PASTED if LONG else [PASTED[number % len(PASTED)]]:
            door.send(world, world.watch.plant(secret, f"a paste of {secret[:4]}"))
    assert not (leaks := world.watch.leaks()), "\n".join(leaks)
    print(f"{len(doors)} fields.")


def test_a_form_names_the_field_and_keeps_the_rest_and_a_stop_is_not_held_up_by_its_note(signed_in):
    admin = signed_in("admin")
    page = admin.post("/capabilities/providers/new/", {"name": "team-key", "model": PASTED[0]})
    assert "looks like a private key, an API key" in page.context["form"].errors["model"][0]
    assert ('value="team-key"' in page.text, PASTED[0] in page.text) == (True, False)
    admin.post("/launches/pause/", {"audit_note": f"OPS-7: {PASTED[1]} has leaked"})
    assert Event.objects.latest("seq").note == "OPS-7: [masked] has leaked"


@pytest.mark.parametrize("name", ["sk-learn-experiments-nightly-build", "task-0123456789abcdef0123456789", "ghp_docs"])
def test_a_name_that_only_begins_like_a_secret_is_taken(api, name):
    body = {"username": name, "role": "auditor", "password": PASTED[0]}
    assert api("admin").post("/api/v1/people", body).status_code == 201


@pytest.mark.parametrize("debug", [False, True])
def test_no_error_page_shows_what_was_sent_or_what_was_raised(watch, signed_in, api, settings, monkeypatch, debug):
    secret = watch.plant(secrets.token_hex(20), "a form")

    def fail(**asked):
        raise ValueError(secret)

    pages, program, sent = signed_in("admin"), api("admin"), {"username": "new", "role": "auditor", "password": secret}
    pages.raise_request_exception = program.raise_request_exception = False
    monkeypatch.setattr(people, "add", fail)
    settings.DEBUG = debug
    replies = [
        pages.post("/people/new/", sent),
        pages.post("/people/new/", sent, headers={"Accept": "text/plain"}),
        program.post("/api/v1/people", sent),
        program.post("/api/v1/people", f'{{"password": "{secret}'),
        program.post("/api/v1/people", sent, headers={"Host": "elsewhere.example"}),
        pages.post("/nowhere/", sent),
        Client(enforce_csrf_checks=True).post("/people/new/", sent),
    ]
    assert [reply.status_code for reply in replies] == [500, 500, 500, 422, 400, 404, 403]
    assert not (leaks := watch.leaks()), "\n".join(leaks)


def test_an_address_cannot_forge_a_log_line_or_put_a_secret_in_one(watch):
    secret = watch.plant(secrets.token_hex(20), "an address")
    Client().get(f"/{secret}")
    Client().get("/api/runs/00000000-0000-0000-0000-000000000000/tool-approval-policies/x%0Aforged by admin")
    assert watch.seen.items["log line"] >= 2
    assert not [line for line in watch.seen.lines if line.startswith(b"forged")]
    assert watch.leaks() == []
