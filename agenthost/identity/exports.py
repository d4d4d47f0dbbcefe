"""Stamps the probe exports of an export proof."""

import time

from cryptography.hazmat.primitives.asymmetric import ec

from agenthost.wire import exports
from agenthost.wire.exports import ExportAnswer, ExportChallenge
from agenthost.wire.stamp import Key


def answer(challenge: ExportChallenge, key: Key) -> ExportAnswer:
    """The host cannot tell a probe's id from a real secret's, so it only ever exports to keys that nobody holds."""
    recipients = [[_unheld_key() for _ in secret_ids] for secret_ids in challenge.exports]
    timestamp_ms = time.time_ns() // 10**6
    stamps = list(map(key.stamp, exports.bodies(challenge, recipients, timestamp_ms)))
    return ExportAnswer(challenge_id=challenge.id, timestamp_ms=timestamp_ms, recipients=recipients, stamps=stamps)


def _unheld_key() -> str:
    return exports.uncompressed(ec.generate_private_key(ec.SECP256R1()))
