"""The checks on a `/configure` body. They come before the one-time gate, so a body that fails them costs no pod."""

import re

from pydantic import ValidationError

from agenthost.host.rejection import Rejection
from agenthost.wire.base import first_problem
from agenthost.wire.configure import ConfigureRequest, Purpose, WorkspaceMode

_HASH = re.compile(r"[0-9a-fA-F]{40,64}")


def admit(body: bytes) -> ConfigureRequest:
    try:
        request = ConfigureRequest.model_validate_json(body)
    except ValidationError as error:
        raise Rejection(400, first_problem(error)) from None
    _check_credentials(request)
    _check_purpose(request)
    if request.workspace_mode is not WorkspaceMode.SHARED:
        _check_local_workspace(request)
    elsewhere = request.shared_directory or request.workspace_mode is not WorkspaceMode.SHARED
    if request.repository and (elsewhere or request.purpose is Purpose.OPERATOR_ASSISTANT):
        raise Rejection(422, "A repository is cloned into a workspace of its own.", code="workspace_mode_invalid")
    return request


def _check_credentials(request: ConfigureRequest) -> None:
    binding, copilot = request.effective_permission_binding, request.copilot_credential
    if binding and binding.run_id != request.run_id:
        raise Rejection(400, "effectivePermissionBinding is for another run")
    if bool(request.mcp_broker_token) != (request.purpose is Purpose.OPERATOR_ASSISTANT):
        raise Rejection(400, "mcpBrokerToken is required for the OperatorAssistant purpose, and refused for any other")
    if not request.byok_provider_configuration and not (copilot and copilot.usable_for(request.run_id)):
        raise Rejection(400, "Send byokProviderConfiguration, or an unexpired copilotCredential for this run")


def _check_purpose(request: ConfigureRequest) -> None:
    implements = request.purpose is Purpose.IMPLEMENTATION_TURN
    builds = request.purpose is Purpose.ASSEMBLY_BUILD_TEST
    mode = request.workspace_mode
    if implements != (mode is WorkspaceMode.LOCAL_WRITABLE) or (builds and mode is not WorkspaceMode.LOCAL_READ_ONLY):
        raise Rejection(422, "This purpose cannot use this workspace mode.", code="workspace_mode_invalid")
    if request.purpose is Purpose.OPERATOR_ASSISTANT and mode is not WorkspaceMode.SHARED:
        raise Rejection(422, "The assistant has no workspace.", code="workspace_mode_invalid")
    if implements and request.source_ref != f"agentweaver/{request.run_id}":
        raise Rejection(422, "sourceRef must be agentweaver/<runId>.", code="workspace_source_ref_invalid")


def _check_local_workspace(request: ConfigureRequest) -> None:
    hashes = all(_HASH.fullmatch(value or "") for value in (request.base_commit_sha, request.expected_tree_hash))
    if not (hashes and _filled(request.source_repository_path, request.source_ref, request.scratch_root)):
        message = "A local workspace needs its source path and ref, its commit and tree hashes, and scratchRoot."
        raise Rejection(422, message, code="workspace_configuration_invalid")
    writable = request.workspace_mode is WorkspaceMode.LOCAL_WRITABLE
    if writable and not _filled(request.commit_author_name, request.commit_author_email):
        message = "A writable workspace needs the commit author's name and email."
        raise Rejection(422, message, code="workspace_commit_identity_invalid")


def _filled(*values: str | None) -> bool:
    return all(value and value.strip() for value in values)
