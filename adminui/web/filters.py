"""Filters that take input as people paste it. Their widgets skip Django's templates, which render one per option."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Any

import django_filters
from django import forms
from django.core.exceptions import ValidationError
from django.forms.utils import flatatt
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from adminui.reasons import Refused, general

Choices = Iterable[tuple[str, Any]]
LONGEST = 300


def as_code(text: str) -> str:
    return "_".join(text.lower().split())


@lru_cache(maxsize=64)
def _options(choices: tuple[tuple[str, Any], ...], chosen: str = "") -> SafeString:
    rows = ((value, " selected" if chosen and value == chosen else "", label) for value, label in choices)
    return format_html_join("", '<option value="{}"{}>{}</option>', rows)


@lru_cache(maxsize=16)
def _suggestions(values: tuple[str, ...]) -> SafeString:
    return format_html_join("", '<option value="{}"></option>', ((value,) for value in values))


class _Widget(forms.Widget):
    def __init__(self, attrs: dict[str, Any], offer: Callable[[], Iterable[Any]] | None) -> None:
        super().__init__(attrs)
        self._offer = offer

    def offered(self) -> tuple[Any, ...] | None:
        return tuple(self._offer()) if self._offer else None


class _Select(_Widget):
    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        options = _options(self.offered(), as_code(value or ""))
        return format_html('<select name="{}"{}>{}</select>', name, flatatt(attrs or {}), options)


class _Input(_Widget):
    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        attrs = {"name": name, "autocomplete": "off", **self.attrs, **(attrs or {})}
        if "aria-invalid" not in attrs:  # what was not understood may be a secret
            attrs["value"] = (value or "").strip()
        if (offered := self.offered()) is None:
            return format_html("<input{}>", flatatt(attrs))
        options = _suggestions(offered)
        return format_html(
            '<input list="{0}-list"{1}><datalist id="{0}-list">{2}</datalist>', name, flatatt(attrs), options
        )


class _Parsed(forms.CharField):
    def __init__(self, *, parse: Callable[[str], Any], **options: Any) -> None:
        super().__init__(max_length=LONGEST, **options)
        self.parse = parse

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        return self.parse(text) if text else None


class Text(django_filters.Filter):  # type: ignore[misc]
    """`parse` turns trimmed text into what the column holds, or raises `ValidationError`."""

    field_class = _Parsed

    def __init__(
        self,
        column: str | None = None,
        *,
        parse: Callable[[str], Any] = str.lower,
        suggest: Callable[[], Iterable[str]] | None = None,
        about: str = "",
        attrs: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(column, **{"parse": parse, "widget": _Input(attrs or {}, suggest), **options})
        self.about = about

    def __deepcopy__(self, memo: object) -> "Text":
        """Each request copies every filter, and changes only which filter set it belongs to."""
        twin = copy(self)
        twin.method = self.method
        return twin


def choice(column: str | None, choices: Callable[[], Choices], *, blank: str = "Any", **options: Any) -> Text:
    def parse(text: str) -> str:
        if as_code(text) not in dict(choices()):
            raise ValidationError("This is not one of the choices.")
        return as_code(text)

    return Text(column, parse=parse, widget=_Select({}, lambda: (("", blank), *choices())), **options)


def _day(text: str) -> date:
    try:
        day = date.fromisoformat(text.replace("/", "-").replace(".", "-"))
    except ValueError:
        raise ValidationError("Write a date as YYYY-MM-DD.") from None
    if not 1970 <= day.year < 9999:
        raise ValidationError("Give a year from 1970 on.")
    return day


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, timezone.get_default_timezone())


def since(**options: Any) -> Text:
    """Cleans to the first moment of the day, in the console's zone."""
    about = "The first day, as YYYY-MM-DD in the console's time zone."
    return Text(parse=lambda text: _midnight(_day(text)), label="From", about=about, attrs={"type": "date"}, **options)


def until(**options: Any) -> Text:
    """Cleans to the first moment after the day, so that the day is included."""

    def parse(text: str) -> datetime:
        return _midnight(_day(text) + timedelta(days=1))

    return Text(parse=parse, label="To", about="The last day, included.", attrs={"type": "date"}, **options)


class PeriodForm(forms.Form):
    """The form of a filter set that has `since` and `until`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields["since"].label = f"From ({timezone.get_default_timezone_name()})"

    def clean(self) -> None:
        start, end = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if start and end and end <= start:
            self.add_error("until", "The last day is before the first.")

    @property
    def periods(self) -> list[tuple[str, str, str]]:
        today = timezone.localdate()
        last_month = today.replace(day=1) - timedelta(days=1)
        periods = [
            ("Today", today, today),
            ("Last 7 days", today - timedelta(days=6), today),
            ("This month", today.replace(day=1), today),
            ("Last month", last_month.replace(day=1), last_month),
        ]
        return [(label, str(first), str(last)) for label, first, last in periods]


_blank: dict[tuple[str, str], tuple[object, SafeString]] = {}


def rendered(list_name: str, form: forms.BaseForm) -> Iterator[SafeString]:
    """Most fields are left blank, and a blank one changes only with its label and with what it offers."""
    for field in form:
        widget, key = field.field.widget, (list_name, field.name)
        is_blank = isinstance(widget, _Widget) and not field.data and not field.errors
        shape = (field.label, widget.offered()) if is_blank else None
        known, html = _blank.get(key, (None, SafeString()))
        if shape is None or shape != known:
            html = render_to_string("components/field.html", {"field": field})
            if shape:
                _blank[key] = shape, html
        yield html


def require_valid(form: forms.BaseForm) -> None:
    if form.errors:
        faults = " ".join(f"`{name}`: {errors[0]}" for name, errors in form.errors.items())
        raise Refused(general.INVALID_INPUT, f"Check the filter. {faults}")
