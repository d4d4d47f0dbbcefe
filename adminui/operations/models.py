from uuid import UUID

from django.db import models
from django.db.models import Q
from django.utils.timezone import now
from uuid_utils.compat import uuid7

from adminui.audit.models import AboutSubject, HasReason


def new_id() -> UUID:
    """Ordered by time, so a list pages by its primary key."""
    return uuid7()


class Operation(AboutSubject, HasReason):
    """The reason says why it waits, or why it ended short."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"
        PAUSED = "paused"
        DONE = "done"
        REFUSED = "refused"
        CANCELLED = "cancelled"

    id = models.UUIDField(primary_key=True, default=new_id)
    kind = models.CharField(max_length=40)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    exclusive = models.CharField(max_length=100, null=True, unique=True)
    """No two unfinished operations share this; it is cleared at the end."""
    data = models.JSONField(default=dict)
    progress = models.JSONField(default=dict)
    """By step name: when it started and ended, and its result."""
    stepwise = models.BooleanField(default=False)
    pressed = models.CharField(max_length=40, default="")
    """The one step that a stepwise operation may run."""

    lease = models.UUIDField(null=True)
    due_at = models.DateTimeField(null=True)
    """When the sweep steps in: a lease lapses, a wait is over, or a message counts as lost."""
    deadline = models.DateTimeField(null=True)
    woken = models.BooleanField(default=False)

    actor = models.CharField(max_length=160)
    request_id = models.CharField(max_length=32)
    created_at = models.DateTimeField(default=now)
    updated_at = models.DateTimeField(default=now)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["subject_id", "id"], name="operation_by_subject"),
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="operation_due"),
            models.Index(fields=["id"], condition=Q(ended_at=None), name="operation_unended"),
        ]


class Duty(AboutSubject, HasReason):
    """Something that Warmgate created and must see removed. The reason is that of the last failed attempt."""

    class State(models.TextChoices):
        HELD = "held", "In use"
        DUE = "due", "Outstanding"
        DONE = "done", "Removed"
        EXPIRED = "expired", "Expired"
        ABANDONED = "abandoned", "Closed by an admin"

    OPEN = (State.HELD, State.DUE)

    id = models.UUIDField(primary_key=True, default=new_id)
    kind = models.CharField(max_length=40)
    target = models.CharField(max_length=200)
    data = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.HELD)
    due_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    """When the thing stops working by itself."""
    attempts = models.PositiveIntegerField(default=0)
    attempted_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=now)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind", "target"], condition=Q(closed_at=None), name="one_open_duty")
        ]
        indexes = [
            models.Index(fields=["subject_id", "id"], name="duty_by_subject"),
            models.Index(fields=["state", "subject_kind"], name="duty_by_state"),
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="duty_due"),
        ]


class Pulse(HasReason):
    """The last reading of one part of the installation. It is a heartbeat, so it has no audit event."""

    name = models.CharField(max_length=40, primary_key=True)
    read_at = models.DateTimeField()
