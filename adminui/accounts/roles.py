from enum import StrEnum, auto

from django.db import models


class Permission(StrEnum):
    VIEW = auto()
    """States, reasons and history."""
    READ_CONTENT = auto()
    """Prompts, answers and tool output."""
    START = auto()
    """Provision, launch, send turns, unlock."""
    STOP = auto()
    """Release, cancel, lock, pause, clean up."""
    ADMINISTER = auto()
    """Connections, capabilities, policies and people."""


class Role(models.TextChoices):
    ADMIN = "admin"
    OPERATOR = "operator"
    AUDITOR = "auditor"
    SUPPORT = "support"


PERMISSIONS: dict[str, frozenset[Permission]] = {
    Role.ADMIN: frozenset(Permission),
    Role.OPERATOR: frozenset({Permission.VIEW, Permission.READ_CONTENT, Permission.START, Permission.STOP}),
    Role.AUDITOR: frozenset({Permission.VIEW, Permission.READ_CONTENT}),
    Role.SUPPORT: frozenset({Permission.VIEW, Permission.STOP}),
}
