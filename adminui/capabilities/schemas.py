"""What the API takes and gives. A secret appears only in what it takes."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from ninja import Schema
from pydantic import Field, SecretStr

from adminui.capabilities import byok, copilot, entry
from adminui.capabilities.models import Grant, Provider
from adminui.clients.github import PUBLIC
from adminui.web.schemas import ReasonOut, Resource
from agenthost.providers import TypeName

Short = Annotated[str, Field(max_length=200)]
Address = Annotated[str, Field(max_length=450)]
Secret = Annotated[SecretStr, Field(max_length=16384)]


class ProviderIn(Schema):
    kind: TypeName = "openai"
    base_url: Address
    model: Short
    api_key: Secret | None = None
    headers: Annotated[dict[str, Secret] | None, Field(description="Null keeps the stored ones; {} removes them.")] = (
        None
    )
    wire_api: Literal["completions", "responses"] = "completions"
    azure_api_version: Annotated[str, Field(max_length=40)] = ""
    in_cluster: Annotated[bool, Field(description="Allows plain http:// to a private address.")] = False

    def settings(self) -> byok.Settings:
        headers = None if self.headers is None else entry.header_lines(self.headers)
        return byok.Settings(**self.model_dump(exclude={"name", "headers"}), headers=headers)


class NewProviderIn(ProviderIn):
    name: Short


class CopilotIn(Schema):
    model: Short = "auto"
    client_id: Short
    github_url: Address = PUBLIC


class NewCopilotIn(CopilotIn):
    name: Short


class AppKeyIn(Schema):
    app_id: Short | int
    private_key: Secret


class AppIn(AppKeyIn):
    github_url: Address = PUBLIC


class RepositoryIn(Schema):
    app: UUID
    access: Literal["read", "write"] = "read"


class NewRepositoryIn(RepositoryIn):
    name: Address


class GrantIn(Schema):
    source: Annotated[Short, Field(description="The name of a provider or a repository.")]
    tag: Annotated[Short, Field(description="A tag's name or id.")]
    allow_network: Annotated[bool, Field(description="Lets a run's commands reach public hosts.")] = False


class ConnectionOut(Resource):
    name: str
    version: int
    created_at: datetime


class DevicePromptOut(Schema):
    user_code: str
    verification_url: str


class ProviderOut(ConnectionOut):
    kind: str
    model: str
    fingerprint: str
    base_url: str
    wire_api: str
    azure_api_version: str
    header_names: list[str]
    test_state: str
    tested_at: datetime | None
    login: str
    token_expires_at: datetime | None
    refresh_expires_at: datetime | None


class AuthorizingOut(ProviderOut):
    prompt: Annotated[DevicePromptOut | None, Field(description="What to enter on GitHub, once it has issued a code.")]

    @staticmethod
    def resolve_prompt(provider: Provider) -> dict[str, str] | None:
        return copilot.prompt(provider)


class AppOut(ConnectionOut):
    app_id: str
    slug: str
    owner: str
    web_url: str
    fingerprint: str


class RepositoryOut(ConnectionOut):
    app_id: UUID
    permissions: dict[str, str]
    default_branch: str


class GrantOut(Schema):
    id: UUID
    source_id: UUID
    source: str
    tag_id: UUID
    tag_name: str
    allow_network: bool
    granted_by: str
    created_at: datetime
    revoked_at: datetime | None

    @staticmethod
    def resolve_source(row: Grant) -> str:
        return row.source.name


class ChoiceOut(Schema):
    id: UUID
    name: str
    kind: str
    usable: bool
    reason: ReasonOut | None
