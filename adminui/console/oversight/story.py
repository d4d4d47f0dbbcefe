"""Events as a person reads them: in chapters, and in sentences."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from adminui.audit.events import AuditEvent
from adminui.audit.models import Event
from adminui.audit.text import readable
from adminui.capabilities.events import CapabilityEvent
from adminui.identity.events import IdentityEvent as Agents
from adminui.operations.duties import DUTY_KINDS
from adminui.operations.events import OperationEvent
from adminui.runs.events import RunEvent as Runs
from adminui.runs.models import Receipt

# An event that is not listed belongs to the chapter before it.
_CHAPTERS: dict[str, tuple[str, ...]] = {
    "Provisioning": (Agents.PROVISION_STARTED, Agents.ADOPTION_STARTED, Agents.USER_RECORDED),
    "Acceptance": (Agents.PROOF_STARTED, Agents.PROOF_ASKED, Agents.PROOF_WITNESSED, Agents.ACCEPTED),
    "Drift": (Agents.DRIFTED, Agents.DRIFT_TRACED),
    "Repair": (Agents.REPAIR_STARTED,),
    "Key rotation": (Agents.ROTATION_STARTED, Agents.KEY_REPLACED),
    "Lock": (Agents.LOCKED, Agents.UNLOCKED),
    "Revocation": (Agents.REVOKE_STARTED, Agents.REVOKED),
    "Gate and snapshot": (Runs.REQUESTED, Runs.CLEARED, CapabilityEvent.SNAPSHOT_CAPTURED),
    "Pod and delivery": (Runs.CLAIMED, Runs.POD_PINNED, Runs.SENDING, Runs.CONFIGURED, Runs.LAUNCHED),
    "Turns": (Runs.TURN_REQUESTED, Runs.TURN_SENT, Runs.TURN_ENDED),
    "Cleanup": (Runs.ENDING,),
    "Records": (AuditEvent.EVIDENCE_EXPORTED, AuditEvent.REPORT_EXPORTED, AuditEvent.ERASED),
}
_CHAPTER_OF = {code: chapter for chapter, codes in _CHAPTERS.items() for code in codes}

_SENTENCES: dict[str, str] = {
    Agents.PROOF_ASKED: "To be signed with the key `{public_key}`.",
    Agents.PROOF_WITNESSED: "Turnkey's own replies. {checks}.",
    Agents.ACCEPTED: "As the Turnkey user `{user}`, fenced by the DENY `{deny}`. Acceptance `{acceptance}`.",
    Agents.READ_CHANGED: "Warmgate read the tags, policies, keys and root quorum as they then stood: `{readback}`.",
    Agents.READ_GAP: "Nothing was read back from {since} to {until}.",
    Runs.REQUESTED: "For {agent}, with the provider {provider}.",
    Runs.CLEARED: "Accepted at {accepted_at}, and the fence was whole when read back at {read_at}.",
    CapabilityEvent.SNAPSHOT_CAPTURED: "{source_name}, version {source_version}, through its grant to the tag {tag}.",
    Runs.CLAIMED: "From the pool {pool}.",
    Runs.POD_PINNED: "`{pod}`, with the uid `{pod_uid}`.",
    Runs.SENDING: "{credential} from {source}, with the fingerprint `{fingerprint}`.",
    Runs.RENEWED: "The new one has the fingerprint `{fingerprint}`.",
    Runs.CONFIGURED: "The pod holds its credentials, and takes no more.",
    Runs.TURN_REQUESTED: "Turn {turn}.",
    Runs.TURN_SENT: "Turn {turn}, after the gate was checked again.",
    Runs.TURN_ENDED: "Turn {turn}: {state}.",
    OperationEvent.DUTY_OPENED: "{thing}: to be removed when no longer needed.",
    OperationEvent.DUTY_FAILED: "{thing}.",
    OperationEvent.DUTY_DONE: "{thing}: confirmed gone.",
    OperationEvent.DUTY_EXPIRED: "{thing}.",
    AuditEvent.ERASED: "Its prompts, answers and tool output are gone. These events stay.",
}
_GOOD = {Agents.ACCEPTED, Runs.CLEARED, Runs.CONFIGURED, OperationEvent.DUTY_DONE, Runs.RELEASED}
_WARN = {Agents.LOCKED, Agents.READ_GAP}


class Line(NamedTuple):
    event: Event
    sentence: str
    """Empty where the event's facts say it better."""
    tone: str


class Chapter(NamedTuple):
    title: str
    lines: list[Line]


def thing(duty_kind: str) -> str:
    return DUTY_KINDS[duty_kind].title if duty_kind in DUTY_KINDS else duty_kind


def _sentence(event: Event) -> str:
    facts = {name: readable(value) for name, value in event.data.items()}
    purpose = facts.get("purpose", "")
    facts["thing"] = thing(facts.get("kind", ""))
    facts["credential"] = str(dict(Receipt.Purpose.choices).get(purpose, purpose))
    try:
        return _SENTENCES.get(event.code, "").format_map(facts)
    except KeyError:  # written by a version that kept other facts
        return ""


def _tone(event: Event) -> str:
    if event.reason_code:
        return "warn" if event.code in (Runs.ENDING, Runs.RELEASED) else "bad"
    return "good" if event.code in _GOOD else "warn" if event.code in _WARN else "idle"


def chapters(events: Iterable[Event]) -> list[Chapter]:
    """An agent's runs overlap, so each subject keeps its own place in the story."""
    reached: dict[str, str] = {}
    placed = []
    for event in events:
        opening = {"run": "Run", "organization": "Read-back of the fence"}.get(event.subject_kind, "Identity")
        title = reached[event.subject_id] = _CHAPTER_OF.get(event.code) or reached.get(event.subject_id, opening)
        placed.append(((event.subject_id, title), Line(event, _sentence(event), _tone(event))))
    return [Chapter(title, [line for _, line in group]) for (_, title), group in groupby(placed, lambda each: each[0])]
