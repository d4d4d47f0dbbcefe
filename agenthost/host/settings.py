"""How a host is set up before any run is known."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import SecretStr

MAX_BODY_BYTES = 10 * 1024 * 1024
MAX_CONFIGURE_BYTES = 1024 * 1024
MAX_ANSWER_BYTES = 1024 * 1024
MAX_TURN_BYTES = 48 * 1024 * 1024
MAX_CONNECTIONS = 50
REQUEST_SECONDS = 30
"""For a request's headers to arrive, and again for its body."""
NETWORK_SETTINGS = ("HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE")
"""The variables that say how a pod reaches the outside."""
LIMIT_RANGE = range(64, 10_000_001)
"""Of each of the `CommandLimits`. With less, the sandbox's own programs could not run."""


class CommandLimits(NamedTuple):
    """For whatever runs in the sandbox."""

    memory_mib: int = 2048
    """Of each process."""
    processes: int = 1024
    """Threads count too."""
    file_mib: int = 4096


@dataclass(frozen=True, kw_only=True)
class HostSettings:
    scratch_root: Path
    configure_secret: SecretStr | None = None
    """Guards `/configure` in a local pool, where there is no mTLS."""
    alone: bool = False
    """Run for testing with no console: only then may a run have no callback."""
    turn_seconds: float = 60 * 60
    idle_seconds: float = 15 * 60
    heartbeat_seconds: float = 5
    command_limits: CommandLimits = CommandLimits()  # noqa: RUF009
    copilot_runtime: str | None = None
    copilot_model: str | None = None
