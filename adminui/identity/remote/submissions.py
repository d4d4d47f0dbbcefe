"""Warmgate's own writes. The bytes are stored before the first send, so no retry or crash makes a change twice."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import timedelta

from django.utils.timezone import now

from adminui.audit import log
from adminui.audit.chain import canonical
from adminui.audit.models import Subject
from adminui.clients.turnkey import Turnkey, TurnkeyRefused, require_completed
from adminui.clients.turnkey.models import Activity
from adminui.clients.turnkey.writes import Write
from adminui.identity.drift import approvals
from adminui.identity.events import IdentityEvent
from adminui.identity.exports import drift as export_drift
from adminui.identity.models import Submission, title_of
from adminui.reasons import Refused
from adminui.reasons import identity as reasons

RESEND_WITHIN = timedelta(minutes=50)
"""Turnkey refuses a body that is an hour old."""

Transaction = Callable[[], AbstractContextManager[None]]


def key_of(write: Write) -> str:
    return hashlib.sha256(canonical([write.type, write.parameters, write.purpose]).encode()).hexdigest()


def prepare(turnkey: Turnkey, write: Write, subject: Subject, within: Transaction) -> tuple[Submission, bool]:
    """Also says whether the bytes are new, and so certainly unsent."""
    with within():
        submission, new = Submission.objects.get_or_create(
            key=key_of(write), defaults={"body": turnkey.body(write).decode()}
        )
        if new:
            export_drift.write_prepared(submission.key, write)
            log.record(IdentityEvent.WRITE_PREPARED, subject, change=title_of(write.type))
    return submission, new


def submit(turnkey: Turnkey, write: Write, subject: Subject, within: Transaction = log.change) -> Activity:
    """The completed activity; pass it to `finish`. Raises `AWAITING_VOTES` while it is pending: call again later.

    A step passes `job.write`, or a worker that woke late would make new bytes for a change that is already done.
    """
    submission, new = prepare(turnkey, write, subject, within)
    try:
        activity = _send(turnkey, submission)
    except TurnkeyRefused as refusal:
        may_have_arrived = refusal.uncertain or submission.activity_id or (refusal.transient and not new)
        if not may_have_arrived:
            finish(submission.key, subject, refusal=refusal)
        raise
    if activity is None:
        Submission.objects.filter(pk=submission.key, body=submission.body).delete()
        return submit(turnkey, write, subject, within)
    if activity.pending:
        _note_pending(submission, activity, subject)
        raise Refused(reasons.AWAITING_VOTES, f"Activity {activity.id}.")
    try:
        return require_completed(activity)
    except Refused as refusal:
        finish(submission.key, subject, activity, refusal)
        raise


def finish(key: str, subject: Subject, activity: Activity | None = None, refusal: Refused | None = None) -> None:
    """The outcome is known, so the same change may be asked for anew."""
    with log.change():
        if activity:
            approvals.drop(activity)
        if Submission.objects.filter(pk=key).delete()[0]:
            export_drift.write_ended(key, completed=refusal is None)
            facts = {"change": title_of(activity.type), "activity": activity.id} if activity else {}
            log.record(IdentityEvent.WRITE_REFUSED if refusal else IdentityEvent.WRITE_DONE, subject, refusal, **facts)


def withdraw(turnkey: Turnkey, key: str, subject: Subject, why: Refused) -> bool:
    """Nobody waits for this write any longer: see that it cannot complete later. True if it certainly never did."""
    submission = Submission.objects.filter(pk=key).first()
    if submission is None:
        return False
    activity = _look_up(turnkey, submission)
    if activity and activity.pending:
        activity = reject(turnkey, activity, subject)
    completed = activity is not None and activity.completed
    finish(key, subject, activity, None if completed else why)
    return not completed


def reject(turnkey: Turnkey, activity: Activity, subject: Subject) -> Activity:
    log.record(IdentityEvent.WRITE_PREPARED, subject, change="Reject activity", activity=activity.id)
    try:
        activity = turnkey.vote(activity, approve=False)
    except TurnkeyRefused as refusal:
        if refusal.transient:
            raise
        activity = turnkey.activity(activity.id)  # it has just ended, or this user has no vote on it
    if activity.pending:
        raise Refused(reasons.AWAITING_VOTES, f"A voter must reject activity {activity.id}.")
    with log.change():
        approvals.drop(activity)
        log.record(IdentityEvent.WRITE_DONE, subject, change="Reject activity", activity=activity.id)
    return activity


def _send(turnkey: Turnkey, submission: Submission) -> Activity | None:
    """None if the bytes never arrived and are now too old to send."""
    if submission.activity_id or now() - submission.created_at > RESEND_WITHIN:
        return _look_up(turnkey, submission)
    return turnkey.send(submission.body.encode())


def _look_up(turnkey: Turnkey, submission: Submission) -> Activity | None:
    if submission.activity_id:
        return turnkey.activity(submission.activity_id)
    return turnkey.activity_of(submission.body.encode())


def _note_pending(submission: Submission, activity: Activity, subject: Subject) -> None:
    with log.change():
        approvals.keep(activity)
        if Submission.objects.filter(pk=submission.key, activity_id="").update(activity_id=activity.id):
            log.record(IdentityEvent.WRITE_PENDING, subject, change=title_of(activity.type), activity=activity.id)
