"""The frame around every page."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import Any, NamedTuple

from django.conf import settings
from django.http import HttpRequest
from django.urls import URLPattern, URLResolver, get_resolver, path


class Section(StrEnum):
    TOP = ""
    IDENTITY = "Identity"
    WORK = "Work"
    OVERSIGHT = "Oversight"
    SETTINGS = "Settings"


class Link(NamedTuple):
    section: Section
    label: str
    icon: str
    path: str


def menu_path(
    route: str, view: Callable[..., Any], *, name: str, section: Section, icon: str, label: str = ""
) -> URLPattern:
    """Django's `path`, for a page that has a link in the menu. `route` is its whole address."""
    pattern = path(route, view, name=name)
    vars(pattern)["link"] = Link(section, label or name.capitalize(), icon, f"/{route}")
    return pattern


def sections() -> dict[str, list[Link]]:
    """Within a section, links come in the order of the URL table."""
    links = list(_links(get_resolver()))
    return {section: [link for link in links if link.section is section] for section in Section}


def _links(routes: URLResolver) -> Iterator[Link]:
    for each in routes.url_patterns:
        if isinstance(each, URLResolver):
            yield from _links(each)
        elif link := vars(each).get("link"):
            yield link


def frame(request: HttpRequest) -> dict[str, Any]:
    area = request.path.split("/")[1]
    return {"area": f"/{area}/" if area else "/", "demo": settings.DEMO}
