from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import SecretStr


@dataclass(frozen=True)
class Credential:
    secret: SecretStr
    """The value that a receipt fingerprints."""
    secrets: list[SecretStr]
    """Everything to scrub from what the pod sends back."""
    source_name: str
    expires_at: datetime | None
    note: str
    """One sentence for the receipt."""
    fields: dict[str, Any]
    """Keyword arguments for `ConfigureRequest`."""
