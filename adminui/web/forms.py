"""Forms that keep what was typed, secrets aside, and show a refusal beside it."""

from collections.abc import Callable
from copy import copy
from typing import Any, TypeVar, cast

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from pydantic import SecretStr

from adminui.reasons import Refused, secrets
from adminui.web import errors
from adminui.web.misplaced import is_misplaced


class Form(forms.Form):
    refusal: Refused | None = None

    def full_clean(self) -> None:
        """A misplaced secret is taken out first, so that neither the field nor its error can repeat it."""
        shown = [field for field in self if not isinstance(field.field.widget, forms.PasswordInput | _BlankTextarea)]
        misplaced = [field for field in shown if is_misplaced(field.name, field.data)]
        if misplaced:
            self.data = copy(self.data)
        for field in misplaced:
            cast(dict[str, Any], self.data).pop(field.html_name)
        super().full_clean()
        for field in misplaced:
            self.errors.pop(field.name, None)
            self.add_error(field.name, secrets.MISPLACED.message)


F = TypeVar("F", bound=Form)


class _BlankTextarea(forms.Textarea):
    def format_value(self, value: Any) -> None:
        return None


class SecretField(forms.CharField):
    """Write-only: trimmed, cleaned to a `SecretStr` (None when empty), and never rendered back."""

    def __init__(self, *, multiline: bool = False, max_length: int = 16384, **options: Any) -> None:
        attrs = {"autocomplete": "off", "spellcheck": "false"}
        widget = _BlankTextarea(attrs | {"rows": "5"}) if multiline else forms.PasswordInput(attrs)
        super().__init__(widget=widget, max_length=max_length, **options)

    def clean(self, value: Any) -> SecretStr | None:
        text = super().clean(value)
        return SecretStr(text) if text else None


def submit(request: HttpRequest, form: F, act: Callable[[F], str]) -> HttpResponse | None:
    """If the form is valid, act on it and go to the URL that `act` returns. A refusal is left on the form."""
    if not form.is_valid():
        return None
    try:
        return redirect(act(form))
    except Refused as refusal:
        errors.record_refusal(request, refusal)
        form.refusal = refusal
        return None


def posted(request: HttpRequest) -> Any:
    """The data to bind a form to: None unless this is a POST."""
    return request.POST if request.method == "POST" else None


def form_page(
    request: HttpRequest, form: F, act: Callable[[F], str], template: str = "form.html", /, **context: Any
) -> HttpResponse:
    """form.html takes `title`, `submit_label`, `back` and an optional `lead`."""
    return submit(request, form, act) or render(
        request, template, {"form": form, **context}, status=422 if form.is_bound else 200
    )
