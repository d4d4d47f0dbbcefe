"""The one list page: filter in the URL, page by key, export what is shown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django_filters import FilterSet

from adminui.audit import log
from adminui.reasons import Refused, general
from adminui.web import exports
from adminui.web.filters import rendered, require_valid
from adminui.web.live import is_poll, live

PAGE_SIZE = 50
LAST = "~end"
"""As `before`, the last page."""


@dataclass(frozen=True)
class Listing:
    name: str
    template: str
    """Extends list.html."""
    order: str
    """One unique, indexed column; a leading minus reverses it."""
    export: Sequence[str]
    """The only columns that an export may emit."""
    filters: type[FilterSet] | None = None
    size: int = PAGE_SIZE

    def respond(
        self,
        request: HttpRequest,
        rows: QuerySet[Any],
        *,
        context: Callable[[], dict[str, Any]] = dict,
        version: object = None,
        every: float = 3,
    ) -> HttpResponseBase:
        """The page follows the audit log; pass `version` for whatever else it shows."""
        if "format" in request.GET:
            return self._export(request, rows)
        filtered = cache(lambda: self._filtered(request, rows))
        # A poll repeats the page's address, and a filter that was not understood may hold a pasted secret.
        polls = is_poll(request) or not getattr(filtered()[1], "errors", None)
        return live(
            request,
            self.template,
            lambda: self._page(request, *filtered()) | context(),
            version=(log.latest(), version),
            every=every if polls else None,
        )

    def for_api(self, request: HttpRequest, rows: QuerySet[Any], *, after: object, limit: int) -> Any:
        """A `PageOut` under the page's own filters, or with `format` the export."""
        if "format" in request.GET:
            return self._export(request, rows)
        items = list(exports.past(self._understood(request, rows), self.order, after)[: limit + 1])
        return {"items": items[:limit], "next": str(self._key(items[limit - 1])) if items[limit:] else None}

    @property
    def openapi(self) -> dict[str, Any]:
        """The `openapi_extra` of a route that calls `for_api`."""
        filters = self.filters.base_filters if self.filters else {}
        about = {name: getattr(each, "about", "") or each.label for name, each in filters.items()}
        about["format"] = "`csv` or `jsonl` streams every matching row."
        text = {"in": "query", "schema": {"type": "string"}}
        return {"parameters": [{"name": name, "description": said, **text} for name, said in about.items()]}

    def _export(self, request: HttpRequest, rows: QuerySet[Any]) -> HttpResponseBase:
        return exports.respond(request, self.name, self._understood(request, rows), self.export, self.order)

    def _understood(self, request: HttpRequest, rows: QuerySet[Any]) -> QuerySet[Any]:
        rows, form = self._filtered(request, rows)
        if form:
            require_valid(form)
        return rows

    def _filtered(self, request: HttpRequest, rows: QuerySet[Any]) -> tuple[QuerySet[Any], Any]:
        if self.filters is None:
            return rows, None
        filters = self.filters(request.GET, rows, request=request)
        return filters.qs if filters.is_valid() else rows.none(), filters.form

    def _key(self, row: object) -> object:
        return getattr(row, self.order.lstrip("-"))

    def _page(self, request: HttpRequest, rows: QuerySet[Any], form: Any) -> dict[str, Any]:
        after, before = request.GET.get("after"), request.GET.get("before")
        order = exports.reverse_order(self.order) if before else self.order
        try:
            page = list(exports.past(rows, order, None if before == LAST else before or after)[: self.size + 1])
        except (ValidationError, ValueError):
            raise Refused(general.INVALID_INPUT, "The page marker in the address is not valid.") from None
        more, page = len(page) > self.size, page[: self.size]
        if before:
            page.reverse()
        return {
            "rows": page,
            "filter_form": form,
            "filter_fields": form and rendered(self.name, form),
            "misunderstood": bool(form and form.errors),
            "narrowed": bool(after or before or (form and any(map(request.GET.get, form.fields)))),
            "previous_key": page and (more if before else after) and self._key(page[0]),
            "next_key": page and (before != LAST if before else more) and self._key(page[-1]),
        }
