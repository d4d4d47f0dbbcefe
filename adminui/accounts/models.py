from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils.timezone import now

from adminui.accounts.roles import PERMISSIONS, Permission, Role
from adminui.audit.models import Subject
from adminui.operations.models import new_id


class User(AbstractUser):
    role = models.CharField(max_length=10, choices=Role, blank=True, default="")
    sso_identity = models.CharField(max_length=64, null=True, unique=True)
    """A hash of the provider's issuer and subject: the only thing that ties a sign-in to this person."""

    def can(self, permission: Permission) -> bool:
        return self.is_active and permission in PERMISSIONS.get(self.role, ())

    @property
    def subject(self) -> Subject:
        return Subject("person", self.pk, self.username)


class ApiToken(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id)
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=80)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=now)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)

    @property
    def state(self) -> str:
        return "revoked" if self.revoked_at else "expired" if self.expires_at <= now() else "active"
