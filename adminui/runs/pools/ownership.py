"""The name and the labels that tie a SandboxClaim to one run of one console."""

from uuid import UUID

from adminui.runs.pools.models import Installation

INSTALLATION = "warmgate/installation"
POOL = "warmgate/pool"
RUN = "warmgate/run"


def installation() -> str:
    return str(Installation.objects.get_or_create(pk=1)[0].label)


def claim_name(run_id: UUID, *, replacement: bool = False) -> str:
    """The whole id: the start of a time-ordered one is shared by its neighbours."""
    return f"run-{run_id}" + ("-2" if replacement else "")


def run_id(claim: str) -> UUID | None:
    try:
        return UUID(claim.removeprefix("run-")[:36])
    except ValueError:
        return None
