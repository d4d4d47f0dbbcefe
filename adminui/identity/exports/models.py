from typing import Any, Literal, TypedDict

from django.db import models
from django.utils.timezone import now

from adminui.audit.models import HasReason, Subject
from adminui.identity.models import Agent
from adminui.operations.models import new_id

PROBE_PREFIX = "warmgate-probe/"


class Vault(HasReason):
    """An organization's Secrets. The reason says why they could not be listed."""

    id = models.CharField(max_length=64, primary_key=True)
    """The organization's id at Turnkey, so that a signer chosen for one never serves another."""
    signer = models.CharField(max_length=130, default="")
    read_at = models.DateTimeField(null=True)
    asked_at = models.DateTimeField(null=True)


class Secret(models.Model):
    """A Turnkey secret as last listed. Turnkey lists no values."""

    id = models.CharField(max_length=64, primary_key=True)
    name = models.TextField()
    consensus = models.TextField(default="")
    scope = models.TextField(default="")
    properties: "models.JSONField[dict[str, str], dict[str, str]]" = models.JSONField(default=dict)
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name

    @property
    def subject(self) -> Subject:
        return Subject("secret", self.pk, self.name)

    @property
    def other_properties(self) -> list[tuple[str, str]]:
        return sorted(pair for pair in self.properties.items() if pair[0] not in ("consensus", "scope"))

    @property
    def is_probe(self) -> bool:
        return self.name.startswith(PROBE_PREFIX)


class KnownPolicy(models.Model):
    """A policy as Warmgate expects it. It follows the read-back, except where an export policy changed elsewhere."""

    id = models.CharField(max_length=64, primary_key=True)
    content: "models.JSONField[dict[str, str] | None, dict[str, str] | None]" = models.JSONField(null=True)
    """Null if there should be no such policy."""
    differs = models.BooleanField(default=False)


class OwnPolicyWrite(models.Model):
    """Recorded before it is sent, so that no read-back takes it for drift, and kept until one has seen it."""

    id = models.UUIDField(primary_key=True, default=new_id)
    key = models.CharField(max_length=200)
    policy_id = models.CharField(max_length=64, default="")
    """Empty for a new policy."""
    content: "models.JSONField[dict[str, str] | None, dict[str, str] | None]" = models.JSONField(null=True)
    """The parts that it sets. Null for a deletion."""
    done_at = models.DateTimeField(null=True)


Expectation = Literal["unilateral", "approval", "refused", "start-up"]


class ProbeExport(TypedDict):
    """One export that the host stamps, and how it went."""

    name: str
    expects: Expectation
    expected: str
    probes: list[int]
    copies: list[str]
    """The real secrets whose properties its probes have."""
    observed: str
    verdict: Literal["", "waiting", "passed", "failed", "inconclusive"]
    activity_id: str
    fingerprint: str
    reason_code: str
    reason_detail: str


class ExportProof(HasReason):
    """Probe secrets exported with an agent's key. The reason says why it did not pass."""

    id = models.UUIDField(primary_key=True, default=new_id)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="export_proofs")
    scope = models.TextField(default="")
    policy_ids: "models.JSONField[list[str], list[str]]" = models.JSONField(default=list)
    probes: "models.JSONField[list[dict[str, str]], list[dict[str, str]]]" = models.JSONField(default=list)
    """The properties of each."""
    probe_ids: "models.JSONField[list[str], list[str]]" = models.JSONField(default=list)
    checks: "models.JSONField[list[ProbeExport], list[ProbeExport]]" = models.JSONField(default=list)

    public_key = models.CharField(max_length=66, default="")
    """Set once the host is asked."""
    recipients: "models.JSONField[list[list[str]], list[list[str]]]" = models.JSONField(default=list)
    timestamp_ms = models.BigIntegerField(default=0)
    host = models.CharField(max_length=255, default="")

    created_at = models.DateTimeField(default=now)
    answered_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    @property
    def subject(self) -> Subject:
        """Not the agent: a day's wait for a vote must not hold up its rotation or repair."""
        return Subject("export_proof", self.pk, self.agent.name, self.agent_id)

    @property
    def state(self) -> str:
        if not self.ended_at:
            return "waiting"
        return {"": "passed", "cancelled": "cancelled"}.get(self.reason_code, "failed")

    @property
    def probe_names(self) -> list[str]:
        """Outside every scope's prefix, so that no agent's start-up selects one."""
        return [f"{PROBE_PREFIX}{self.pk.hex}/PROBE_{number}" for number in range(len(self.probes))]

    def update(self, **fields: Any) -> None:
        ExportProof.objects.filter(pk=self.pk).update(**fields)
        vars(self).update(fields)
