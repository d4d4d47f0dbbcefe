"""The API's root. Each subject brings a router; every error is a reason."""

from importlib.metadata import version
from typing import Any, NoReturn
from uuid import UUID

from django.core.exceptions import RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Status
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser
from pydantic_core import from_json

from adminui.accounts.access import ADMINISTER, START
from adminui.console.openapi import INTRODUCTION, DocumentedAPI
from adminui.operations import engine
from adminui.operations.models import Operation
from adminui.reasons import Refused, general
from adminui.secretstore.shapes import masked
from adminui.web import errors, misplaced
from adminui.web.schemas import Name


class _StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        """Unlike `json`, this stops at 200 levels, and takes neither NaN nor half of a surrogate pair."""
        return from_json(request.body, allow_inf_nan=False)


api = DocumentedAPI(
    title="Warmgate",
    version=version("warmgate"),
    urls_namespace="api",
    auth=ADMINISTER,
    description=INTRODUCTION,
    docs_url=None,
    parser=_StrictParser(),
)
api.add_decorator(misplaced.guard_api)
for subject in ("identity", "capabilities", "runs", "accounts"):
    api.add_router("", f"adminui.{subject}.api.router")
for module in ("switches", "oversight.api", "cleanup.api", "health.pages", "webhooks.api"):
    api.add_router("", f"adminui.console.{module}.router")


@api.post("/operations/{uuid:operation_id}/press", response={204: None}, auth=START, tags=["operations"])
def press(request: HttpRequest, operation_id: UUID, step: Name | None = None) -> Status[None]:
    """Lets a step-by-step operation run the named step, or with no name all that remain."""
    engine.press(get_object_or_404(Operation, pk=operation_id), step=step)
    return Status(204, None)


@api.exception_handler(Refused)
def refused(request: HttpRequest, refusal: Refused) -> HttpResponse:
    return errors.refuse(request, refusal)


@api.exception_handler(AuthenticationError)
def not_signed_in(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    response = errors.show(request, Refused(general.NOT_SIGNED_IN))
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(Http404)
def not_found(request: HttpRequest, error: Http404) -> HttpResponse:
    return errors.not_found(request, error)


@api.exception_handler(HttpError)
@api.exception_handler(RequestDataTooBig)
def unreadable(request: HttpRequest, error: Exception) -> HttpResponse:
    limits = "The body must be JSON of at most 2 MiB and 200 levels."
    return errors.show(request, Refused(general.INVALID_INPUT, limits))


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    """Names each field and its fault, and never quotes a value: it may be a secret."""
    faults = " ".join(f"`{fault['loc'][-1]}`: {_said(fault)}." for fault in error.errors[:10])
    return errors.show(request, Refused(general.INVALID_INPUT, masked(faults)))


def _said(fault: dict[str, Any]) -> str:
    """pydantic counts a secret's characters as items, and tells how many it has."""
    if fault["type"] == "too_long" and fault["ctx"]["field_type"] == "Value":
        return f"String should have at most {fault['ctx']['max_length']} characters"
    return str(fault["msg"])


@api.exception_handler(Exception)
def unexpected(request: HttpRequest, error: Exception) -> NoReturn:
    """Under `DEBUG`, ninja's own handler would log and send the exception's text."""
    raise error
