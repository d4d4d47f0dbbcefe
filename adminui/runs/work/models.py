from django.db import models
from django.db.models import Q
from django.utils.timezone import now

from adminui.audit.models import HasReason
from adminui.operations.models import new_id
from agenthost.wire.work import COMMAND_TOOL, own_branch


class ToolApproval(HasReason):
    """One tool call that waits, or waited, for a person. The reason says why a decision did not take effect."""

    class State(models.TextChoices):
        WAITING = "waiting"
        APPROVED = "approved"
        DENIED = "denied"
        EXPIRED = "expired", "Denied on timeout"
        WITHDRAWN = "withdrawn"

    id = models.UUIDField(primary_key=True, default=new_id)
    run = models.ForeignKey("runs.Run", models.CASCADE, related_name="approvals", db_index=False)
    request_id = models.CharField(max_length=200)
    """The pod's name for it."""
    tool = models.CharField(max_length=64)
    intention = models.TextField()
    """What the call would do, in the model's words, so it is shown and erased as an answer is."""
    each_time = models.BooleanField(default=True)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    standing = models.BooleanField(default=False)
    """The approval also covers the run's later commands."""
    decided_by = models.CharField(max_length=160, default="")
    created_at = models.DateTimeField(default=now)
    expires_at = models.DateTimeField()
    decided_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "request_id"], name="one_approval_per_request")]
        indexes = [models.Index(fields=["id"], condition=Q(state="waiting"), name="approval_waiting")]

    @property
    def row(self) -> models.QuerySet["ToolApproval"]:
        return ToolApproval.objects.filter(pk=self.pk)

    @property
    def may_stand(self) -> bool:
        return self.tool == COMMAND_TOOL and not self.each_time


class Changes(HasReason):
    """A run's repository as its pod last reported it. The reason says why the latest report or push failed."""

    run = models.OneToOneField("runs.Run", models.CASCADE, primary_key=True, related_name="changes")
    base_commit = models.CharField(max_length=64, default="")
    pushed_commit = models.CharField(max_length=64, default="")
    pull_number = models.IntegerField(null=True)
    pull_url = models.TextField(default="")
    file_count = models.IntegerField(default=0)
    files = models.JSONField(default=list)
    diff = models.TextField(default="")
    diff_cut = models.BooleanField(default=False)
    unpushed = models.BooleanField(default=False)
    patch_size = models.IntegerField(default=0)
    patch = models.BinaryField(default=bytes)
    saved_at = models.DateTimeField(null=True)

    @property
    def branch(self) -> str:
        return own_branch(self.run_id)

    @property
    def patch_base(self) -> str:
        return self.pushed_commit or self.base_commit


class Preview(HasReason):
    """A run's latest preview. The pod names it by `session`, so any replica can probe or stop it."""

    class State(models.TextChoices):
        STARTING = "starting"
        RUNNING = "running"
        STOPPING = "stopping"
        STOPPED = "stopped"
        FAILED = "failed"

    LIVE = (State.STARTING, State.RUNNING, State.STOPPING)

    run = models.OneToOneField("runs.Run", models.CASCADE, primary_key=True, related_name="preview")
    state = models.CharField(max_length=10, choices=State, default=State.STARTING)
    command = models.TextField()
    path = models.TextField(default="/")
    session = models.CharField(max_length=200, default="")
    port = models.IntegerField(default=0)
    status_code = models.IntegerField(null=True)
    healthy = models.BooleanField(default=False)
    log = models.TextField(default="")
    probed_at = models.DateTimeField(null=True)

    @property
    def row(self) -> models.QuerySet["Preview"]:
        return Preview.objects.filter(pk=self.pk)

    @property
    def is_live(self) -> bool:
        return self.state in self.LIVE
