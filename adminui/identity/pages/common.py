"""What the identity pages share."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from adminui.audit import sql
from adminui.identity import checks, health, intake
from adminui.identity.drift.mirror import Directory
from adminui.identity.models import ORGANIZATION, Organization
from adminui.web.errors import referring_page

CODE = {"class": "mono", "autocomplete": "off", "spellcheck": "false"}
_CHECKS = "operations_operation WHERE subject_id = %s AND kind = %s AND ended_at IS NULL"


class GuardedInput(forms.TextInput):
    """Keeps what was typed, unless that may be a private key."""

    def format_value(self, value: Any) -> str | None:
        return None if value and intake.may_be_private(str(value)) else super().format_value(value)


def guarded(label: str, help_text: str = "", *, required: bool = True, code: bool = False) -> forms.CharField:
    widget = GuardedInput(CODE if code else {"autocomplete": "off"})
    return forms.CharField(label=label, help_text=help_text, required=required, widget=widget)


def overview(directory: Directory | None = None) -> dict[str, Any]:
    """For identity/readback.html and identity/warnings.html."""
    organization = Organization.objects.first()
    return {
        "organization": organization,
        "connected": bool(organization and organization.connected_at),
        "warnings": health.warnings(organization, directory or Directory.load()),
        "checking": is_checking(),
    }


def is_checking() -> bool:
    return bool(sql.rows(f"SELECT 1 FROM {_CHECKS}", ORGANIZATION.id, checks.CHECK.name))


def overview_version() -> object:
    """A read-back that finds nothing is no event, but pages show when it was."""
    query = f"SELECT read_at, read_failed_at, EXISTS (SELECT 1 FROM {_CHECKS}) FROM identity_organization"
    return sql.rows(query, ORGANIZATION.id, checks.CHECK.name)


def back(request: HttpRequest, otherwise: str) -> HttpResponse:
    return redirect(referring_page(request) or otherwise)
