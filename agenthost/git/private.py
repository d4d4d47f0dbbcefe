"""The bare repository that the model cannot reach, and the only place where Git is given a token."""

import asyncio
import os
from asyncio.subprocess import PIPE
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from agenthost.host.rejection import Rejection
from agenthost.sandbox.process import Outcome, Output, finish
from agenthost.wire.work import WorkFailure

GIT_SECONDS = 240
_NETWORK_SETTINGS = {"HTTPS_PROXY": "https_proxy", "NO_PROXY": "no_proxy", "SSL_CERT_FILE": "GIT_SSL_CAINFO"}
_FIXED = ("core.hooksPath=/dev/null", "http.followRedirects=false", "gc.auto=0", "maintenance.auto=false")
_TOKEN_TROUBLE = ("Authentication failed", "could not read", "error: 401", "error: 403", "' not found")


def plain_settings() -> dict[str, str]:
    """An environment in which Git reads no configuration but a repository's own."""
    quiet = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_TERMINAL_PROMPT": "0"}
    return {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C", "HOME": os.devnull, **quiet}


@dataclass(frozen=True)
class PrivateRepository:
    folder: Path
    url: str
    token: SecretStr | None
    author: str
    email: str

    async def git(self, *arguments: str, feed: bytes = b"", limit: int = 2**20) -> Output:
        outcome = await self._run(arguments, feed=feed, limit=limit)
        if outcome.code != 0:
            raise Rejection(409, f"git {arguments[0]} failed.", code="workspace_git_failed")
        return outcome.output

    async def value(self, *arguments: str, feed: bytes = b"") -> str:
        return (await self.git(*arguments, feed=feed)).text.strip()

    async def fetch(self, ref: str) -> None:
        await self._call_remote("fetch", "--depth=1", "--no-tags", "--", self.url, ref)

    async def push(self, commit: str, ref: str) -> None:
        await self._call_remote("push", "--", self.url, f"{commit}:{ref}")

    async def _call_remote(self, *arguments: str) -> None:
        with _credential_helper(self.token) as (options, descriptors):
            outcome = await self._run([*options, *arguments], descriptors=descriptors)
        if outcome.code != 0:
            raise _refusal(outcome.errors.text)

    async def _run(
        self,
        arguments: list[str] | tuple[str, ...],
        *,
        feed: bytes = b"",
        limit: int = 2**20,
        descriptors: tuple[int, ...] = (),
    ) -> Outcome:
        settings = plain_settings() | {"GIT_DIR": str(self.folder), "GIT_ALLOW_PROTOCOL": self.url.partition(":")[0]}
        settings |= {name: os.environ[ours] for ours, name in _NETWORK_SETTINGS.items() if ours in os.environ}
        fixed = (*_FIXED, f"user.name={self.author}", f"user.email={self.email}", "core.quotePath=false")
        process = await asyncio.create_subprocess_exec(
            *("git", *(part for setting in fixed for part in ("-c", setting)), *arguments),
            env=settings,
            cwd=self.folder.parent,
            pass_fds=descriptors,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
        )
        return await finish(process, seconds=GIT_SECONDS, limit=limit, feed=feed)


@contextmanager
def _credential_helper(token: SecretStr | None) -> Iterator[tuple[list[str], tuple[int, ...]]]:
    """The token waits in a pipe, so it is in no file, argument list or environment."""
    if not token:
        yield [], ()
        return
    reader, writer = os.pipe()
    try:
        with os.fdopen(writer, "w") as pipe:
            pipe.write(f"username=x-access-token\npassword={token.get_secret_value()}\n")
        yield ["-c", f'credential.helper=!give() {{ test "$1" = get && cat /dev/fd/{reader}; }}; give'], (reader,)
    finally:
        os.close(reader)


def _refusal(said: str) -> Rejection:
    """Git's words pick the code and go no further: a server may quote the token."""
    if "couldn't find remote ref" in said:
        return Rejection(409, "The repository has no such branch.", code=WorkFailure.BRANCH_MISSING)
    if "rejected]" in said:
        return Rejection(409, "The server refused the push.", code=WorkFailure.PUSH_REJECTED)
    if any(words in said for words in _TOKEN_TROUBLE):
        return token_rejected()
    return unreachable()


def token_rejected() -> Rejection:
    message = "The repository token has expired or was revoked. The changes are kept as a patch on the run's page."
    return Rejection(409, message, code=WorkFailure.TOKEN_REJECTED)


def unreachable() -> Rejection:
    return Rejection(409, "The repository could not be reached.", code=WorkFailure.UNREACHABLE)
