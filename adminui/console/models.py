from django.db import models
from django.utils.timezone import now

from adminui.audit.models import Subject
from adminui.operations.models import new_id


class Cursor(models.Model):
    """How far a reader has followed the audit log."""

    name = models.CharField(max_length=64, primary_key=True)
    seq = models.BigIntegerField(default=0)


class Tally(models.Model):
    """Counts by day, so that plots and metrics cost the same however long the history is."""

    day = models.DateField()
    metric = models.CharField(max_length=16)
    key = models.CharField(max_length=64)
    count = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["day", "metric", "key"], name="one_tally")]


class Webhook(models.Model):
    """Its URL may itself be a credential, so it rests in the secret store with the signing secret."""

    id = models.UUIDField(primary_key=True, default=new_id)
    host = models.CharField(max_length=300)
    topics = models.JSONField(default=list)
    fingerprint = models.CharField(max_length=32)
    created_at = models.DateTimeField(default=now)

    @property
    def subject(self) -> Subject:
        return Subject("webhook", self.pk, self.host)

    def secret_name(self, part: str) -> str:
        return f"webhook/{self.pk}/{part}"
