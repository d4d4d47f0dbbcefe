"""The console's end of a host's part in an export proof."""

from uuid import UUID

from django.db.models import QuerySet
from django.utils.timezone import now
from pydantic import SecretStr

from adminui.audit import log
from adminui.identity.exports.events import ExportEvent
from adminui.identity.exports.models import ExportProof
from adminui.identity.flows import stamps
from adminui.identity.models import Agent
from adminui.operations import engine
from adminui.reasons import Refused
from adminui.reasons import exports as reasons
from agenthost.wire import exports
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
    stamps.require_timely(answer.timestamp_ms)
    try:
        bodies = exports.bodies(_challenge_of(proof, organization_id), answer.recipients, answer.timestamp_ms)
    except ValueError:
        raise Refused(reasons.STAMPS_WRONG) from None
    if not stamps.are_by(proof.public_key, bodies, answer.stamps):
        raise Refused(reasons.STAMPS_WRONG)
    name = _name(proof, answer.recipients)
    stamps.keep(name, answer.stamps, proof.subject)
    with log.change():
        if taken := asked.update(
            answered_at=now(), host=agent.host, recipients=answer.recipients, timestamp_ms=answer.timestamp_ms
        ):
            log.record(ExportEvent.PROOF_ANSWERED, proof.subject, host=agent.host)
    if not taken and not _was_taken(proof, name):
        stamps.discard(name, proof.subject)
    engine.wake(engine.of(proof.subject))


def _was_taken(proof: ExportProof, name: str) -> bool:
    """From another call with the same answer, whose stamps these therefore are."""
    proof.refresh_from_db()
    return bool(proof.recipients) and not proof.ended_at and _name(proof, proof.recipients) == name


def stamped(proof: ExportProof, organization_id: str) -> list[tuple[bytes, SecretStr]]:
    bodies = exports.bodies(_challenge_of(proof, organization_id), proof.recipients, proof.timestamp_ms)
    return list(zip(bodies, stamps.load(_name(proof, proof.recipients)), strict=True))
