"""What the JSON objects between a launcher and a pod have in common."""

from datetime import datetime
from enum import Enum
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, SecretStr, ValidationError, model_validator
from pydantic.alias_generators import to_camel


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _fits_a_header(secret: SecretStr) -> SecretStr:
    """An HTTP library quotes a header value that it rejects, so no such value may get that far."""
    value = secret.get_secret_value().strip()
    if not (value.isascii() and value.isprintable()):
        raise ValueError("must be one line of printable ASCII")
    return SecretStr(value)


Text = Annotated[str, AfterValidator(_not_blank)]
Token = Annotated[SecretStr, AfterValidator(_fits_a_header)]
"""A secret that may be sent in a header. An empty one is falsy, like a missing one."""


@cache
def _aliases(model: type[BaseModel]) -> dict[str, str]:
    return {to_camel(name).lower(): to_camel(name) for name in model.model_fields}


class WireModel(BaseModel):
    """Keys are camelCase and read in any letter case. Unknown keys are ignored, and no error quotes its input."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, frozen=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _match_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        aliases = _aliases(cls)
        return {aliases.get(key.lower(), key): value for key, value in data.items()}

    def to_wire(self) -> dict[str, Any]:
        """The JSON object **with its secrets opened**. Hand it straight to the HTTP call."""
        return {key: _opened(value) for key, value in self.model_dump(exclude_none=True).items()}


def _opened(value: Any) -> Any:
    match value:
        case SecretStr():
            return value.get_secret_value()
        case datetime():
            return value.isoformat()
        case Enum():
            return value.value
        case dict():
            return {key: _opened(item) for key, item in value.items()}
        case list() | tuple():
            return [_opened(item) for item in value]
    return value


def first_problem(error: ValidationError) -> str:
    """Names the field and what is wrong with it, never its value."""
    problem = error.errors(include_input=False, include_url=False, include_context=False)[0]
    field = ".".join(map(str, problem["loc"]))
    what = problem["msg"].removeprefix("Value error, ")
    return f"{field}: {what}" if field else what
