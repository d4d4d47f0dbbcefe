"""A run's working directory and its private HOME."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from agenthost.host.rejection import Rejection
from agenthost.wire.configure import ConfigureRequest, Purpose


@dataclass(frozen=True)
class Workspace:
    directory: str
    """Empty for the assistant, which has no files."""
    home: Path
    scratch: Path

    def environment(self) -> dict[str, str]:
        """The whole environment of a process that is started for the run. Only the search path is inherited."""
        return {
            "PATH": os.environ.get("PATH", os.defpath),
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "XDG_CACHE_HOME": str(self.home / ".cache"),
            "XDG_DATA_HOME": str(self.home / ".local/share"),
            "XDG_CONFIG_HOME": str(self.home / ".config"),
            "TMPDIR": str(self.scratch),
            "AGENTWEAVER_SCRATCH": str(self.scratch),
            "AGENTWEAVER_SCRATCH_DIR": str(self.scratch),
        }


def prepare_workspace(request: ConfigureRequest, scratch_root: Path) -> Workspace:
    run = hashlib.sha256(request.run_id.encode()).hexdigest()[:16]
    return Workspace(
        directory=_directory(request, fallback=scratch_root / "fallback-workspace" / run),
        scratch=_fresh(scratch_root / "agent-scratch" / run, "agent_scratch_not_empty"),
        home=_fresh(scratch_root / "runtime-home" / run, "agent_scratch_not_empty"),
    )


def _directory(request: ConfigureRequest, *, fallback: Path) -> str:
    if request.purpose is Purpose.OPERATOR_ASSISTANT:
        return ""
    shared = request.shared_directory
    if not shared or not shared.strip():
        return str(_fresh(fallback, "workspace_path_not_empty"))
    # Creating it would hide a volume that is not mounted, and the run's work would vanish with the pod.
    if not (Path(shared).is_absolute() and Path(shared).is_dir()):
        message = "The shared working directory must be the absolute path of a directory in the pod."
        raise Rejection(409, message, code="workspace_path_invalid")
    return shared


def _fresh(folder: Path, code: str) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise Rejection(409, "A folder that must start empty holds an earlier run's files.", code=code)
    return folder
