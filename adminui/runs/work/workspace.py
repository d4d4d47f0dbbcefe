"""Where a run works: the choice at launch, and what its pod is told of it."""

import os
from pathlib import Path
from typing import Any

from django.conf import settings

from adminui.capabilities import access
from adminui.capabilities.models import Repository
from adminui.reasons import Refused
from adminui.reasons import workspace as reasons
from adminui.runs import pools
from adminui.runs.models import Run
from agenthost.wire.configure import RemoteRepository
from agenthost.wire.work import branch_name, may_share

APPROVAL_SECONDS = 15 * 60


def choose(run: Run, repository: Repository | None, *, base_branch: str, read_only: bool, directory: str) -> None:
    """Fills in a run that is not saved yet."""
    base_branch, directory = base_branch.strip(), directory.strip()
    if not repository and (base_branch or read_only):
        raise _invalid("A base branch and a read-only workspace need a repository.")
    if repository and directory:
        raise _invalid("A run works in a repository or in a shared directory, not in both.")
    if run.purpose == Run.Purpose.OPERATOR_ASSISTANT:
        if repository or directory:
            raise _invalid("An operator assistant has no files.")
        run.workspace = Run.Workspace.NONE
    elif repository:
        writable = repository.access == Repository.Access.WRITE and not read_only
        run.workspace = Run.Workspace.WRITABLE if writable else Run.Workspace.READ_ONLY
        try:
            run.base_branch = branch_name(base_branch or repository.default_branch or "main")
        except ValueError:
            raise _invalid("The base branch is not a name that Git allows.") from None
    elif directory:
        run.workspace, run.shared_directory = Run.Workspace.SHARED, _shareable(run, directory)


def configure_fields(run: Run) -> dict[str, Any]:
    """An upstream pod ignores all of these but the shared directory."""
    fields = {"approval_seconds": APPROVAL_SECONDS, "protected_paths": tuple(map(str, _protected(run)))}
    if run.workspace == Run.Workspace.SHARED:
        directory = _shareable(run, run.shared_directory)
        return fields | {"shared_working_directory": directory, "shared_roots": settings.SHARED_WORKSPACE_ROOTS}
    if not run.has_checkout:
        return fields
    repository = access.repository_named(run.repository_name)
    remote = RemoteRepository(
        name=repository.name,
        web_url=repository.app.web_url,
        api_url=repository.app.api_url,
        base_branch=run.base_branch,
        read_only=run.workspace == Run.Workspace.READ_ONLY,
    )
    return fields | {"repository": remote, "commit_author_name": run.agent_name}


def _shareable(run: Run, directory: str) -> str:
    """The links of another machine's volumes cannot be seen from here, so its pod checks the path again."""
    if not (directory.startswith("/") and directory.isprintable() and len(directory) <= 1000):
        raise _invalid("A shared directory is given by its absolute path.")
    resolve = os.path.realpath if run.pool == pools.LOCAL else os.path.normpath
    path, roots = Path(resolve(directory)), [Path(resolve(root)) for root in settings.SHARED_WORKSPACE_ROOTS]
    if not may_share(path, roots=roots, protected=_protected(run)):
        raise Refused(reasons.SHARED_DIRECTORY_FORBIDDEN)
    return str(path)


def _protected(run: Run) -> list[Path]:
    if run.pool != pools.LOCAL:
        return []
    return [folder.resolve() for folder in (settings.HOME, settings.HOME / "pods", Path.home())]


def _invalid(detail: str) -> Refused:
    return Refused(reasons.WORKSPACE_CHOICE_INVALID, detail)
