from django.test import Client

from adminui.audit.models import Event
from adminui.capabilities.models import Grant
from tests.fixtures.people import PASSWORD, person


def test_sign_ins_role_and_grant_changes_refusals_and_exports_are_events(accepted_agent, provider):
    admin, support = Client(), person("support")
    person("admin")

    def last(reply):
        event = Event.objects.filter(request_id=reply["X-Request-Id"]).latest("seq")
        return event.code, event.actor, event.note

    def sign_in(password):
        return admin.post("/accounts/login/", {"login": "admin", "password": password})

    assert last(sign_in("wrong")) == ("person.sign_in_failed", "anonymous", "")
    assert last(sign_in(PASSWORD)) == ("person.signed_in", "admin", "")
    assert last(admin.post(f"/people/{support.pk}/", {"role": "auditor"})) == ("person.role_changed", "admin", "")
    granting = admin.post(f"/capabilities/{provider.pk}/grants/", {"tag": accepted_agent.tags.get().pk})
    assert last(granting) == ("grant.added", "admin", "")
    revoking = admin.post(f"/capabilities/grants/{Grant.objects.get().pk}/revoke/", {"audit_note": "T-9"})
    assert last(revoking) == ("grant.revoked", "admin", "T-9")
    assert last(admin.get("/agents/?format=csv")) == ("list.exported", "admin", "")
    assert last(admin.get("/audit/checkpoint/")) == ("checkpoint.exported", "admin", "")
    admin.force_login(support)
    assert last(admin.post("/runs/new/")) == ("action.refused", "support", "")
