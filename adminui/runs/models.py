from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils.timezone import now

from adminui.audit.keys import Seconds, Tail
from adminui.audit.models import HasReason, Subject
from adminui.operations.models import new_id
from adminui.runs.work import models as work_models  # noqa: F401

Entry = dict[str, Any]
"""One item of a transcript: `{"text": ...}`, or any other event of the pod as `{"type": ..., "payload": ...}`."""
RUN_SECONDS = Seconds("ended_at", "created_at")


class Run(HasReason):
    """Names are copied, not joined: a run's history outlives its agent, its provider and its launcher."""

    class State(models.TextChoices):
        LAUNCHING = "launching"
        RUNNING = "running"
        STOPPING = "stopping"
        READY = "ready"
        RELEASING = "releasing"
        RELEASED = "released"
        REFUSED = "refused"
        FAILED = "failed"

    class Purpose(models.TextChoices):
        DEFAULT = "Default", "Task"
        OPERATOR_ASSISTANT = "OperatorAssistant", "Operator assistant"

    class Workspace(models.TextChoices):
        PRIVATE = "fallback", "Private"
        SHARED = "shared"
        READ_ONLY = "read_only", "Local, read-only"
        WRITABLE = "writable", "Local, writable"
        NONE = "none"

    CONFIGURED = (State.RUNNING, State.STOPPING, State.READY)
    LIVE = (State.LAUNCHING, *CONFIGURED)

    id = models.UUIDField(primary_key=True, default=new_id)
    state = models.CharField(max_length=10, choices=State, default=State.LAUNCHING)
    outcome = models.CharField(max_length=10, choices=State, default="")
    """The state that it takes once its pod is confirmed gone."""
    title = models.TextField()
    """The start of the first prompt, so it is shown and erased as a prompt is."""
    purpose = models.CharField(max_length=20, choices=Purpose, default=Purpose.DEFAULT)
    agent_id = models.UUIDField()
    agent_name = models.TextField()
    provider_name = models.TextField()
    repository_name = models.TextField(default="")
    base_branch = models.TextField(default="", db_default="")
    workspace = models.CharField(max_length=10, choices=Workspace, default="fallback", db_default="fallback")
    shared_directory = models.TextField(default="", db_default="")
    network = models.BooleanField(default=False, db_default=False)
    """Whether its grant lets its commands reach public hosts."""
    sandbox_problem = models.CharField(max_length=64, default="", db_default="")
    """The code of the reason why its pod has no sandbox."""
    launched_by = models.CharField(max_length=160)
    request_key = models.CharField(max_length=200, null=True)
    retry_of = models.ForeignKey("self", models.PROTECT, null=True, related_name="retries")

    clearance = models.JSONField(default=dict)
    """The acceptance and the read-back that let it through the gate."""
    snapshots = models.JSONField(default=dict)
    """Snapshot references, by purpose."""

    pool = models.CharField(max_length=63)
    claim = models.CharField(max_length=63, default="")
    pod_name = models.CharField(max_length=253, default="")
    pod_uid = models.CharField(max_length=64, default="")
    cold_start = models.BooleanField(default=False)
    configure_sent = models.BooleanField(default=False)
    """Whoever turns this on, and nobody else, may send `/configure` to the pinned pod."""
    endpoint = models.TextField(default="")
    working_directory = models.TextField(default="")
    log_tail = models.TextField(default="")

    created_at = models.DateTimeField(default=now)
    launched_at = models.DateTimeField(null=True)
    deadline = models.DateTimeField()
    credential_expires_at = models.DateTimeField(null=True)
    idle_since = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)
    """When its prompts, answers and tool output were erased."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["launched_by", "request_key"], name="one_run_per_request")]
        indexes = [
            models.Index(fields=["id"], condition=Q(ended_at=None), name="run_unended"),
            models.Index(fields=["id"], condition=Q(erased_at=None), name="run_unerased"),
            models.Index(RUN_SECONDS, name="run_by_length"),
            models.Index(Tail("id"), name="run_by_id_tail"),
            models.Index(Tail("pod_uid"), name="run_by_pod_uid_tail"),
            *(
                models.Index(fields=[column, "id"], name=f"run_by_{column}")
                for column in ("state", "agent_id", "agent_name", "launched_by", "reason_code", "pod_name")
            ),
        ]

    @staticmethod
    def subject_for(run_id: object, agent_id: Any = None) -> Subject:
        return Subject("run", run_id, f"run {str(run_id)[-8:]}", agent_id)

    @property
    def subject(self) -> Subject:
        return self.subject_for(self.pk, self.agent_id)

    @property
    def row(self) -> models.QuerySet["Run"]:
        return Run.objects.filter(pk=self.pk)

    @property
    def is_live(self) -> bool:
        return self.state in self.LIVE

    @property
    def has_checkout(self) -> bool:
        return self.workspace in (self.Workspace.READ_ONLY, self.Workspace.WRITABLE)

    @property
    def idle_until(self) -> datetime | None:
        return self.idle_since and self.idle_since + timedelta(minutes=settings.RUN_IDLE_MINUTES)

    @property
    def launch_time(self) -> timedelta | None:
        return None if self.launched_at is None else self.launched_at - self.created_at


class Turn(HasReason):
    class State(models.TextChoices):
        QUEUED = "queued"
        STREAMING = "streaming"
        """Whoever sets this, and nobody else, may send the turn."""
        COMPLETED = "completed"
        REFUSED = "refused"
        FAILED = "failed"
        CANCELLED = "cancelled"

    id = models.UUIDField(primary_key=True, default=new_id)
    run = models.ForeignKey(Run, models.CASCADE, related_name="turns", db_index=False)
    number = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    actor = models.CharField(max_length=160)
    request_key = models.CharField(max_length=200, null=True)
    prompt = models.TextField()
    transcript = models.JSONField(default=list)
    """Filled when the turn ends. Until then its entries are in chunks."""
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    created_at = models.DateTimeField(default=now)
    sent_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="turn_numbers")]

    @property
    def took(self) -> timedelta | None:
        return self.ended_at - self.sent_at if self.ended_at and self.sent_at else None


class Chunk(models.Model):
    """A batch of a live turn's entries. Adding rows keeps a write small however long the answer has grown."""

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="chunks")
    entries = models.JSONField()


class Receipt(models.Model):
    """One credential handed to one pod. It is written before the send, as a send may arrive unconfirmed."""

    class Purpose(models.TextChoices):
        MODEL = "model", "Model provider"
        REPOSITORY = "repository", "Repository token"
        TURN = "turn", "Turn token"
        PREVIEW = "preview", "Preview credential"
        BROKER = "broker", "MCP broker token"

    run = models.ForeignKey(Run, models.CASCADE, related_name="receipts")
    purpose = models.CharField(max_length=12, choices=Purpose)
    source_name = models.TextField()
    pod_uid = models.CharField(max_length=64)
    fingerprint = models.CharField(max_length=32)
    note = models.TextField()
    sent_at = models.DateTimeField(default=now)
    confirmed = models.BooleanField(default=False)
    expires_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["fingerprint", "run"], name="receipt_by_fingerprint"),
            models.Index(fields=["source_name", "run"], name="receipt_by_source"),
            models.Index(Tail("pod_uid"), name="receipt_by_pod_uid_tail"),
        ]


class Pause(models.Model):
    """While its one row exists, no launch passes the gate."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    actor = models.CharField(max_length=160)
    note = models.TextField()
    since = models.DateTimeField(default=now)


class Pod(models.Model):
    """A pod as last surveyed, for pages to read. The pool is the truth."""

    class State(models.TextChoices):
        STARTING = "starting"
        WARM = "warm"
        CLAIMED = "claimed"
        FAILED = "failed"
        ORPHANED = "orphaned"

    uid = models.CharField(max_length=64, primary_key=True)
    pool = models.CharField(max_length=63)
    name = models.CharField(max_length=253)
    state = models.CharField(max_length=10, choices=State)
    address = models.TextField()
    pid = models.IntegerField(null=True)
    claim = models.CharField(max_length=63)
    run_id = models.UUIDField(null=True)
    started_at = models.DateTimeField()
