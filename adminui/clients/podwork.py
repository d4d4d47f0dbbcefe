"""The launcher's calls about a run's work: approvals, changes and previews. Text in a reply is to be scrubbed."""

from dataclasses import dataclass
from typing import Annotated, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, Field, SecretStr, ValidationError

from adminui.clients.agenthost import AgentHostClient
from adminui.reasons import Reason, Refused, workspace
from adminui.reasons import pod as reasons
from agenthost.wire import work
from agenthost.wire.base import WireModel

R = TypeVar("R", bound=BaseModel)

GIT_SECONDS = 300
_REPORT_BYTES = 2 * work.MAX_PATCH_BYTES


class _Decided(BaseModel):
    state: str


class _Session(BaseModel):
    session_id: Annotated[str, Field(pattern=r"^[\w-]{1,200}$")]


class Findings(BaseModel):
    port: Annotated[int, Field(ge=0, le=65535)] = 0
    healthy: bool = False
    status_code: Annotated[int, Field(ge=0, le=999)] | None = None
    running: bool = True
    log: str = Field("", repr=False)


@dataclass(frozen=True)
class _Caller:
    pod: AgentHostClient
    token: SecretStr

    def _ask(
        self, method: str, path: str, body: WireModel | None, shape: type[R], *, missing: Reason, timeout: float = 15
    ) -> R:
        wire = body.to_wire() if body else None
        reply = self.pod.call(method, path, self.token, wire, missing=missing, timeout=timeout, limit=_REPORT_BYTES)
        try:
            return shape.model_validate(reply)
        except ValidationError:
            pass
        raise Refused(reasons.POD_BAD_REPLY)


class WorkClient(_Caller):
    """With the turn token."""

    def decide(self, run_id: str, request_id: str, *, approve: bool) -> str:
        """The request's state, which is another if it had been resolved before."""
        path, body = (
            work.APPROVE_PATH if approve else work.DENY_PATH,
            work.Decision(request_id=request_id, run_id=run_id),
        )
        return self._ask("POST", path, body, _Decided, missing=workspace.APPROVAL_CLOSED).state

    def changes(self, *, timeout: float) -> work.ChangeReport:
        return self._report("GET", work.CHANGES_PATH, None, timeout)

    def push(self, words: work.Publication) -> work.ChangeReport:
        return self._report("POST", work.PUSH_PATH, words, GIT_SECONDS)

    def open_pull_request(self, words: work.Publication) -> work.ChangeReport:
        return self._report("POST", work.PULL_REQUEST_PATH, words, GIT_SECONDS)

    def _report(self, method: str, path: str, body: WireModel | None, timeout: float) -> work.ChangeReport:
        return self._ask(method, path, body, work.ChangeReport, missing=workspace.POD_LACKS_FEATURE, timeout=timeout)


class PreviewClient(_Caller):
    """With the preview credential."""

    def start(self, asked: work.PreviewStart) -> str:
        return self._ask("POST", work.PREVIEWS_PATH, asked, _Session, missing=workspace.POD_LACKS_PREVIEWS).session_id

    def observe(self, session: str, asked: work.PreviewObserve) -> Findings:
        return self._about("POST", f"{quote(session)}/observe-bound-port", asked)

    def check(self, session: str, asked: work.PreviewCheck) -> Findings:
        return self._about("POST", f"{quote(session)}/health-check", asked)

    def stop(self, session: str) -> None:
        self._about("DELETE", quote(session), None)

    def _about(self, method: str, path: str, body: WireModel | None) -> Findings:
        return self._ask(method, f"{work.PREVIEWS_PATH}/{path}", body, Findings, missing=workspace.PREVIEW_GONE)
