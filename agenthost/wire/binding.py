"""The permission binding: what a run's tools may do. Its two hashes let a pod check that it arrived whole."""

import hashlib
from collections.abc import Iterable
from enum import StrEnum
from typing import Literal, Self

from pydantic import StrictBool, StrictInt, model_validator

from agenthost.wire.base import Text, WireModel


class Operation(StrEnum):
    OBSERVE = "observe"
    WORKSPACE_READ = "workspace.read"
    WORKSPACE_SEARCH = "workspace.search"
    WORKSPACE_WRITE = "workspace.write"
    SHELL_EXECUTE = "shell.execute"
    NETWORK_ACCESS = "network.access"
    AGENTWEAVER_READ = "agentweaver.read"
    AGENTWEAVER_WRITE = "agentweaver.write"
    PREVIEW_MANAGE = "preview.manage"
    HUMAN_INTERACTION = "human.interaction"


class SandboxPolicy(WireModel):
    """The fields are in the order in which they enter the hash. All nine are always sent."""

    repository_path: str
    shell_enabled: StrictBool = True
    direct: StrictBool = False
    network_enabled: StrictBool = True
    allowed_repository_roots: tuple[str, ...] = ()
    destructive_command_patterns: tuple[str, ...] = ("git push", "rm -rf")
    require_approval_for_all_shell: StrictBool = False
    redact_pii: StrictBool = True
    max_output_bytes: StrictInt = 4_194_304

    def intersect(self, other: "SandboxPolicy") -> "SandboxPolicy":
        return SandboxPolicy(
            repository_path=self.repository_path,
            shell_enabled=self.shell_enabled and other.shell_enabled,
            direct=self.direct and other.direct,
            network_enabled=self.network_enabled and other.network_enabled,
            allowed_repository_roots=tuple(
                root for root in self.allowed_repository_roots if root in other.allowed_repository_roots
            ),
            destructive_command_patterns=tuple(
                dict.fromkeys(self.destructive_command_patterns + other.destructive_command_patterns)
            ),
            require_approval_for_all_shell=self.require_approval_for_all_shell or other.require_approval_for_all_shell,
            redact_pii=self.redact_pii or other.redact_pii,
            max_output_bytes=min(self.max_output_bytes, other.max_output_bytes),
        )


class PermissionBinding(WireModel):
    """Make one with `issue_binding` or `least_binding`. One whose hashes do not match cannot be constructed."""

    schema_version: Literal[1]
    binding_id: str
    version: str
    source: Text
    scope: Text
    run_id: Text
    attempt: StrictInt
    allowed_operations: tuple[Operation, ...]
    policy: SandboxPolicy
    parent_binding_id: str | None = None
    parent_version: str | None = None

    @model_validator(mode="after")
    def _check_hashes(self) -> Self:
        if len(set(self.allowed_operations)) != len(self.allowed_operations):
            raise ValueError("lists an operation twice")
        if self.version != _version(self.policy, self.allowed_operations):
            raise ValueError("its version is not the hash of its policy and operations")
        parent = (self.parent_binding_id, self.parent_version)
        if self.binding_id != _binding_id(self.run_id, self.attempt, self.source, self.scope, self.version, *parent):
            raise ValueError("its bindingId is not the hash of its fields")
        return self

    def allows(self, operation: Operation) -> bool:
        return operation in self.allowed_operations

    @property
    def online(self) -> bool:
        return self.allows(Operation.NETWORK_ACCESS) and self.policy.network_enabled

    def intersect(self, other: "PermissionBinding") -> "PermissionBinding":
        """What both allow: a turn can narrow the binding that the pod holds, and never widen it."""
        if other == self:
            return self
        return issue_binding(
            run_id=self.run_id,
            attempt=self.attempt,
            source=self.source,
            scope=self.scope,
            operations=[operation for operation in self.allowed_operations if operation in other.allowed_operations],
            policy=self.policy.intersect(other.policy),
            parent=self,
        )


def issue_binding(
    *,
    run_id: str,
    operations: Iterable[Operation],
    policy: SandboxPolicy,
    attempt: int = 1,
    source: str = "warmgate",
    scope: str = "run",
    parent: PermissionBinding | None = None,
) -> PermissionBinding:
    allowed = tuple(dict.fromkeys(operations))
    version = _version(policy, allowed)
    parent_id, parent_version = (parent.binding_id, parent.version) if parent else (None, None)
    return PermissionBinding(
        schema_version=1,
        binding_id=_binding_id(run_id, attempt, source, scope, version, parent_id, parent_version),
        version=version,
        source=source,
        scope=scope,
        run_id=run_id,
        attempt=attempt,
        allowed_operations=allowed,
        policy=policy,
        parent_binding_id=parent_id,
        parent_version=parent_version,
    )


def least_binding(run_id: str, *, repository_path: str = "/workspace", attempt: int = 1) -> PermissionBinding:
    """Conversation only: no files, commands or network."""
    policy = SandboxPolicy(
        repository_path=repository_path, shell_enabled=False, network_enabled=False, require_approval_for_all_shell=True
    )
    return issue_binding(run_id=run_id, operations=[Operation.OBSERVE], policy=policy, attempt=attempt)


def _version(policy: SandboxPolicy, operations: tuple[Operation, ...]) -> str:
    return "sha256:" + _digest(*(value for _, value in policy), operations)


def _binding_id(*fields: str | int | None) -> str:
    return "epb-" + _digest(1, *fields)


def _digest(*values: object) -> str:
    return hashlib.sha256("\n".join(map(_spelled, values)).encode()).hexdigest()


def _spelled(value: object) -> str:
    """As .NET spells it: lists are sorted by UTF-16 code unit, which is not Python's order above U+FFFF."""
    if isinstance(value, tuple):
        return "|".join(sorted(value, key=lambda item: item.encode("utf-16-be")))
    return "" if value is None else str(value)
