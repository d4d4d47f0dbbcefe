"""The one delivery of a run's credentials to its pinned pod."""

from django.conf import settings
from pydantic import SecretStr

from adminui.audit import log, sql
from adminui.capabilities import redemption
from adminui.capabilities.models import Snapshot
from adminui.clients.agenthost import AgentHostClient
from adminui.operations.job import Job
from adminui.reasons import Refused
from adminui.reasons import pod as pod_reasons
from adminui.runs import broker, claims, credentials, freshness, pause, permits, receipts
from adminui.runs.events import RunEvent
from adminui.runs.models import Receipt, Run
from adminui.runs.work import workspace
from agenthost.wire.configure import ConfigureRequest, Purpose

_REDEEM = {
    Snapshot.Purpose.MODEL: (redemption.redeem_model, Receipt.Purpose.MODEL),
    Snapshot.Purpose.REPOSITORY: (redemption.redeem_repository, Receipt.Purpose.REPOSITORY),
}


def deliver(job: Job, run: Run) -> bool:
    """False when a delivery may have reached the pod, but the pod cannot prove that it holds it."""
    if not run.configure_sent:
        if paused := pause.why_not():
            raise paused
        permits.require(run)
        request, drafts, handed = _assemble(run)
        pod = claims.connect(run)  # last, so that the pod is checked just before it is trusted
        freshness.require(pod, request, drafts)
        with job.write():
            won = sql.update_row(run, {"configure_sent": False, "pod_uid": run.pod_uid}, configure_sent=True)
            if won:
                credentials.note_handed(run.pk, handed)
                receipts.file(drafts)
        if won and _send(job, run, pod, request):
            return True
    try:
        if not claims.connect(run).holds_token(credentials.turn_token(run.pk)):
            return False
    except Refused:
        return False
    _confirm(job, run, directory="")
    return True


def _assemble(run: Run) -> tuple[ConfigureRequest, list[Receipt], list[SecretStr]]:
    turn_token, preview = credentials.turn_token(run.pk), credentials.preview_credential(run.pk)
    handed, drafts = [turn_token, preview], []
    fields = workspace.configure_fields(run)
    for purpose, (redeem, receipt_purpose) in _REDEEM.items():
        if reference := run.snapshots.get(purpose):
            got = redeem(reference, run=run.subject)
            fields |= got.fields
            handed += [got.secret, *got.secrets]
            drafts.append(
                receipts.draft(
                    run, receipt_purpose, got.secret, note=got.note, source=got.source_name, expires_at=got.expires_at
                )
            )
    for own_purpose, token in ((Receipt.Purpose.TURN, turn_token), (Receipt.Purpose.PREVIEW, preview)):
        note = "Made for this run alone. It stops working on release."
        drafts.append(receipts.draft(run, own_purpose, token, note=note, expires_at=run.deadline))
    if run.purpose == Run.Purpose.OPERATOR_ASSISTANT:
        fields["mcp_broker_token"], receipt = broker.issue(run)
        handed.append(fields["mcp_broker_token"])
        drafts.append(receipt)
    request = ConfigureRequest(
        run_id=str(run.pk),
        user_id=run.launched_by,
        agent_name=run.agent_name,
        purpose=Purpose(run.purpose),
        turn_bearer_token=turn_token,
        preview_runner_credential=preview,
        model_provider_key=run.snapshots[Snapshot.Purpose.MODEL],
        tool_approval_api_base_url=settings.POD_CALLBACK_ORIGIN or settings.ORIGIN,
        effective_permission_binding=permits.binding(run),
        **fields,
    )
    return request, drafts, handed


def _send(job: Job, run: Run, pod: AgentHostClient, request: ConfigureRequest) -> bool:
    """False when the reply was lost."""
    try:
        directory = pod.configure(request)
    except Refused as refusal:
        if refusal.reason is pod_reasons.CONFIGURE_REPLY_LOST:
            return False
        if refusal.reason is pod_reasons.POD_UNREACHABLE:
            with job.write():
                run.receipts.filter(pod_uid=run.pod_uid).delete()
                log.record(RunEvent.NOT_CONFIGURED, run.subject, refusal, pod_uid=run.pod_uid)
        raise
    _confirm(job, run, directory=credentials.scrubber(run.pk).text(directory or ""))
    return True


def _confirm(job: Job, run: Run, *, directory: str) -> None:
    with job.write():
        if sql.update(Receipt, {"run": run.pk, "pod_uid": run.pod_uid, "confirmed": False}, confirmed=True):
            [model] = (each for each in receipts.of_pod(run) if each.purpose == Receipt.Purpose.MODEL)
            sql.update_row(run, working_directory=directory[:4096], credential_expires_at=model.expires_at)
            log.record(RunEvent.CONFIGURED, run.subject, pod_uid=run.pod_uid)
