"""How a host is set up before any run is known."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

MAX_BODY_BYTES = 10 * 1024 * 1024
MAX_CONFIGURE_BYTES = 1024 * 1024
MAX_ANSWER_BYTES = 1024 * 1024
MAX_TURN_BYTES = 48 * 1024 * 1024
MAX_CONNECTIONS = 50
REQUEST_SECONDS = 30
"""For a request's headers to arrive, and again for its body."""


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
    copilot_runtime: str | None = None
    copilot_model: str | None = None
