"""What a proof leaves at Turnkey, throwaway secrets and pending exports, and how each is confirmed gone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from adminui.clients.turnkey import secrets
from adminui.identity.exports import vault
from adminui.identity.exports.models import ExportProof
from adminui.identity.flows import steps
from adminui.identity.remote import session, submissions
from adminui.operations import duties
from adminui.operations.duties import DutyKind
from adminui.operations.events import OperationEvent
from adminui.operations.job import Job, LeaseLost
from adminui.operations.models import Duty, Operation
from adminui.reasons import Refused
from adminui.reasons import identity as reasons


def _remove_secrets(duty: Duty) -> None:
    """Removes all of its proof's probes at once, and closes their duties too."""
    siblings = duties.of(duty.subject).filter(closed_at=None)
    for refusal in duties.settle(siblings.filter(kind=steps.UNFINISHED_WRITE.name)):
        raise refusal  # the import could still complete
    owed = {each.target: each for each in siblings.filter(kind=PROBE_SECRET.name)}
    if owed and (left := [secret.pk for name, secret in vault.read().items() if name in owed]):
        deletion = secrets.delete_secrets(*left)
        with session.client() as client:
            activity = submissions.submit(client, deletion, duty.subject)
        submissions.finish(submissions.key_of(deletion), duty.subject, activity)
        if owed.keys() & vault.read().keys():
            raise Refused(reasons.NOT_CONFIRMED, "Turnkey still lists a probe secret.")
    for each in owed.values():
        duties.close(each, Duty.State.DONE, OperationEvent.DUTY_DONE)


def _reject_exports(duty: Duty) -> None:
    with session.client() as client:
        for activity in client.pending_activities():
            if activity.fingerprint in duty.data["fingerprints"]:
                submissions.reject(client, activity, duty.subject)


PROBE_SECRET = DutyKind("probe_secret", "Probe secret at Turnkey", _remove_secrets)
PROBE_EXPORTS = DutyKind("probe_exports", "Probe exports that may be pending", _reject_exports)


def owe_secrets(proof: ExportProof) -> None:
    for name in proof.probe_names:
        duties.owe(PROBE_SECRET, name, proof.subject)


def owe_exports(proof: ExportProof, fingerprints: list[str]) -> None:
    duties.owe(PROBE_EXPORTS, str(proof.pk), proof.subject, fingerprints=fingerprints)


@contextmanager
def owing(job: Job, owe: Callable[[], None]) -> Iterator[None]:
    """Owes first. A cancel can settle the duty while the request is still on its way, so then it is owed again."""
    with job.write():
        owe()
    try:
        yield
    except LeaseLost:
        owe()
        if not Operation.objects.filter(pk=job.operation.pk, ended_at=None).exists():
            duties.call_in(duties.of(job.subject))
        raise
