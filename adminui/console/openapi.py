"""The API's description, and the page that shows it from bundled files."""

from typing import Any

from csp.decorators import csp_update
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from ninja import NinjaAPI
from ninja.openapi.schema import REF_TEMPLATE, OpenAPISchema

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.web.navigation import Section, menu_path
from adminui.web.schemas import RefusalOut

INTRODUCTION = (
    "`warmgate token create USER` prints a token that acts with that person's role; send it as "
    "`Authorization: Bearer TOKEN`, or enter it under **Authorize** to try a request here. "
    "Every refusal has a `reason` with a stable `code`, a `message` and the next `action`. "
    "An `X-Audit-Note` header adds a ticket or reason to the audit log."
)
_REFUSALS: dict[int | str, str] = {
    401: "The token is missing, unknown, expired or revoked.",
    403: "The token's role does not allow this.",
    "4XX": "Refused: not found (404), not possible now (409), or bad input (422).",
    "5XX": "Warmgate, or something that it needs, failed.",
}


class DocumentedAPI(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        """Refusals come from the root's exception handlers, so no route declares them itself."""
        schema = super().get_openapi_schema(**options)
        refusal = RefusalOut.model_json_schema(ref_template=REF_TEMPLATE)
        schema["components"]["schemas"] |= {**refusal.pop("$defs"), "RefusalOut": refusal}
        content = {"application/json": {"schema": {"$ref": REF_TEMPLATE.format(model="RefusalOut")}}}
        for methods in schema["paths"].values():
            for route in methods.values():
                for status, meaning in _REFUSALS.items():
                    route["responses"].setdefault(status, {"description": meaning, "content": content})
        return schema


@requires(Permission.VIEW)
@csp_update({"img-src": ["'self'", "data:"]})  # Swagger UI's style sheet holds its icons
def reference(request: HttpRequest) -> HttpResponse:
    url = reverse("api:openapi-json")
    options = {"url": url, "docExpansion": "none", "validatorUrl": None, "defaultModelsExpandDepth": 0}
    return render(request, "ninja/reference.html", {"options": options, "area": request.path})


urlpatterns = [
    menu_path("api/v1/docs", reference, name="api_docs", section=Section.SETTINGS, icon="terminal", label="API")
]
