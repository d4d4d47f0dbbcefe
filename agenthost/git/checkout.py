"""What a run has changed, and publishing it."""

import asyncio
import base64
from pathlib import Path
from typing import Any
from uuid import uuid4

from agenthost.git.private import GIT_SECONDS, PrivateRepository, plain_settings
from agenthost.git.pulls import open_pull
from agenthost.host.rejection import Rejection
from agenthost.host.workspace import short_id
from agenthost.sandbox.process import finish
from agenthost.sandbox.runner import Sandbox
from agenthost.wire import work
from agenthost.wire.configure import ConfigureRequest
from agenthost.wire.work import ChangedFile, ChangeReport, Publication, WorkFailure

MAX_CHANGE_BYTES = 64 * 1024 * 1024
# Status 1 says that a file was skipped, which must not cost the run all its other changes.
_SNAPSHOT = """rm -f "$GIT_DIR/index.lock"
git add --all --ignore-errors >&2 || test $? = 1 && exec git diff-index --cached --binary {base}"""


class Checkout:
    def __init__(
        self, config: ConfigureRequest, sandbox: Sandbox, private: PrivateRepository, stage: Path, base: str, tree: str
    ) -> None:
        self.remote = config.repository
        self.branch = work.own_branch(config.run_id)
        self.tree = tree
        """As of the last snapshot."""
        self._config, self._sandbox, self._private, self._stage = config, sandbox, private, stage
        self._base = self._head = base
        self._head_tree = tree
        self._unconfirmed: tuple[str, str] | None = None
        self._pull_number: int | None = None
        self._snapshotting, self._publishing = asyncio.Lock(), asyncio.Lock()

    @property
    def can_publish(self) -> bool:
        return bool(self.remote and self._private.token and self._sandbox.workspace.writable)

    async def snapshot(self) -> str:
        """Brings the workspace's files into the private repository, as a tree."""
        async with self._snapshotting:
            script = _SNAPSHOT.format(base=self._base)
            process = await self._sandbox.git_script(script, self._stage, plain_settings())
            outcome = await finish(process, seconds=GIT_SECONDS, limit=MAX_CHANGE_BYTES)
            if outcome.output.cut:
                raise Rejection(409, "The changes are over 64 MiB.", code=WorkFailure.TOO_LARGE)
            if outcome.code != 0:
                raise Rejection(409, "Git could not read the workspace.", code=WorkFailure.UNREADABLE)
            (self._private.folder / "index.lock").unlink(missing_ok=True)  # a cancelled snapshot's
            await self._private.git("read-tree", self._base)
            if outcome.output.size:
                await self._private.git("apply", "--cached", "--whitespace=nowarn", feed=outcome.output.data)
            self.tree = await self._private.value("write-tree")
            return self.tree

    async def report(self) -> ChangeReport:
        tree, head = await self.snapshot(), self._head
        files, diff, patch = await asyncio.gather(
            self._files(self._base, tree),
            self._private.git("diff-tree", "-p", self._base, tree, limit=work.MAX_DIFF_BYTES),
            self._private.git("diff-tree", "--binary", head, tree, limit=work.MAX_PATCH_BYTES),
        )
        return ChangeReport(
            base_commit=self._base,
            pushed_commit=None if head == self._base else head,
            pull_number=self._pull_number,
            file_count=len(files),
            files=files[: work.MAX_FILES_LISTED],
            diff=diff.text,
            diff_cut=diff.cut,
            unpushed=patch.size > 0,
            patch="" if patch.cut else base64.b64encode(patch.data).decode(),
        )

    async def unpushed_summary(self, tree: str) -> str:
        return (await self._private.git("diff-tree", "--stat=100", self._head, tree, limit=4000)).text.rstrip()

    async def push(self, tree: str, words: Publication) -> None:
        """One commit on the run's own branch. Pushing the same tree again changes nothing."""
        if not self.can_publish:
            raise no_repository()
        async with self._publishing:
            if self._unconfirmed:  # it may have arrived, and then no other commit would fast-forward
                await self._send(*self._unconfirmed)
            if tree != self._head_tree:
                await self._send(await self._commit(tree, self._head, f"{words.title}\n\n{words.body}"), tree)
        if self._head == self._base:
            raise Rejection(409, "Nothing has changed.", code=WorkFailure.NOTHING_TO_PUSH)

    def require_pushed(self) -> None:
        if self._head == self._base:
            raise Rejection(409, "Push the branch first.", code=WorkFailure.NOT_PUSHED)

    async def open_pull_request(self, words: Publication) -> int:
        self.require_pushed()
        if not (self.remote and self._private.token):
            raise no_repository()
        async with self._publishing:
            self._pull_number = await open_pull(self.remote, self._private.token, self.branch, words)
        return self._pull_number

    async def write_back(self) -> dict[str, Any]:
        """Ends a `LocalWritable` turn: the result goes to a ref of its own in the source repository."""
        tree, commit, config = await self.snapshot(), self._base, self._config
        fields = {"runId": config.run_id, "sourceRef": config.source_ref, "baseCommitSha": self._base}
        if changed := await self._files(self._base, tree):
            commit = await self._commit(tree, self._base, f"Changes of run {config.run_id}")
            ref = f"refs/agentweaver/writeback/{short_id(config.run_id)}/{uuid4().hex}"
            await self._private.push(commit, ref)
            fields["writebackRef"] = ref
        return {**fields, "resultCommitSha": commit, "resultTreeSha": tree, "changedPathCount": len(changed)}

    async def _commit(self, tree: str, parent: str, message: str) -> str:
        return await self._private.value("commit-tree", "-p", parent, tree, feed=f"{message.strip()}\n".encode())

    async def _send(self, commit: str, tree: str) -> None:
        self._unconfirmed = commit, tree
        try:
            await self._private.push(commit, f"refs/heads/{self.branch}")
        except Rejection as rejection:
            if rejection.code != WorkFailure.UNREACHABLE:
                self._unconfirmed = None
            raise
        self._head, self._head_tree, self._unconfirmed = commit, tree, None

    async def _files(self, commit: str, tree: str) -> list[ChangedFile]:
        listing = await self._private.git("diff-tree", "--numstat", "-z", commit, tree, limit=MAX_CHANGE_BYTES)
        rows = (row.split("\t", 2) for row in listing.text.split("\0") if row)
        return [ChangedFile(path=path, added=_count(added), removed=_count(removed)) for added, removed, path in rows]


def no_repository() -> Rejection:
    return Rejection(409, "This run has no repository that it may change.", code=WorkFailure.NO_REPOSITORY)


def _count(lines: str) -> int | None:
    return int(lines) if lines.isdigit() else None
