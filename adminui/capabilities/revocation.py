"""Revoking a provider, a repository or a GitHub App."""

from adminui.audit import log
from adminui.capabilities import copilot_tokens, grants, sources
from adminui.capabilities.custody import changing_secrets
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import Connection, GitHubApp, Provider, Repository, Source, State
from adminui.operations import engine

_PROVIDER_WITHOUT_SECRETS = {"header_names": [], "test_state": "", **copilot_tokens.NONE}


def revoke(connection: Connection) -> None:
    """Deletes its stored secrets and revokes its grants, so restoring it later grants nothing by itself."""
    if isinstance(connection, Repository):  # it has no secret of its own
        _mark_revoked(connection)
        return
    with changing_secrets(connection):
        _mark_revoked(connection)
    # One that is waiting finds a newer version, and ends. This comes last, as a worker locks the operation first.
    engine.wake(engine.of(connection.subject))


@log.change()
def _mark_revoked(connection: Connection) -> None:
    connection = sources.locked(connection)
    if connection.state == State.REVOKED:
        return
    cleared = _PROVIDER_WITHOUT_SECRETS if isinstance(connection, Provider) else {"fingerprint": ""}
    sources.advance(connection, State.REVOKED, **cleared)
    log.record(CapabilityEvent.REVOKED, connection.subject)
    if isinstance(connection, Source):
        for grant in connection.grants.filter(revoked_at=None):
            grants.revoke(grant)
    if isinstance(connection, GitHubApp):
        for repository in connection.repositories.order_by("pk"):
            _mark_revoked(repository)
