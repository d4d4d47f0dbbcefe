"""Starts processes on a run's workspace."""

import asyncio
import json
import socket
from asyncio.subprocess import DEVNULL, PIPE, STDOUT, Process
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from agenthost.host.rejection import Rejection
from agenthost.host.settings import CommandLimits
from agenthost.host.workspace import Workspace, environment
from agenthost.sandbox import bubblewrap, egress
from agenthost.sandbox.bubblewrap import PROGRAMS, PROGRAMS_INSIDE, PYTHON, Problem
from agenthost.sandbox.process import Outcome, finish, kill

WORKSPACE = "/workspace"
_HOME = "/home/agent"
_FILE_SECONDS = 30
_FIXES = {
    Problem.NOT_LINUX: "run pods on Linux",
    Problem.NOT_INSTALLED: "install bubblewrap",
    Problem.TOO_OLD: "upgrade bubblewrap",
    Problem.FORBIDDEN: "let bubblewrap create user namespaces",
}


@dataclass(frozen=True)
class Shell:
    process: Process
    channel: socket.socket
    """To `inside/entry.py`."""


@dataclass(frozen=True)
class Sandbox:
    workspace: Workspace
    hidden: Sequence[Path]
    problem: Problem | None
    limits: CommandLimits

    def require(self) -> None:
        if self.problem:
            message = f"Commands are refused, as this pod has no sandbox. An admin must {_FIXES[self.problem]}."
            raise Rejection(409, message, code=self.problem)

    @asynccontextmanager
    async def shell(self, command: str, *, writable: bool, online: bool, cwd: str = ".") -> AsyncIterator[Shell]:
        """On leaving, the command ends with all that it started."""
        self.require()
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        ours.setblocking(False)
        with ours:
            with theirs:
                entry = _python(f"{PROGRAMS_INSIDE}/entry.py", str(theirs.fileno()), "online" if online else "offline")
                home, scratch = str(self.workspace.home), str(self.workspace.scratch)
                own = ["--bind", home, _HOME, "--bind", scratch, "/tmp", "--bind", scratch, "/dev/shm"]
                process = await self._start(
                    [*entry, command], mounts=own, writable=writable, cwd=cwd, keep=[theirs.fileno()], stderr=STDOUT
                )
            proxy = None
            try:
                if online and (listener := await _receive_listener(ours)):
                    proxy = asyncio.create_task(egress.serve(listener))
                yield Shell(process, ours)
            finally:
                kill(process)
                if proxy:
                    proxy.cancel()

    async def file_tool(self, tool: str, arguments: dict[str, Any], *, writable: bool, limit: int) -> Outcome:
        request: dict[str, Any] = {"tool": tool, "arguments": arguments}
        if self.problem:
            request["folder"] = folder = self.workspace.descriptor
            process = await asyncio.create_subprocess_exec(
                *_python(str(PROGRAMS / "files.py")), env={}, pass_fds=[folder], stdin=PIPE, stdout=PIPE, stderr=PIPE
            )
        else:
            process = await self._start(_python(f"{PROGRAMS_INSIDE}/files.py"), writable=writable, stdin=PIPE)
        return await finish(process, seconds=_FILE_SECONDS, limit=limit, feed=json.dumps(request).encode())

    async def git_script(self, script: str, git_dir: Path, settings: dict[str, str]) -> Process:
        """Git on the model's files can be made to run the model's programs, so it gets walls and no credential.

        With no sandbox there are no commands, and file tools can make neither a link nor a repository.
        """
        shell = ["/bin/sh", "-c", script]
        if self.problem:
            settings = {**settings, "GIT_DIR": str(git_dir)}
            return await asyncio.create_subprocess_exec(
                *shell, env=settings, cwd=self.workspace.directory, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
            )
        settings = {**settings, "GIT_DIR": "/git", "PATH": bubblewrap.SEARCH_PATH}
        return await self._start(shell, mounts=["--bind", str(git_dir), "/git"], writable=False, settings=settings)

    async def _start(
        self,
        program: list[str],
        *,
        mounts: Sequence[str] = (),
        writable: bool,
        cwd: str = ".",
        keep: Sequence[int] = (),
        settings: dict[str, str] | None = None,
        stdin: int = DEVNULL,
        stderr: int = PIPE,
    ) -> Process:
        # By descriptor: a run that shares a parent folder could put a link where this one's path was.
        folder = self.workspace.descriptor
        bind = "--bind-fd" if writable and self.workspace.writable else "--ro-bind-fd"
        return await asyncio.create_subprocess_exec(
            *bubblewrap.command(self.hidden),
            *(bind, str(folder), WORKSPACE, "--chdir", str(PurePosixPath(WORKSPACE, cwd))),
            *mounts,
            *bubblewrap.SEAL,
            *_python(f"{PROGRAMS_INSIDE}/limited.py", *map(str, self.limits), *program),
            env=settings or environment(home=Path(_HOME), scratch=Path("/tmp"), search_path=bubblewrap.SEARCH_PATH),
            cwd="/",
            pass_fds=[folder, *keep],
            stdin=stdin,
            stdout=PIPE,
            stderr=stderr,
        )


def _python(*arguments: str) -> list[str]:
    return [str(PYTHON), "-I", "-S", *arguments]


async def _receive_listener(channel: socket.socket) -> socket.socket | None:
    """It is sent before the command starts. None if the sandbox never got that far."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(channel, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(channel)
    _, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
    return socket.socket(fileno=descriptors[0]) if descriptors else None
