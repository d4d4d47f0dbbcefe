"""Every address of the console, from its URL table and its OpenAPI spec, with the ids of rows that exist."""

import re
from functools import cache

from django.apps import apps

from adminui.console.api import api
from adminui.operations.models import Operation
from tests.console.test_roles import routes

_PARAMETER = re.compile(r"<[^>]+>|\{\w+\}")
# The word before an id, where that is not the plural of a model's name.
_MODELS = {"people": "user", "tokens": "apitoken", "capabilities": "provider", "approvals": "toolapproval"}


@cache
def spec():
    return api.get_openapi_schema()


def page_routes(method):
    """Those that declare the method. A route that declares nothing guards itself, and may take any."""
    for route, pattern in routes():
        if not route.startswith("/api/v1/") and method in getattr(pattern.callback, "permissions", [method]):
            yield route


def api_routes(method):
    return [route for route, operations in spec()["paths"].items() if method.lower() in operations]


def filled(route, most=None):
    """The route with each id that may fit it, oldest first."""
    found = _PARAMETER.search(route)
    if not found:
        return [route]
    before, after = route[: found.start()], route[found.end() :]
    ids = _ids(before.rstrip("/").rpartition("/")[2].replace("-", ""), found[0])
    return [url for each in ids[:most] for url in filled(f"{before}{each}{after}", most)]


def _ids(word, parameter):
    if "slug:" in parameter or "str:" in parameter:
        return sorted(set(apps.get_model("audit.Event").objects.values_list("reason_code", flat=True)) - {""}) or ["x"]
    name = _MODELS.get(word) or re.sub("ies$", "y", word).removesuffix("s")
    models = [model for model in apps.get_models() if model._meta.model_name == name]
    if models := models or [model for model in apps.get_models() if model._meta.model_name.endswith(name)]:
        return [pk for model in models for pk in model._default_manager.order_by("pk").values_list("pk", flat=True)]
    operations = Operation.objects.filter(kind__contains=name[:4]).order_by("pk")
    return list(operations.values_list("subject_id" if word in ("batches", "cleanup") else "pk", flat=True))
