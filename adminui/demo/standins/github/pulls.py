"""Pull requests: listing, opening, and a page for each."""

from html import escape
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from starlette.responses import JSONResponse, Response

from adminui.demo.standins.github.hosting import Repositories
from adminui.demo.standins.github.installations import require_access
from adminui.demo.standins.github.state import ACCOUNT, PullRequest
from adminui.demo.standins.github.wire import API, ApiError, Call, Endpoint, page


class _NewPull(BaseModel):
    title: str = Field(min_length=1, max_length=256)
    body: str = ""
    head: str
    base: str


def endpoints(repositories: Repositories) -> list[Endpoint]:
    def list_pulls(call: Call) -> Response:
        name = require_access(call.world, call.bearer, call.request.path_params, pull_requests="read")
        head, base = call.form.get("head"), call.form.get("base")
        pulls = [pull for pull in call.world.pulls if pull.repository == name and base in (None, pull.base)]
        return JSONResponse([_shown(call, pull) for pull in pulls if head in (None, f"{ACCOUNT}:{pull.head}")])

    def open_pull(call: Call) -> Response:
        name = require_access(call.world, call.bearer, call.request.path_params, pull_requests="write")
        try:
            asked = _NewPull.model_validate_json(call.body)
        except ValidationError:
            raise ApiError(422, "Validation Failed") from None
        asked.head, branches = asked.head.removeprefix(f"{ACCOUNT}:"), repositories.branches(name)
        if not {asked.head, asked.base} <= set(branches) or branches[asked.head] == branches[asked.base]:
            raise ApiError(422, "No commits between these branches")
        if any((pull.repository, pull.head, pull.base) == (name, asked.head, asked.base) for pull in call.world.pulls):
            raise ApiError(422, "A pull request already exists")
        pull = PullRequest(repository=name, number=len(call.world.pulls) + 1, **asked.model_dump())
        call.world.pulls.append(pull)
        return JSONResponse(_shown(call, pull), 201)

    def pull_page(call: Call) -> Response:
        path = call.request.path_params
        pull = next(
            (it for it in call.world.pulls if (it.repository, it.number) == (path["name"], path["number"])), None
        )
        if pull is None:
            return page("Not found", "", 404)
        diff = repositories.git(pull.repository, "diff", f"refs/heads/{pull.base}...refs/heads/{pull.head}")
        where = f"<p>Open: <code>{escape(pull.head)}</code> into <code>{escape(pull.base)}</code></p>"
        return page(f"{pull.title} #{pull.number}", f"{where}<p>{escape(pull.body)}</p><pre>{escape(diff)}</pre>")

    return [
        Endpoint("GET", API + "/repos/{owner}/{name}/pulls", list_pulls),
        Endpoint("POST", API + "/repos/{owner}/{name}/pulls", open_pull),
        Endpoint("GET", "/{owner}/{name}/pull/{number:int}", pull_page),
    ]


def _shown(call: Call, pull: PullRequest) -> dict[str, Any]:
    url = f"{call.request.base_url}{ACCOUNT}/{pull.repository}/pull/{pull.number}"
    branches = {"head": {"ref": pull.head}, "base": {"ref": pull.base}}
    return {"number": pull.number, "state": "open", "title": pull.title, "html_url": url, **branches}
