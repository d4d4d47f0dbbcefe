from django.db import models
from django.utils.timezone import now

from adminui.audit.models import HasReason, Subject
from adminui.operations.models import new_id


class Tag(models.Model):
    """A Turnkey user tag, as last read back."""

    id = models.UUIDField(primary_key=True)
    name = models.TextField()


class Agent(HasReason):
    class State(models.TextChoices):
        PROVISIONING = "provisioning"
        ACCEPTED = "accepted"

    id = models.UUIDField(primary_key=True, default=new_id)
    name = models.CharField(max_length=64, unique=True)
    public_key = models.CharField(max_length=66, unique=True)
    state = models.CharField(max_length=16, choices=State, default=State.PROVISIONING)
    tags = models.ManyToManyField(Tag, related_name="agents")
    locked_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=now)

    @property
    def subject(self) -> Subject:
        return Subject("agent", self.pk, self.name, self.pk)
