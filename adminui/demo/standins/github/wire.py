"""A request as the stand-in's routes see it, and the shapes of their replies."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import NamedTuple
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from adminui.demo.standins.github.state import World

LABEL = "A stand-in for GitHub, for demos and tests. It is not GitHub and protects nothing."
API = "/api/v3"

_STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { margin: 0; } header { padding: 8px; background: #ffd86b; color: #222; text-align: center; }
main { max-width: 420px; margin: 12vh auto; padding: 8px 24px 24px; border: 1px solid #8886; border-radius: 8px; }
main:has(pre) { max-width: 760px; } pre { overflow-x: auto; }
input, button { padding: 6px 14px; font: inherit; }
"""


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


@dataclass(frozen=True)
class Call:
    world: World
    request: Request
    body: bytes

    @property
    def form(self) -> dict[str, str]:
        return {**self.request.query_params, **dict(parse_qsl(self.body.decode(errors="replace")))}

    @property
    def bearer(self) -> str:
        scheme, _, token = self.request.headers.get("Authorization", "").partition(" ")
        return token if scheme.lower() in ("bearer", "token") else ""


class Endpoint(NamedTuple):
    method: str
    path: str
    answer: Callable[[Call], Response]


def page(title: str, html: str, status: int = 200) -> HTMLResponse:
    return HTMLResponse(
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)} · GitHub stand-in</title>'
        f"<style>{_STYLE}</style><header>{LABEL}</header><main><h1>{escape(title)}</h1>{html}</main></html>",
        status,
    )
