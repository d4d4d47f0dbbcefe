"""The frame around every page."""

from typing import Any, NamedTuple

from django.conf import settings
from django.http import HttpRequest


class Link(NamedTuple):
    label: str
    icon: str
    path: str


SECTIONS = {
    "": [Link("Overview", "layout-dashboard", "/")],
    "Identity": [
        Link("Agents", "bot", "/agents/"),
        Link("Tags", "tag", "/tags/"),
        Link("Policies", "scale", "/policies/"),
        Link("Secrets", "vault", "/secrets/"),
        Link("Approvals", "stamp", "/approvals/"),
    ],
    "Work": [
        Link("Runs", "play", "/runs/"),
        Link("Pods", "box", "/pods/"),
        Link("Capabilities", "key-round", "/capabilities/"),
    ],
    "Oversight": [
        Link("Audit", "scroll-text", "/audit/"),
        Link("Cleanup", "brush-cleaning", "/cleanup/"),
        Link("Health", "heart-pulse", "/health/"),
        Link("Reasons", "book-open", "/reasons/"),
    ],
    "Settings": [
        Link("Organization", "building-2", "/organization/"),
        Link("People", "users", "/people/"),
        Link("Webhooks", "webhook", "/webhooks/"),
        Link("API", "terminal", "/api/v1/docs"),
    ],
}


def frame(request: HttpRequest) -> dict[str, Any]:
    area = request.path.split("/")[1]
    return {"sections": SECTIONS, "area": f"/{area}/" if area else "/", "demo": settings.DEMO}
