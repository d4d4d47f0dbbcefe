"""What the operations on a run's work share: reaching its pod, and holding it while they start."""

from adminui.clients.podwork import PreviewClient, WorkClient
from adminui.reasons import Refused
from adminui.reasons import runs as reasons
from adminui.runs import claims, credentials
from adminui.runs.models import Run


def work_client(run: Run) -> WorkClient:
    return WorkClient(claims.connect(run), credentials.turn_token(run.pk))


def preview_client(run: Run) -> PreviewClient:
    return PreviewClient(claims.connect(run), credentials.preview_credential(run.pk))


def hold(run: Run, *states: str) -> Run:
    """Locks the run until the transaction ends, so that a release finds the operation that is started in it."""
    run = run.row.select_for_update(no_key=True).get()
    if run.state not in states:
        raise Refused(reasons.RUN_NOT_READY if run.is_live else reasons.RUN_ENDED)
    return run
