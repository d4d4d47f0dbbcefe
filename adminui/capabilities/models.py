from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils.timezone import now

from adminui.audit.guard import Guard
from adminui.audit.models import HasReason, Subject
from adminui.clients.github import PUBLIC, GitHub
from adminui.operations.models import new_id
from agenthost import providers


class State(models.TextChoices):
    CONNECTING = "connecting"
    ACTIVE = "active"
    REFUSED = "refused", "Not connected"
    REAUTHORIZE = "reauthorize", "Needs authorization"
    REVOKED = "revoked"


class Connection(HasReason):
    """Something outside that Warmgate holds secrets for. The reason says why it is not active, or why a test failed."""

    id = models.UUIDField(primary_key=True, default=new_id)
    name = models.CharField(max_length=140)
    state = models.CharField(max_length=12, choices=State, default=State.CONNECTING)
    version = models.PositiveIntegerField(default=1)
    """Rises with each change by an admin, and not when a token is refreshed."""
    fingerprint = models.CharField(max_length=20, default="")
    created_at = models.DateTimeField(default=now)

    class Meta:
        abstract = True

    @property
    def subject(self) -> Subject:
        raise NotImplementedError

    @property
    def url(self) -> str:
        return reverse(self.subject.kind, args=[self.id])

    @property
    def secret_folder(self) -> str:
        return f"{self.subject.kind}/{self.id}/"

    def secret_name(self, part: str = "") -> str:
        return f"{self.secret_folder}{self.version}/{part}"


class GitHubApp(Connection):
    web_url = models.CharField(max_length=500)
    api_url = models.CharField(max_length=500)
    app_id = models.CharField(max_length=64, default="")
    slug = models.CharField(max_length=100, default="")
    owner = models.CharField(max_length=100, default="")

    @property
    def subject(self) -> Subject:
        return Subject("github_app", self.id, self.name)

    def secret_name(self, part: str = "") -> str:
        """By fingerprint, as its key stays in use while a new version's is checked."""
        return f"{self.secret_folder}{self.fingerprint or 'none'}/{part}"

    @property
    def github(self) -> GitHub:
        return GitHub(self.web_url, self.api_url)

    @property
    def install_url(self) -> str:
        apps = "apps" if self.web_url == PUBLIC else "github-apps"
        return f"{self.web_url}/{apps}/{self.slug}/installations/new"


COPILOT, REPOSITORY = "copilot", "repository"


def byok_kinds() -> list[tuple[str, str]]:
    return [(name, each.label) for name, each in providers.TYPES.items()]


def source_kinds() -> list[tuple[str, str]]:
    """A migration names this function and not what it returns, so a new type of provider needs none."""
    return [*byok_kinds(), (COPILOT, "GitHub Copilot"), (REPOSITORY, "GitHub repository")]


class Source(Connection):
    """What a grant gives: a provider or a repository."""

    kind = models.CharField(max_length=40, choices=source_kinds)

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="one_source_per_name")]

    @property
    def is_repository(self) -> bool:
        return self.kind == REPOSITORY

    @property
    def is_copilot(self) -> bool:
        return self.kind == COPILOT

    @property
    def is_byok(self) -> bool:
        return not (self.is_repository or self.is_copilot)

    @property
    def details(self) -> "Provider | Repository":
        return self.repository if self.is_repository else self.provider

    @property
    def purpose(self) -> "Snapshot.Purpose":
        return Snapshot.Purpose.REPOSITORY if self.is_repository else Snapshot.Purpose.MODEL

    @property
    def subject(self) -> Subject:
        return Subject("repository" if self.is_repository else "provider", self.id, self.name)


class Provider(Source):
    class Test(models.TextChoices):
        CHECKING = "checking", "Testing"
        PASSED = "passed", "Test passed"
        FAILED = "failed", "Test failed"

    model = models.CharField(max_length=200)

    # Bring your own key
    base_url = models.CharField(max_length=500, default="")
    wire_api = models.CharField(max_length=12, default="")
    azure_api_version = models.CharField(max_length=40, default="")
    header_names = models.JSONField(default=list)
    test_state = models.CharField(max_length=10, choices=Test, default="")
    tested_at = models.DateTimeField(null=True)

    # Copilot
    web_url = models.CharField(max_length=500, default="")
    api_url = models.CharField(max_length=500, default="")
    client_id = models.CharField(max_length=64, default="")
    login = models.CharField(max_length=100, default="")
    token_expires_at = models.DateTimeField(null=True)
    refresh_expires_at = models.DateTimeField(null=True)
    refreshing_until = models.DateTimeField(null=True)
    """The lease on the single-use refresh token. Once it lapses uncleared, the access token may be dead."""

    @property
    def github(self) -> GitHub:
        return GitHub(self.web_url, self.api_url)


class Repository(Source):
    class Access(models.TextChoices):
        READ = "read", "Read the code"
        WRITE = "write", "Push and open pull requests"

    app = models.ForeignKey(GitHubApp, models.PROTECT, related_name="repositories")
    access = models.CharField(max_length=5, choices=Access, default=Access.READ)
    installation_id = models.BigIntegerField(null=True)
    github_id = models.BigIntegerField(null=True)
    """Tokens are minted for this id, so another repository that takes over the name gains nothing."""
    default_branch = models.CharField(max_length=255, default="")

    @property
    def permissions(self) -> dict[str, str]:
        if self.access == Repository.Access.WRITE:
            return {"contents": "write", "pull_requests": "write"}
        return {"contents": "read"}


class Grant(models.Model):
    """Lets the agents that carry a tag use a source. Once revoked it stays so: granting again makes a new one."""

    id = models.UUIDField(primary_key=True, default=new_id)
    source = models.ForeignKey(Source, models.PROTECT, related_name="grants")
    tag_id = models.UUIDField()
    """A plain column: a grant's history outlives the tag."""
    tag_name = models.TextField()
    version = models.PositiveIntegerField(default=1)
    allow_network = models.BooleanField(default=False)
    """Whether commands may reach public hosts. A run's repository grant decides, or else its provider grant."""
    granted_by = models.CharField(max_length=160)
    created_at = models.DateTimeField(default=now)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "tag_id"], condition=Q(revoked_at=None), name="one_live_grant")
        ]


class Snapshot(models.Model):
    """Which grant a run may use for one purpose. Its id is the reference; it is no bearer, and holds no secret.

    Triggers refuse any change. A migration that makes SQLite rebuild this table must put them back.
    """

    class Purpose(models.TextChoices):
        MODEL = "model"
        REPOSITORY = "repository"

    id = models.UUIDField(primary_key=True, default=new_id)
    run_id = models.UUIDField()
    agent_id = models.UUIDField()
    purpose = models.CharField(max_length=12, choices=Purpose)
    source = models.ForeignKey(Source, models.PROTECT, related_name="snapshots")
    source_version = models.PositiveIntegerField()
    source_name = models.CharField(max_length=140)
    grant = models.ForeignKey(Grant, models.PROTECT, related_name="+")
    grant_version = models.PositiveIntegerField()
    captured_at = models.DateTimeField(default=now)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run_id", "purpose"], name="one_snapshot_per_purpose")]


SNAPSHOT_GUARD = Guard("snapshot", "capabilities_snapshot", "id", "a snapshot never changes")
