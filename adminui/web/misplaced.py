"""Turns away a secret that was pasted into a field which would show or store it."""

from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.encoding import escape_uri_path
from django_htmx.http import HttpResponseClientRedirect
from pydantic import BaseModel

from adminui.reasons import Refused, general, secrets
from adminui.secretstore.shapes import looks_secret
from adminui.web import errors

AS_TYPED = frozenset({"prompt", "command", "q"})
"""A prompt or a command may quote anything. A search is neither shown nor stored."""


def is_misplaced(name: str, value: object) -> bool:
    return name not in AS_TYPED and any(map(looks_secret, _texts(value)))


def _texts(value: object) -> Iterator[str]:
    """Not those of a `SecretStr`, which is where a secret belongs."""
    match value:
        case str():
            yield value
        case dict():
            yield from _texts([*value, *value.values()])
        case list():
            for item in value:
                yield from _texts(item)


def guard_address(request: HttpRequest) -> HttpResponse | None:
    """Links, polls and the way back from sign-in all repeat a page's address."""
    if not is_misplaced("", [request.path, dict(request.GET)]):
        return None
    refusal = Refused(secrets.MISPLACED, "It was in a filter or in the address.")
    if request.method != "GET" or looks_secret(request.path) or request.path.startswith("/api/"):
        return errors.show(request, refusal)
    messages.error(request, refusal.message)
    go_to = HttpResponseClientRedirect if "HX-Request" in request.headers else HttpResponseRedirect
    return go_to(escape_uri_path(request.path))


def require_fit(fields: Mapping[str, object]) -> None:
    """For input that no form has checked. A form also refuses NUL, which PostgreSQL cannot hold."""
    for name, value in fields.items():
        if is_misplaced(name, value):
            raise Refused(secrets.MISPLACED, f"It was in `{name}`.")
        if name not in AS_TYPED and any("\x00" in text for text in _texts(value)):
            raise Refused(general.INVALID_INPUT, f"`{name}` holds a NUL character.")


def guard_api(route: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(route)
    def guarded(request: HttpRequest, **arguments: Any) -> Any:
        for name, given in arguments.items():
            require_fit(given.model_dump() if isinstance(given, BaseModel) else {name: given})
        return route(request, **arguments)

    return guarded
