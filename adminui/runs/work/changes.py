"""A run's changes, saved whenever its pod reports some, so that they outlive the pod."""

import base64
import binascii
from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from django.utils.timezone import now

from adminui.audit import log
from adminui.capabilities import access
from adminui.operations.job import Job
from adminui.reasons import Refused
from adminui.reasons import pod as pod_reasons
from adminui.reasons import workspace as reasons
from adminui.runs import credentials
from adminui.runs.events import RunEvent
from adminui.runs.models import Run
from adminui.runs.work import pod
from adminui.runs.work.models import Changes
from adminui.secretstore.scrub import Scrubber
from agenthost.wire.work import MAX_DIFF_BYTES, ChangeReport

REFRESH_SECONDS = 60
RELEASE_SECONDS = 3


def of(run: Run) -> Changes | None:
    return Changes.objects.filter(run=run).defer("patch").first()


def patch(run: Run) -> bytes:
    saved = Changes.objects.filter(run=run, patch_size__gt=0).values_list("patch", flat=True).first()
    if not saved:
        raise Refused(reasons.NO_PATCH)
    log.record(RunEvent.PATCH_DOWNLOADED, run.subject)
    return bytes(saved)


def refresh(job: Job, run: Run) -> None:
    """A failure is noted beside the changes that were saved before. It never fails a turn."""
    try:
        save(job, run, pod.work_client(run).changes(timeout=REFRESH_SECONDS))
    except Refused as refusal:
        with job.write():
            note_failure(run, refusal)


def save_before_release(job: Job, run: Run) -> None:
    """On a thread that is left behind, so that a pod which answers slowly holds up nothing."""
    if run.workspace != Run.Workspace.WRITABLE or not run.launched_at:
        return
    asking = ThreadPoolExecutor(1, thread_name_prefix="last-changes")
    try:
        save(job, run, asking.submit(_last_report, run).result(RELEASE_SECONDS))
    except (Refused, TimeoutError) as error:
        told = error if isinstance(error, Refused) and error.reason in reasons.EXPLAIN_MISSING_CHANGES else None
        with job.write():
            note_failure(run, told or Refused(reasons.LAST_CHANGES_NOT_SAVED))
    finally:
        asking.shutdown(wait=False)
    if (kept := of(run)) and kept.patch_size:
        with job.write():
            log.record(RunEvent.PATCH_SAVED, run.subject, size=kept.patch_size)


def _last_report(run: Run) -> ChangeReport:
    try:
        return pod.work_client(run).changes(timeout=RELEASE_SECONDS)
    finally:
        connection.close()


def note_failure(run: Run, refusal: Refused) -> None:
    Changes.objects.update_or_create(run=run, defaults=Changes.because(refusal))


def save(job: Job, run: Run, report: ChangeReport) -> None:
    scrubber = credentials.scrubber(run.pk)
    kept, number = _scrubbed_patch(report.patch, scrubber), report.pull_number
    web_url = number and access.repository_named(run.repository_name).app.web_url
    fields = {
        "base_commit": scrubber.text(report.base_commit),
        "pushed_commit": scrubber.text(report.pushed_commit or ""),
        "pull_number": number,
        "pull_url": f"{web_url}/{run.repository_name}/pull/{number}" if number else "",
        "file_count": report.file_count,
        "files": [{**file.model_dump(), "path": scrubber.text(file.path)[:500]} for file in report.files],
        "diff": scrubber.text(report.diff)[: MAX_DIFF_BYTES + 100],
        "diff_cut": report.diff_cut,
        "unpushed": report.unpushed,
        "patch": kept,
        "patch_size": len(kept),
        "saved_at": now(),
        **Changes.because(Refused(reasons.CHANGES_TOO_LARGE) if report.unpushed and not kept else None),
    }
    with job.write():
        before = of(run) or Changes(run=run)
        after, _ = Changes.objects.update_or_create(run=run, defaults=fields)
        where = {"repository": run.repository_name, "branch": after.branch}
        if after.pushed_commit != before.pushed_commit:
            log.record(RunEvent.PUSHED, run.subject, commit=after.pushed_commit, **where)
        if number != before.pull_number:
            log.record(RunEvent.PULL_OPENED, run.subject, number=number, **where)


def _scrubbed_patch(encoded: str, scrubber: Scrubber) -> bytes:
    """Byte for byte apart from a masked secret: `git apply` needs each file's own encoding, and its NULs."""
    try:
        pieces = base64.b64decode(encoded.encode(errors="replace"), validate=True).split(b"\0")
    except binascii.Error:
        raise Refused(pod_reasons.POD_BAD_REPLY) from None
    return b"\0".join(scrubber.text(piece.decode("latin-1")).encode("latin-1") for piece in pieces)
