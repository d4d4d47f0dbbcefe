"""Filling a workspace from its repository, before the model has touched it."""

import asyncio
import shutil
from dataclasses import replace
from pathlib import Path

from agenthost.git.checkout import Checkout
from agenthost.git.private import PrivateRepository
from agenthost.host.rejection import Rejection
from agenthost.sandbox.runner import Sandbox
from agenthost.wire.configure import ConfigureRequest, WorkspaceMode
from agenthost.wire.work import WorkFailure, own_branch


async def clone(request: ConfigureRequest, sandbox: Sandbox) -> Checkout | None:
    """None for a run that has no repository."""
    workspace, remote = sandbox.workspace, request.repository
    if not remote and request.workspace_mode is WorkspaceMode.SHARED:
        return None
    if not shutil.which("git"):
        raise Rejection(409, "Git is not installed in the pod.", code=WorkFailure.NO_GIT)
    private = PrivateRepository(
        workspace.private / "repository.git",
        remote.clone_url if remote else _local_url(request),
        request.repository_access_token if remote else None,
        request.commit_author_name or "Warmgate",
        request.commit_author_email or "agent@warmgate.invalid",
    )
    hashes = "sha256" if len(request.base_commit_sha or "") == 64 else "sha1"
    await private.git("init", "--bare", "--template=", f"--object-format={hashes}")
    await private.fetch(f"refs/heads/{remote.base_branch}" if remote else str(request.source_ref))
    commit, tree = (await private.value("rev-parse", "FETCH_HEAD^{commit}", "FETCH_HEAD^{tree}")).split()
    if not remote:
        _verify(request, commit, tree)
    place = ["-b", own_branch(request.run_id)] if remote else ["--detach"]
    await _check_out(private, Path(workspace.directory), [*place, commit])
    stage = workspace.private / "stage.git"
    await asyncio.to_thread(shutil.copytree, Path(workspace.directory, ".git"), stage)
    return Checkout(request, sandbox, private, stage, commit, tree)


def _local_url(request: ConfigureRequest) -> str:
    source = Path(request.source_repository_path or "")
    if not (source.is_absolute() and source.is_dir()):
        raise Rejection(409, "The source repository is not in the pod.", code="workspace_source_repository_missing")
    return source.as_uri()


def _verify(request: ConfigureRequest, commit: str, tree: str) -> None:
    if commit != (request.base_commit_sha or "").lower():
        raise Rejection(409, "sourceRef is at another commit.", code="workspace_base_commit_mismatch")
    if tree != (request.expected_tree_hash or "").lower():
        raise Rejection(409, "The commit has another tree.", code="workspace_tree_mismatch")


async def _check_out(private: PrivateRepository, directory: Path, place: list[str]) -> None:
    """The model gets a copy with no remote, for its own `git diff`. The pod never reads that copy again."""
    copy = replace(private, folder=directory / ".git", token=None)
    await asyncio.to_thread(shutil.copytree, private.folder, copy.folder, ignore=shutil.ignore_patterns("FETCH_HEAD"))
    await copy.git("config", "core.bare", "false")
    await copy.git("checkout", "--quiet", *place)
