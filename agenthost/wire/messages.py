"""What the messages between an agent's host and the console are made of."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, SecretStr

PublicKey = Annotated[str, Field(pattern=r"^0[23][0-9a-f]{64}$")]
Stamp = Annotated[SecretStr, PlainSerializer(SecretStr.get_secret_value, when_used="json")]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)
