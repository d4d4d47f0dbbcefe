"""The HTTP session that every client starts from."""

from functools import cache
from importlib.metadata import version

import requests


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """No request follows a redirect, so no credential does."""


@cache
def _user_agent() -> str:
    return f"warmgate/{version('warmgate')}"


def session(*, through_proxy: bool = False) -> requests.Session:
    """`through_proxy` honours the environment's proxy and CA settings: for public HTTPS services, never for pods."""
    http = _Session()
    http.trust_env = through_proxy
    http.auth = lambda request: request  # keeps a .netrc entry from replacing our Authorization header
    http.headers["User-Agent"] = _user_agent()
    return http
