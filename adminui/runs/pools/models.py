from datetime import timedelta
from uuid import uuid4

from django.db import models
from django.utils.timezone import now

from adminui.audit.models import HasReason


class Installation(models.Model):
    """Its one row names this database's console on the claims that it makes, so that it touches no others."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    label = models.UUIDField(default=uuid4)


class PoolReading(HasReason):
    """A pool as last surveyed. The reason is its trouble, and the counts are from the last survey that had them."""

    name = models.CharField(max_length=63, primary_key=True)
    desired = models.PositiveIntegerField(null=True)
    warm = models.PositiveIntegerField(null=True)
    image = models.TextField(default="")
    read_at = models.DateTimeField(null=True)

    @property
    def is_stale(self) -> bool:
        """Surveys come every few seconds, so this means that no beat or no worker is running."""
        return self.read_at is None or now() - self.read_at > timedelta(minutes=2)
