"""The types of provider that take a key. A new one is a function and a row here; the wire, form and API follow.

The console reads this table too, so each function imports its own libraries, which are slow to load.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from agenthost.wire.configure import ByokProvider

ClientOptions = dict[str, Any]
"""Keyword arguments that every vendor's client must be given."""


@dataclass(frozen=True)
class ProviderType:
    label: str
    model: Callable[["ByokProvider", ClientOptions], "Model"]
    key_header: tuple[str, str] = ("Authorization", "Bearer ")
    """Its name, and what stands before the key."""
    endpoint: str = ""
    """A pattern for the end of a pasted address that is no part of the base URL."""
    bare_origin: bool = False
    """The base URL may have no path."""
    takes: tuple[Literal["wire_api", "azure_api_version"], ...] = ()


def _openai(provider: "ByokProvider", options: ClientOptions, path: str = "") -> "Model":
    from openai import AsyncOpenAI
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(base_url=provider.base_url + path, **options)
    return _openai_api(provider, OpenAIProvider(openai_client=client))


def _azure(provider: "ByokProvider", options: ClientOptions) -> "Model":
    from openai import AsyncAzureOpenAI
    from pydantic_ai.providers.azure import AzureProvider

    if not provider.azure_api_version:
        return _openai(provider, options, "/openai/v1")
    client = AsyncAzureOpenAI(azure_endpoint=provider.base_url, api_version=provider.azure_api_version, **options)
    return _openai_api(provider, AzureProvider(openai_client=client))


def _openai_api(provider: "ByokProvider", connection: Any) -> "Model":
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel

    api = OpenAIChatModel if provider.wire_api == "completions" else OpenAIResponsesModel
    return api(provider.model, provider=connection)


def _anthropic(provider: "ByokProvider", options: ClientOptions) -> "Model":
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(base_url=provider.base_url, **options)
    return AnthropicModel(provider.model, provider=AnthropicProvider(anthropic_client=client))


TYPES = {
    "openai": ProviderType(
        "OpenAI-compatible", _openai, endpoint=r"/(chat/completions|responses)$", takes=("wire_api",)
    ),
    "azure": ProviderType(
        "Azure OpenAI", _azure, key_header=("api-key", ""), bare_origin=True, takes=("wire_api", "azure_api_version")
    ),
    "anthropic": ProviderType("Anthropic", _anthropic, endpoint=r"/v1(/messages)?$"),
}

if TYPE_CHECKING:
    TypeName = str
else:
    TypeName = Literal[*TYPES]
