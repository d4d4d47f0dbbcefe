from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models.lookups import IsNull

from adminui import reasons
from adminui.audit.keys import Fact, Tail
from adminui.audit.text import readable, storable
from adminui.reasons import Refused

INDEXED_FACTS = {name: Fact("data", name=name) for name in ("fingerprint", "source")}


class EventCode(models.TextChoices):
    """Each package lists its events in a subclass: a stable code and a label."""


@cache
def event_labels() -> dict[str, str]:
    return {code.value: str(code.label) for codes in EventCode.__subclasses__() for code in codes}


@dataclass(frozen=True)
class Subject:
    """What an event, operation or duty is about. `kind` is also the URL name of its page, if it has one."""

    kind: str
    id: object
    name: str
    agent_id: UUID | None = None


class AboutSubject(models.Model):
    """Plain columns, not foreign keys: history outlives what it is about."""

    subject_kind = models.CharField(max_length=32)
    subject_id = models.CharField(max_length=64)
    subject_name = models.TextField()
    agent_id = models.UUIDField(null=True)

    class Meta:
        abstract = True

    @property
    def subject(self) -> Subject:
        return Subject(self.subject_kind, self.subject_id, self.subject_name, self.agent_id)

    @staticmethod
    def about(subject: Subject) -> dict[str, Any]:
        return {
            "subject_kind": subject.kind,
            "subject_id": str(subject.id),
            "subject_name": storable(subject.name),
            "agent_id": subject.agent_id,
        }


class HasReason(models.Model):
    reason_code = models.CharField(max_length=64, default="")
    reason_detail = models.TextField(default="")

    class Meta:
        abstract = True

    @property
    def refusal(self) -> Refused | None:
        return Refused(reasons.by_code(self.reason_code), self.reason_detail) if self.reason_code else None

    @staticmethod
    def because(refusal: Refused | None) -> dict[str, Any]:
        """The columns that store this refusal, or that clear one."""
        if refusal is None:
            return {"reason_code": "", "reason_detail": ""}
        return {"reason_code": refusal.reason.code, "reason_detail": storable(refusal.detail)}


class Event(AboutSubject, HasReason):
    """Holds ids, codes and names only, so that erasing a transcript never touches the chain."""

    seq = models.BigIntegerField(primary_key=True)
    at = models.DateTimeField(db_index=True)
    code = models.CharField(max_length=64)
    actor = models.CharField(max_length=160)
    request_id = models.CharField(max_length=32)
    note = models.TextField(default="")
    data = models.JSONField(default=dict)
    hash = models.CharField(max_length=64)

    class Meta:
        indexes = [
            *(
                models.Index(fields=[column, "seq"], name=f"event_by_{column}")
                for column in ("subject_id", "agent_id", "code", "actor", "reason_code")
            ),
            models.Index(Tail("request_id"), "seq", name="event_by_request_tail"),
            *(
                models.Index(fact, "seq", condition=models.Q(IsNull(fact, False)), name=f"event_by_{name}")
                for name, fact in INDEXED_FACTS.items()
            ),
        ]

    @property
    def label(self) -> str:
        return event_labels().get(self.code, self.code)

    @property
    def facts(self) -> list[tuple[str, str]]:
        return [
            (key.replace("_", " "), readable(value)) for key, value in self.data.items() if value not in (None, "", [])
        ]


class Checkpoint(models.Model):
    """A signed statement of one event's hash, which covers all before it. This copy lets every replica serve it."""

    seq = models.BigIntegerField(primary_key=True)
    at = models.DateTimeField()
    statement = models.TextField()
