"""The broker of `serve` and `demo`: kombu's in-memory one, with workers that wait for a message and do not poll."""

from typing import Any

from kombu.transport import memory


class _Channel(memory.Channel):
    def _get(self, queue: str, timeout: float | None = None) -> Any:
        """Each worker reads one queue, so it may wait on it."""
        return self._queue_for(queue).get(timeout=1)


class Transport(memory.Transport):
    Channel = _Channel
