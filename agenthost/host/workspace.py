"""A run's folders: its working directory, its HOME, and one that the model never sees."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from agenthost.host.rejection import Rejection
from agenthost.wire.configure import ConfigureRequest, Purpose, WorkspaceMode
from agenthost.wire.work import WorkFailure, may_share

LEAST_FREE_BYTES = 256 * 1024 * 1024
_TO_PASS_THROUGH = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


@dataclass(frozen=True)
class Workspace:
    directory: str
    """Empty for the assistant, which has no files."""
    descriptor: int
    """The directory as it was checked, whatever becomes of its path."""
    writable: bool
    home: Path
    scratch: Path
    private: Path
    """For what handles a credential: the private repository, and Copilot's runtime."""


def environment(*, home: Path, scratch: Path, search_path: str) -> dict[str, str]:
    """The whole environment of a process that is started for the run."""
    return {
        "PATH": search_path,
        "LANG": "C.UTF-8",
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "XDG_DATA_HOME": str(home / ".local/share"),
        "XDG_CONFIG_HOME": str(home / ".config"),
        "TMPDIR": str(scratch),
        "AGENTWEAVER_SCRATCH": str(scratch),
        "AGENTWEAVER_SCRATCH_DIR": str(scratch),
    }


def short_id(run_id: str) -> str:
    return hashlib.sha256(run_id.encode()).hexdigest()[:16]


def prepare_workspace(request: ConfigureRequest, scratch_root: Path) -> Workspace:
    run = short_id(request.run_id)
    scratch, home, private = (
        _fresh(scratch_root / name / run, "agent_scratch_not_empty")
        for name in ("agent-scratch", "runtime-home", "private")
    )
    directory = _directory(request, scratch_root, run)
    resolved = Path(directory or scratch).resolve()
    if directory and directory == request.shared_directory:
        _check_shared(request, resolved, scratch_root)
    read_only = request.repository.read_only if request.repository else False
    writable = not read_only and request.workspace_mode is not WorkspaceMode.LOCAL_READ_ONLY
    return Workspace(directory, _open_without_links(resolved), writable, home, scratch, private)


def _directory(request: ConfigureRequest, scratch_root: Path, run: str) -> str:
    if request.purpose is Purpose.OPERATOR_ASSISTANT:
        return ""
    if request.workspace_mode is not WorkspaceMode.SHARED:
        if Path(request.scratch_root or "") != scratch_root:
            raise Rejection(409, "scratchRoot is not this pod's own.", code="workspace_scratch_root_mismatch")
        return _for_checkout(scratch_root / run / (request.expected_tree_hash or "").lower())
    if request.repository:
        return _for_checkout(scratch_root / run / "checkout")
    shared = request.shared_directory
    if not shared or not shared.strip():
        return str(_fresh(scratch_root / "fallback-workspace" / run, "workspace_path_not_empty"))
    # Creating it would hide a volume that is not mounted, and the run's work would vanish with the pod.
    if not (Path(shared).is_absolute() and Path(shared).is_dir()):
        message = "The shared working directory must be the absolute path of a directory in the pod."
        raise Rejection(409, message, code="workspace_path_invalid")
    return shared


def _check_shared(request: ConfigureRequest, path: Path, scratch_root: Path) -> None:
    """Only the pod can resolve the links of its own volumes."""
    roots = [Path(root).resolve() for root in request.shared_roots or ["/"]]
    protected = [folder.resolve() for folder in (scratch_root, *map(Path, request.protected_paths))]
    if not may_share(path, roots=roots, protected=protected):
        raise Rejection(409, "This directory may not be shared with a run.", code=WorkFailure.PATH_FORBIDDEN)


def _open_without_links(resolved: Path) -> int:
    folder = os.open("/", _TO_PASS_THROUGH)
    for part in resolved.parts[1:]:
        parent, folder = folder, os.open(part, _TO_PASS_THROUGH, dir_fd=folder)
        os.close(parent)
    return folder


def _for_checkout(folder: Path) -> str:
    if shutil.disk_usage(_fresh(folder, "workspace_path_not_empty")).free < LEAST_FREE_BYTES:
        raise Rejection(507, "The scratch volume is nearly full.", code="insufficient_ephemeral_storage")
    return str(folder)


def _fresh(folder: Path, code: str) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise Rejection(409, "A folder that must start empty holds an earlier run's files.", code=code)
    return folder
