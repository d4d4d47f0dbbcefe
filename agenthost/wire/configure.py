"""`POST /configure`: the one delivery of a run's credentials to its pod."""

import re
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    AwareDatetime,
    Field,
    StrictBool,
    StringConstraints,
    field_validator,
    model_validator,
)

from agenthost.providers import TYPES, TypeName
from agenthost.wire.addresses import plain_http_url
from agenthost.wire.base import Text, Token, WireModel
from agenthost.wire.binding import PermissionBinding
from agenthost.wire.work import Branch

CONFIGURE_SECRET_HEADER = "X-Warmgate-Configure-Secret"
STATE_HEADER = "X-Warmgate-State"


class _DotNetEnum(StrEnum):
    """Read by name in any letter case, or by position."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        for position, member in enumerate(cls):
            if str(value).lower() in (member.lower(), str(position)):
                return member
        return None


class Purpose(_DotNetEnum):
    DEFAULT = "Default"
    ASSEMBLY_BUILD_TEST = "AssemblyBuildTest"
    IMPLEMENTATION_TURN = "ImplementationTurn"
    OPERATOR_ASSISTANT = "OperatorAssistant"


class WorkspaceMode(_DotNetEnum):
    SHARED = "Shared"
    LOCAL_READ_ONLY = "LocalReadOnly"
    LOCAL_WRITABLE = "LocalWritable"


HttpUrl = Annotated[str, AfterValidator(plain_http_url)]
HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}")


class ByokProvider(WireModel):
    id: str | None = None
    name: str | None = None
    type: TypeName
    base_url: HttpUrl
    """OpenAI-compatible: with its `/v1`. Azure: the bare origin. Anthropic: without `/v1`."""
    model: Annotated[Text, AfterValidator(str.strip)]
    api_key: Token
    wire_api: Literal["completions", "responses"] | None = None
    """None means `responses`. Anthropic ignores it."""
    headers: dict[str, Token] | None = None
    azure_api_version: str | None = None

    @field_validator("headers", mode="before")
    @classmethod
    def _header_names(cls, headers: Any) -> Any:
        """Checked first, since an error about a value quotes its name, where a whole header may have been pasted."""
        if isinstance(headers, dict) and not all(HEADER_NAME.fullmatch(name) for name in headers):
            raise ValueError("each name must be one word, such as X-Gateway-Key")
        return headers

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.api_key:
            raise ValueError("apiKey must not be blank")
        if TYPES[self.type].bare_origin and urlsplit(self.base_url).path:
            raise ValueError(f"the baseUrl of {TYPES[self.type].label} must be a bare origin, with no path")
        return self


class CopilotCredential(WireModel):
    snapshot_reference: str | None = None
    access_token: Token | None = None
    expires_at: AwareDatetime | None = None
    run_id: str | None = None
    """The run that it was redeemed for. Our host checks it; an upstream one ignores it."""

    @field_validator("expires_at", mode="before")
    @classmethod
    def _iso_8601(cls, value: Any) -> Any:
        if value is None or isinstance(value, datetime) or re.match(r"\d{4}-\d\d-\d\dT", str(value)):
            return value
        raise ValueError("must be an ISO 8601 time with a T and an offset")

    def usable_for(self, run_id: str) -> bool:
        whole = bool(self.access_token and (self.snapshot_reference or "").strip())
        live = self.expires_at is not None and self.expires_at > datetime.now(UTC)
        return whole and live and self.run_id in (None, run_id)


class RemoteRepository(WireModel):
    """A GitHub repository for the pod to clone with `repositoryAccessToken`."""

    name: Annotated[str, StringConstraints(pattern=r"^[\w.-]+/[\w.-]+$")]
    web_url: HttpUrl
    api_url: HttpUrl
    base_branch: Branch
    read_only: StrictBool = False

    @property
    def clone_url(self) -> str:
        return f"{self.web_url}/{self.name}.git"


class ConfigureRequest(WireModel):
    run_id: Annotated[str, StringConstraints(pattern=r"^[!-~]{1,200}$")]
    """It goes into a URL and a header, so it is printable ASCII with no space."""
    user_id: str | None = None
    turn_bearer_token: Token | None = None
    copilot_credential: CopilotCredential | None = None
    byok_provider_configuration: ByokProvider | None = None
    model_provider_key: str | None = None
    tool_approval_api_base_url: HttpUrl | None = None
    effective_permission_binding: PermissionBinding | None = None
    repository_access_token: Token | None = None
    preview_runner_credential: Token | None = None
    mcp_broker_token: Token | None = None
    purpose: Purpose = Purpose.DEFAULT
    workspace_mode: WorkspaceMode = WorkspaceMode.SHARED
    shared_working_directory: str | None = None
    working_directory: str | None = None
    """The older name of `shared_working_directory`. `to_wire` sends both."""
    source_repository_path: str | None = None
    source_ref: str | None = None
    base_commit_sha: str | None = None
    expected_tree_hash: str | None = None
    scratch_root: str | None = None
    commit_author_name: str | None = None
    commit_author_email: str | None = None
    auto_approve_tools: StrictBool = False
    project_id: str | None = None
    agent_name: str | None = None

    # Warmgate's additions, which an upstream pod ignores
    repository: RemoteRepository | None = None
    shared_roots: tuple[str, ...] = ()
    """If any are given, the shared directory must resolve to a place under one of them."""
    protected_paths: tuple[str, ...] = ()
    """Folders that no sandbox may show."""
    approval_seconds: Annotated[float, Field(gt=0, le=3600)] = 300

    @field_validator("tool_approval_api_base_url", mode="before")
    @classmethod
    def _empty_is_missing(cls, value: Any) -> Any:
        return None if value == "" else value

    @property
    def shared_directory(self) -> str | None:
        return self.working_directory if self.shared_working_directory is None else self.shared_working_directory

    def to_wire(self) -> dict[str, Any]:
        body = super().to_wire()
        if self.shared_directory is not None:
            body["sharedWorkingDirectory"] = body["workingDirectory"] = self.shared_directory
        return body


class McpTokenRequest(WireModel):
    mcp_broker_token: Token
    run_id: str | None = None
