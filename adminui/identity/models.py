from typing import Any, ClassVar, Literal, TypedDict

from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils.timezone import now

from adminui.audit.models import HasReason, Subject
from adminui.clients.turnkey import PRODUCTION_URL
from adminui.operations.models import new_id

ORGANIZATION = Subject("organization", "turnkey", "Turnkey organization")


class Organization(HasReason):
    """The one row. Its reason says why the last read-back failed."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    public_key = models.CharField(max_length=66)
    """Warmgate's own API key. The private half is in the secret store."""
    turnkey_id = models.CharField(max_length=64, default="")
    base_url = models.CharField(max_length=200, default=PRODUCTION_URL)
    name = models.TextField(default="")
    user_id = models.CharField(max_length=64, default="")
    user_name = models.TextField(default="")
    connected_at = models.DateTimeField(null=True)

    requests_per_second = models.FloatField(default=1)
    next_request_at = models.FloatField(default=0)

    tag_id = models.CharField(max_length=64, default="")
    deny_id = models.CharField(max_length=64, default="")
    root_threshold = models.PositiveIntegerField(default=1)

    readback_id = models.UUIDField(null=True)
    """Names what was read. It changes, with an event, only when that does."""
    read_at = models.DateTimeField(null=True)
    """When the last good read-back began."""
    read_failed_at = models.DateTimeField(null=True)
    polled_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_organization")]


# The mirror: Turnkey as last read back.


class LiveTags(models.Manager["Tag"]):
    def get_queryset(self) -> models.QuerySet["Tag"]:
        return super().get_queryset().filter(deleted_at=None)


class Tag(models.Model):
    """A Turnkey user tag. A deleted one keeps its row, as grants may name it, but leaves `objects`."""

    id = models.UUIDField(primary_key=True)
    name = models.TextField()
    deleted_at = models.DateTimeField(null=True)

    objects: ClassVar[LiveTags] = LiveTags()
    ever: ClassVar[models.Manager["Tag"]] = models.Manager()

    def __str__(self) -> str:
        return self.name

    @property
    def subject(self) -> Subject:
        return Subject("tag", self.pk, self.name)


class Policy(models.Model):
    id = models.CharField(max_length=64, primary_key=True)
    name = models.TextField()
    effect = models.CharField(max_length=64)
    consensus = models.TextField(default="")
    condition = models.TextField(default="")
    notes = models.TextField(default="")
    time = models.TextField(default="")

    @property
    def subject(self) -> Subject:
        return Subject("policy", self.pk, self.name)

    @property
    def verdict(self) -> str:
        return self.effect.removeprefix("EFFECT_").lower()


class Credential(TypedDict):
    kind: Literal["key", "authenticator", "oauth"]
    id: str
    name: str
    public_key: str
    expires_at: str


class Member(models.Model):
    """A Turnkey user: an agent, a person, or Warmgate itself."""

    id = models.CharField(max_length=64, primary_key=True)
    name = models.TextField()
    email = models.TextField(default="")
    is_root = models.BooleanField(default=False)
    tag_ids: "models.JSONField[list[str], list[str]]" = models.JSONField(default=list)
    credentials: "models.JSONField[list[Credential], list[Credential]]" = models.JSONField(default=list)

    @property
    def keys(self) -> dict[str, Credential]:
        """By public key."""
        return {each["public_key"]: each for each in self.credentials if each["kind"] == "key"}


class Approval(models.Model):
    """An activity that waits at Turnkey."""

    id = models.CharField(max_length=64, primary_key=True)
    type = models.CharField(max_length=100)
    status = models.CharField(max_length=100)
    fingerprint = models.CharField(max_length=100)
    summary = models.TextField(default="")
    votes = models.JSONField(default=list)
    evaluations = models.JSONField(null=True)
    """What each policy said after the latest vote. Null until that has been read."""
    created_at = models.DateTimeField()
    seen_at = models.DateTimeField(default=now)

    @property
    def title(self) -> str:
        return title_of(self.type)


def title_of(activity_type: str) -> str:
    words = activity_type.removeprefix("ACTIVITY_TYPE_").lower().split("_")
    return " ".join(word for word in words if not word[1:].isdigit()).capitalize().replace(" api ", " API ")


class Submission(models.Model):
    """The bytes of one of Warmgate's own writes, kept from before the first send until its outcome is known."""

    key = models.CharField(max_length=200, primary_key=True)
    """A digest of the change: whoever wants the same change sends the same bytes, and so shares one activity."""
    body = models.TextField()
    activity_id = models.CharField(max_length=64, default="")
    created_at = models.DateTimeField(default=now)


# Agents


class Agent(HasReason):
    """The reason says why it is not accepted."""

    class State(models.TextChoices):
        PROVISIONING = "provisioning"
        ACCEPTED = "accepted"
        REFUSED = "refused"
        DRIFTED = "drifted"
        REPAIRING = "repairing"
        REVOKING = "revoking"
        REVOKED = "revoked"

    ENDED = (State.REVOKING, State.REVOKED)

    id = models.UUIDField(primary_key=True, default=new_id)
    name = models.CharField(max_length=80, unique=True)
    public_key = models.CharField(max_length=66, db_index=True)
    state = models.CharField(max_length=16, choices=State, default=State.PROVISIONING)
    tags = models.ManyToManyField(Tag, related_name="agents")
    locked_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=now)
    user_id = models.CharField(max_length=64, default="")
    user_asked_for = models.BooleanField(default=False)
    """Turnkey may hold its user although `user_id` is empty. The read-back that first sees the user records it."""
    batch_id = models.UUIDField(null=True)
    acceptance = models.ForeignKey("Acceptance", models.SET_NULL, null=True, related_name="+")
    """The latest that passed."""
    revision = models.PositiveIntegerField(default=0)
    """Rises whenever Warmgate changes what it expects at Turnkey. A read-back that spans a rise proves nothing."""

    # A new key moves from offered (by the host) to next (confirmed by an operator) to `public_key`.
    offered_key = models.CharField(max_length=66, default="")
    next_key = models.CharField(max_length=66, default="")
    old_key = models.CharField(max_length=66, default="")
    old_key_in_use = models.BooleanField(default=False)

    host = models.CharField(max_length=255, default="")
    profile = models.CharField(max_length=100, default="")
    host_seen_at = models.DateTimeField(null=True)
    nonce_at = models.DateTimeField(default=now)
    """Only a nonce issued after this is still good."""

    class Meta:
        constraints = [
            models.UniqueConstraint(Lower("name"), name="one_agent_per_name"),
            models.UniqueConstraint(fields=["public_key"], condition=~Q(state="revoked"), name="one_agent_per_key"),
            models.UniqueConstraint(
                fields=["user_id"], condition=~Q(state="revoked") & ~Q(user_id=""), name="one_agent_per_user"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def subject(self) -> Subject:
        return Subject("agent", self.pk, self.name, self.pk)

    @property
    def shown_state(self) -> str:
        return "locked" if self.locked_at and self.state not in self.ENDED else self.state

    @property
    def own_keys(self) -> set[str]:
        """The keys that Warmgate put at Turnkey, or is about to."""
        return {self.public_key, self.next_key, self.old_key} - {""}

    def update(self, **fields: Any) -> None:
        """Write these columns and no others."""
        Agent.objects.filter(pk=self.pk).update(**fields)
        for name, value in fields.items():
            setattr(self, name, value)

    def expect(self, **fields: Any) -> None:
        """`update`, for whatever changes what a read-back should find."""
        self.update(revision=models.F("revision") + 1, **fields)
        self.refresh_from_db(fields=["revision"])


class Check(TypedDict):
    name: str
    expected: str
    observed: str
    verdict: Literal["passed", "proven", "blocked", "failed", "inconclusive"]


class Acceptance(HasReason):
    """One request to an agent's host for three stamps, and what Turnkey said to them."""

    id = models.UUIDField(primary_key=True, default=new_id)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="acceptances")
    public_key = models.CharField(max_length=66)
    user_id = models.CharField(max_length=64)
    tag_id = models.CharField(max_length=64)
    deny_id = models.CharField(max_length=64)
    asked_at = models.DateTimeField(default=now)
    answered_at = models.DateTimeField(null=True)
    host = models.CharField(max_length=255, default="")
    profile = models.CharField(max_length=100, default="")
    probe_key = models.CharField(max_length=66, default="")
    probe_timestamp_ms = models.BigIntegerField(default=0)
    checks: "models.JSONField[list[Check], list[Check]]" = models.JSONField(default=list)
    witnessed_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    accepted_at = models.DateTimeField(null=True)


class Finding(HasReason):
    """One way in which Turnkey differs from what an agent was accepted with. A new acceptance resolves it."""

    id = models.UUIDField(primary_key=True, default=new_id)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="findings")
    target = models.CharField(max_length=130)
    """The id or public key of what changed."""
    expected = models.TextField()
    observed = models.TextField()
    found_at = models.DateTimeField(default=now)
    changed_by = models.TextField(null=True)
    """Null until Turnkey's history has been searched; empty if that named nobody."""
    changed_at = models.DateTimeField(null=True)
    activity_id = models.CharField(max_length=64, default="")
    resolved_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "reason_code", "target"], condition=Q(resolved_at=None), name="one_open_finding"
            )
        ]
