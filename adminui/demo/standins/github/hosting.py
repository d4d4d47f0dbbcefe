"""Git over HTTP, answered by Git's own `http-backend` once the installation token has been checked."""

import base64
import os
import subprocess
import threading
from email.parser import BytesHeaderParser
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from adminui.demo.standins.github.installations import require_access
from adminui.demo.standins.github.sample import files_of
from adminui.demo.standins.github.state import World
from adminui.demo.standins.github.wire import ApiError
from agenthost.git.private import plain_settings

PATH = "/{owner}/{name}.git/{action:path}"


class Repositories:
    def __init__(self, folder: Path | None) -> None:
        """With no folder, they last as long as this object."""
        self._temporary = None if folder else TemporaryDirectory(prefix="github-stand-in-")
        self.folder = Path(self._temporary.name) if self._temporary else Path(str(folder))
        self._making = threading.Lock()

    def path(self, name: str) -> Path:
        """Made on first use."""
        path = self.folder / f"{name}.git"
        with self._making:
            if not path.exists():
                self.folder.mkdir(parents=True, exist_ok=True)
                draft = path.with_suffix(".new")
                _git(draft, "init", "--bare", "--template=", "--initial-branch=main")
                _git(draft, "fast-import", "--force", feed=_first_commit(files_of(name)))
                draft.rename(path)
        return path

    def git(self, name: str, *arguments: str) -> str:
        return _git(self.path(name), *arguments).decode(errors="replace")

    def branches(self, name: str) -> dict[str, str]:
        listed = self.git(name, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listed.splitlines())

    async def serve(self, world: World, request: Request) -> Response:
        path, body = request.path_params, await request.body()
        pushing = "git-receive-pack" in (path["action"], request.query_params.get("service"))
        try:
            name = require_access(world, _token(request), path, contents="write" if pushing else "read")
        except ApiError as error:
            return PlainTextResponse(error.message, error.status, {"WWW-Authenticate": 'Basic realm="GitHub"'})
        if path["action"] not in ("info/refs", "git-upload-pack", "git-receive-pack"):
            return PlainTextResponse("Not Found", 404)
        return await run_in_threadpool(self._backend, name, request, body)

    def _backend(self, name: str, request: Request, body: bytes) -> Response:
        settings = plain_settings() | {
            "GIT_PROJECT_ROOT": os.fspath(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "PATH_INFO": f"/{self.path(name).name}/{request.path_params['action']}",
            "QUERY_STRING": request.url.query,
            "REQUEST_METHOD": request.method,
            "REMOTE_USER": "x-access-token",
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        }
        reply = subprocess.run(["git", "http-backend"], env=settings, input=body, capture_output=True).stdout
        head, _, content = reply.partition(b"\r\n\r\n")
        headers = BytesHeaderParser().parsebytes(head)
        return Response(content, int(headers.get("Status", "200")[:3]), media_type=headers["Content-Type"])


def _token(request: Request) -> str:
    try:
        user, _, token = base64.b64decode(request.headers.get("Authorization", "")[6:]).decode().partition(":")
    except ValueError:
        return ""
    return token if user == "x-access-token" else ""


def _git(folder: Path, *arguments: str, feed: bytes = b"") -> bytes:
    command = ["git", f"--git-dir={folder}", *arguments]
    return subprocess.run(command, env=plain_settings(), input=feed, capture_output=True, check=True).stdout


def _first_commit(files: dict[str, str]) -> bytes:
    """In the format of `git fast-import`."""
    lines = [
        "commit refs/heads/main",
        "committer Stand-in <stand-in@example.invalid> 1767225600 +0000",
        "data 5",
        "Start",
    ]
    for name, text in files.items():
        lines += [f"M 644 inline {name}", f"data {len(text.encode())}", text]
    return "\n".join(lines).encode()
