import logging
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils.cache import add_never_cache_headers
from django.utils.encoding import escape_uri_path

from adminui.audit import actor
from adminui.reasons import Refused
from adminui.web import budget, errors, live, misplaced

logger = logging.getLogger(__name__)


def _loggable_path(request: HttpRequest) -> str:
    """A path that leads nowhere is anyone's text."""
    return escape_uri_path(request.path[:200]) if request.resolver_match else "(unknown address)"


class RequestMiddleware:
    """Gives each request an actor and an id, keeps replies out of caches, and shows what a view refuses."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with actor.acting_as(actor.Actor(actor.ANONYMOUS)) as who:
            if live.is_poll(request):  # not logged, as polls would drown the rest
                response = budget.POLLS.answer(lambda: self.get_response(request))
            else:
                response = self.get_response(request)
                logger.info("%s %s %s by %s", request.method, _loggable_path(request), response.status_code, who.name)
        response["X-Request-Id"] = who.request_id
        add_never_cache_headers(response)
        return response

    def process_view(self, request: HttpRequest, *view: object) -> HttpResponse | None:
        return misplaced.guard_address(request)

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return errors.refuse(request, exception) if isinstance(exception, Refused) else None
