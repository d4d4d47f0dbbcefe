"""What the packages above this one must hear of. Each is sent inside the transaction that makes the change."""

from django.dispatch import Signal

agent_stopped = Signal()
"""An agent was locked or revoked, so its live runs must end. Arguments: `agent`, `refusal`."""

tag_replaced = Signal()
"""The tag that every agent carries was deleted, and a repair chose its successor. Arguments: `old`, `new` (tags)."""
