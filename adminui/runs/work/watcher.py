"""Acts on what a turn's stream says of the run's work."""

from django.utils.timezone import now

from adminui.clients.turnstream import Finished, Notice, TurnEvent
from adminui.operations.job import Job
from adminui.reasons import workspace as reasons
from adminui.runs.models import Run
from adminui.runs.work import approvals, changes
from adminui.runs.work.models import ToolApproval
from adminui.secretstore.scrub import Scrubber
from agenthost.wire.a2a import EventType


class Watcher:
    def __init__(self, job: Job, run: Run, scrubber: Scrubber) -> None:
        self._job, self._run, self._scrubber = job, run, scrubber
        self._asked: dict[str, ToolApproval] = {}

    def take(self, event: TurnEvent) -> None:
        match event:
            case Notice(type=EventType.APPROVAL_REQUIRED):
                with self._job.write():
                    approval = approvals.note_request(self._run, self._scrubber.json(event.payload))
                self._asked[approval.request_id] = approval
            case Notice(type=EventType.APPROVAL_RESOLVED, payload={"state": "expired", "requestId": str(request_id)}):
                self._time_out(request_id)
            case Notice(type=EventType.SANDBOX, payload={"reason": str(code)}) if code in reasons.BY_POD_CODE:
                with self._job.write():
                    self._run.row.update(sandbox_problem=reasons.BY_POD_CODE[code].code)
            case Notice(type=EventType.CHANGED) | Finished() if self._run.has_checkout:
                changes.refresh(self._job, self._run)
        for request_id in [key for key, approval in self._asked.items() if approval.expires_at <= now()]:
            self._time_out(request_id)

    def _time_out(self, request_id: str) -> None:
        if approval := self._asked.pop(request_id, None):
            with self._job.write():
                approvals.time_out(approval)
