"""Turnkey's API: `Turnkey` sends, `writes` describes changes, `expressions` reads the policy language."""

from adminui.clients.turnkey.client import PRODUCTION_URL, Turnkey
from adminui.clients.turnkey.errors import TurnkeyRefused, require_completed
from adminui.clients.turnkey.transport import Reply

__all__ = ["PRODUCTION_URL", "Reply", "Turnkey", "TurnkeyRefused", "require_completed"]
