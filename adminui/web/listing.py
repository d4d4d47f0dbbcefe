"""The one list page: filter in the URL, page by key, export what is shown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django_filters import FilterSet

from adminui.audit import log
from adminui.reasons import Refused, general
from adminui.web import exports
from adminui.web.live import live

PAGE_SIZE = 50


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

    def respond(
        self,
        request: HttpRequest,
        rows: QuerySet[Any],
        *,
        context: Callable[[], dict[str, Any]] = dict,
        version: object = None,
    ) -> HttpResponseBase:
        """The page follows the audit log; pass `version` for whatever else it shows."""
        if "format" in request.GET:
            rows, form = self._filtered(request, rows)
            if form and form.errors:
                raise Refused(general.INVALID_INPUT, f"Check the filter: {', '.join(form.errors)}.")
            return exports.respond(request, self.name, rows, self.export, self.order)
        return live(
            request, self.template, lambda: self._page(request, rows) | context(), version=(log.latest(), version)
        )

    def _filtered(self, request: HttpRequest, rows: QuerySet[Any]) -> tuple[QuerySet[Any], Any]:
        if self.filters is None:
            return rows, None
        filters = self.filters(request.GET, rows, request=request)
        return filters.qs if filters.is_valid() else rows.none(), filters.form

    def _page(self, request: HttpRequest, rows: QuerySet[Any]) -> dict[str, Any]:
        rows, form = self._filtered(request, rows)
        after, before = request.GET.get("after"), request.GET.get("before")
        order = exports.reverse_order(self.order) if before else self.order
        try:
            page = list(exports.past(rows, order, before or after)[: PAGE_SIZE + 1])
        except (ValidationError, ValueError):
            raise Refused(general.INVALID_INPUT, "The page marker in the address is not valid.") from None
        more, page = len(page) > PAGE_SIZE, page[:PAGE_SIZE]
        if before:
            page.reverse()
        key = self.order.lstrip("-")
        return {
            "rows": page,
            "filter_form": form,
            "narrowed": bool(after or before or (form and form.has_changed())),
            "previous_key": page and (more if before else after) and getattr(page[0], key),
            "next_key": page and (before or more) and getattr(page[-1], key),
        }
