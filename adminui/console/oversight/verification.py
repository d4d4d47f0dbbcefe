"""Verifying the whole chain. A long one takes minutes, so it is an operation."""

import dataclasses
import io
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import path

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import checkpoints, log, signing
from adminui.audit.chain import Pin
from adminui.audit.events import AuditEvent
from adminui.audit.models import Checkpoint, Subject
from adminui.operations import engine
from adminui.operations.job import Job
from adminui.operations.kinds import Kind, Step
from adminui.operations.models import Operation
from adminui.operations.queues import Queue
from adminui.reasons import Refused
from adminui.reasons import audit as reasons
from adminui.web import exports
from adminui.web.listing import Listing

LOG = Subject("audit_log", "audit-log", "Audit log")
LARGEST_SAVED = 1024 * 1024
CHECKPOINTS = Listing("checkpoints", "oversight/verify.html", "-seq", ["seq", "at", "statement"], size=10)


def follow_chain(job: Job) -> str:
    def progress(checked: int) -> None:
        job.data["checked"] = checked
        job.save()

    result = checkpoints.verify([Pin(*pin) for pin in job.data["saved"]], progress=progress)
    if result.fault:
        raise Refused(reasons.CHAIN_BROKEN, result.fault)
    return result.summary


def summary(operation: Operation) -> str:
    return str(operation.progress.get(follow_chain.__name__, {}).get("result", ""))


def _ended(operation: Operation) -> None:
    refusal = operation.refusal
    log.record(AuditEvent.NOT_VERIFIED if refusal else AuditEvent.VERIFIED, LOG, refusal, result=summary(operation))


VERIFY = Kind("verify_audit", "Verification", [Step("Follow the chain", follow_chain)], _ended, Queue.BULK)


def start(saved: str | None = None) -> Operation:
    """`saved` is the text of checkpoints that somebody kept."""
    if saved and len(saved) > LARGEST_SAVED:
        raise Refused(reasons.CHECKPOINT_INVALID, "It is over 1 MiB: give so many to `warmgate audit verify FILE`.")
    pins = [] if saved is None else checkpoints.saved(signing.lines(io.StringIO(saved)), signing.public_key())
    with log.change():
        log.record(AuditEvent.VERIFY_STARTED, LOG, saved_checkpoints=len(pins))
        kept = [dataclasses.astuple(pin) for pin in pins]
        return engine.start(VERIFY, LOG, exclusive=VERIFY.name, saved=kept, checked=0, total=log.latest() + 1)


def all_of_them() -> QuerySet[Operation]:
    return engine.of(LOG).filter(kind=VERIFY.name)


def export_checkpoint() -> HttpResponseBase:
    log.record(AuditEvent.CHECKPOINT_EXPORTED, LOG)
    checkpoint = checkpoints.sign()
    name = f"warmgate-checkpoint-{checkpoint.seq}.json"
    return exports.download(name, [checkpoint.statement, "\n"], "application/json")


@requires(Permission.VIEW, post=Permission.VIEW)  # it changes nothing but its own record
def verify_page(request: HttpRequest) -> HttpResponseBase:
    if request.method == "POST":
        upload = request.FILES.get("checkpoint")
        start(None if upload is None else upload.read(LARGEST_SAVED + 4).decode("utf-8-sig", "replace"))
        return redirect("audit_verify")
    last, newest = all_of_them().last(), checkpoints.newest()

    def context() -> dict[str, Any]:
        return {"last": last, "summary": last and summary(last), "public_key": signing.public_key()}

    return CHECKPOINTS.respond(
        request,
        Checkpoint.objects.all(),
        context=context,
        version=(last and last.updated_at, newest and newest.seq),
        every=0.5 if last and not last.ended_at else 3,
    )


@requires(Permission.VIEW)
def checkpoint_download(request: HttpRequest) -> HttpResponseBase:
    return export_checkpoint()


urlpatterns = [
    path("audit/verify/", verify_page, name="audit_verify"),
    path("audit/checkpoint/", checkpoint_download, name="audit_checkpoint"),
]
