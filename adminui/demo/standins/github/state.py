"""What the stand-in remembers. It keeps only the digests of the codes and tokens that it hands out."""

import hashlib
import secrets
import time
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from agenthost.disk import write_whole

ACCOUNT = "acme"
USER = "demo-user"
COPILOT_CLIENT_ID = "Iv23standincopilot"
REPOSITORIES = {"website": 7001, "api": 7002, "handbook": 7003}


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def new_secret(prefix: str = "") -> str:
    return prefix + secrets.token_hex(20)


class App(BaseModel):
    id: int
    name: str
    slug: str
    client_id: str
    permissions: dict[str, str]
    setup_url: str = ""
    public_key: str = ""
    device_flow: bool = False
    expiring_tokens: bool = True


class Installation(BaseModel):
    id: int
    app_id: int
    repositories: list[str]
    permissions: dict[str, str]
    suspended: bool = False


class Expiring(BaseModel):
    expires_at: float


class ManifestCode(Expiring):
    app_id: int


class Device(Expiring):
    client_id: str
    user_code: str
    interval: int
    polled_at: float = 0
    answer: Literal["pending", "approved", "denied"] = "pending"


class Authorization(Expiring):
    client_id: str
    refresh_digest: str = ""
    refresh_expires_at: float = 0


class InstallationToken(Expiring):
    installation_id: int
    repositories: list[str]
    permissions: dict[str, str]


class PullRequest(BaseModel):
    repository: str
    number: int
    title: str
    body: str
    head: str
    base: str


def _copilot_app() -> dict[int, App]:
    return {1: App(id=1, name="Copilot", slug="copilot", client_id=COPILOT_CLIENT_ID, permissions={}, device_flow=True)}


class World(BaseModel):
    apps: dict[int, App] = _copilot_app()
    installations: dict[int, Installation] = {}
    manifest_codes: dict[str, ManifestCode] = {}
    devices: dict[str, Device] = {}
    authorizations: dict[str, Authorization] = {}
    tokens: dict[str, InstallationToken] = {}
    pulls: list[PullRequest] = []
    clock_offset: float = 0
    device_interval: int = 5
    """The seconds that a client must leave between two polls."""

    def now(self) -> float:
        return time.time() + self.clock_offset

    def is_live(self, thing: Expiring | None) -> bool:
        return thing is not None and thing.expires_at > self.now()

    def client(self, client_id: str) -> App | None:
        return next((app for app in self.apps.values() if app.client_id == client_id), None)

    def installation_of(self, app: App) -> Installation | None:
        return next((each for each in self.installations.values() if each.app_id == app.id), None)

    def save(self, file: Path) -> None:
        write_whole(file, self.model_dump_json())
