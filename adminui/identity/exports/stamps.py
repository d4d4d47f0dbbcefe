"""The console's end of a host's part in an export proof."""

import time
from uuid import UUID

from django.db.models import QuerySet
from django.utils.timezone import now
from pydantic import SecretStr

from adminui.audit import log
from adminui.identity.exports import importing
from adminui.identity.exports.events import ExportEvent
from adminui.identity.exports.models import ExportProof
from adminui.identity.flows.witness import CLOCK_SLACK_MS, STAMPS_LAST
from adminui.identity.models import Agent
from adminui.operations import engine
from adminui.reasons import Refused
from adminui.reasons import exports as reasons
from adminui.reasons import identity as identity_reasons
from adminui.secretstore import store
from agenthost.wire import exports, stamp
from agenthost.wire.exports import ExportAnswer, ExportChallenge


def _asked(agent: Agent) -> QuerySet[ExportProof]:
    return ExportProof.objects.filter(agent=agent, answered_at=None, ended_at=None).exclude(public_key="")


def _challenge_of(proof: ExportProof, organization_id: str) -> ExportChallenge:
    ids = [[UUID(proof.probe_ids[number]) for number in check["probes"]] for check in proof.checks]
    return ExportChallenge(id=proof.pk, organization_id=UUID(organization_id), public_key=proof.public_key, exports=ids)


def _name(proof: ExportProof, recipients: list[list[str]]) -> str:
    return f"export-proof/{proof.pk}/{recipients[0][0][-16:]}"


def challenge_for(agent: Agent, organization_id: str) -> ExportChallenge | None:
    proof = _asked(agent).first()
    return _challenge_of(proof, organization_id) if proof else None


def take_answer(agent: Agent, answer: ExportAnswer, organization_id: str) -> None:
    """Rebuilds the bodies, so a stamp over any other bytes, or by any other key, is refused."""
    asked = _asked(agent).filter(pk=answer.challenge_id)
    proof = asked.first()
    if proof is None:
        return  # another command on the host was quicker, or the proof has ended
    if abs(answer.timestamp_ms - time.time_ns() // 10**6) > CLOCK_SLACK_MS:
        raise Refused(identity_reasons.HOST_CLOCK)
    try:
        bodies = exports.bodies(_challenge_of(proof, organization_id), answer.recipients, answer.timestamp_ms)
        signers = {stamp.verify(*pair) for pair in zip(bodies, answer.stamps, strict=True)}
    except ValueError:
        raise Refused(reasons.STAMPS_WRONG) from None
    if signers != {proof.public_key}:
        raise Refused(reasons.STAMPS_WRONG)
    joined = SecretStr(" ".join(each.get_secret_value() for each in answer.stamps))
    importing.keep(_name(proof, answer.recipients), joined, proof.subject, STAMPS_LAST)
    with log.change():
        if asked.update(
            answered_at=now(), host=agent.host, recipients=answer.recipients, timestamp_ms=answer.timestamp_ms
        ):
            log.record(ExportEvent.PROOF_ANSWERED, proof.subject, host=agent.host)
    engine.wake(engine.of(proof.subject))


def stamped(proof: ExportProof, organization_id: str) -> list[tuple[bytes, SecretStr]]:
    bodies = exports.bodies(_challenge_of(proof, organization_id), proof.recipients, proof.timestamp_ms)
    stamps = store.get(_name(proof, proof.recipients)).get_secret_value().split()
    return list(zip(bodies, map(SecretStr, stamps), strict=True))
