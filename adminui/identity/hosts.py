"""The console's end of an agent host's calls. The host signs with the agent's key, so there is no token to leak."""

from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.timezone import now
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from pydantic import SecretStr, ValidationError

from adminui.accounts.access import public
from adminui.audit import actor, log
from adminui.audit.text import storable
from adminui.identity import agents, intake
from adminui.identity.events import IdentityEvent
from adminui.identity.exports import stamps as export_stamps
from adminui.identity.flows import witness
from adminui.identity.flows.accepting import held
from adminui.identity.handoff import hand_off
from adminui.identity.models import Agent
from adminui.identity.remote import session
from adminui.operations import engine
from adminui.operations.models import Operation
from adminui.reasons import Refused, general
from adminui.reasons import identity as reasons
from agenthost.wire import enrolment, stamp
from agenthost.wire.addresses import is_loopback
from agenthost.wire.enrolment import Call, Reply, Standing, Why

NONCE_LASTS = timedelta(minutes=5)
MAX_CALL_BYTES = 16384
_SALT = "agent-host-nonce"


def own_origin(request: HttpRequest) -> str:
    return settings.ORIGIN or f"{request.scheme}://{request.get_host()}"


@public
@csrf_exempt
@require_POST
def call(request: HttpRequest) -> HttpResponse:
    standing, refusal = None, None
    try:
        standing = _serve(request)
    except Refused as refused:
        refusal = refused
    nonce = signing.Signer(salt=_SALT).sign(f"{now().timestamp():.6f}")
    reply = Reply(nonce=nonce, agent=standing, refusal=_why(refusal))
    return HttpResponse(reply.model_dump_json(), "application/json", refusal.reason.status if refusal else 200)


def _serve(request: HttpRequest) -> Standing | None:
    signer, issued_at = _authenticate(request)
    candidates = Agent.objects.filter(intake.holders(signer)).exclude(state=Agent.State.REVOKED, user_id="")
    agent = candidates.order_by("-pk").first()
    if agent is None:
        return None
    # Nonces are ordered by time, so one column both spends this one and refuses every earlier call.
    if not Agent.objects.filter(pk=agent.pk, nonce_at__lt=issued_at).update(nonce_at=issued_at, host_seen_at=now()):
        raise Refused(reasons.CALL_REPLAYED)
    try:
        message = Call.model_validate_json(request.body)
    except ValidationError:
        raise Refused(general.INVALID_INPUT, "Update `warmgate-agent`.") from None
    actor.current().name = f"host:{agent.name}"
    if signer != agent.old_key and agent.state not in Agent.ENDED:
        _act(agent, signer, message)
    return _standing(agent.pk, own_origin(request))


def _authenticate(request: HttpRequest) -> tuple[str, datetime]:
    origin, nonce = request.headers.get(enrolment.ORIGIN_HEADER, ""), request.headers.get(enrolment.NONCE_HEADER, "")
    if len(request.body) > MAX_CALL_BYTES:
        raise Refused(general.INVALID_INPUT, "The call is too large.")
    try:
        signed = enrolment.signed_text(origin, nonce, request.body)
        signer = stamp.verify(signed, SecretStr(request.headers.get(enrolment.STAMP_HEADER, "")))
    except stamp.InvalidStamp:
        raise Refused(reasons.CALL_UNSIGNED) from None
    if _place(origin) != _place(own_origin(request)):
        raise Refused(reasons.WRONG_ORIGIN, f"This console is {own_origin(request)}.")
    try:
        issued_at = datetime.fromtimestamp(float(signing.Signer(salt=_SALT).unsign(nonce)), UTC)
    except signing.BadSignature:
        raise Refused(reasons.CALL_REPLAYED) from None
    if now() - issued_at > NONCE_LASTS:
        raise Refused(reasons.CALL_REPLAYED)
    return signer, issued_at


def _place(origin: str) -> tuple[object, ...]:
    try:
        parts = urlsplit(origin)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return ()
    return parts.scheme, "localhost" if is_loopback(parts.hostname) else parts.hostname, port


def _act(agent: Agent, signer: str, message: Call) -> None:
    where = {"host": storable(message.host), "profile": storable(message.profile)}
    if not agent.host or (
        (message.answer or message.export_answer) and where != {"host": agent.host, "profile": agent.profile}
    ):
        with log.change():
            agent.update(**where)
            log.record(IdentityEvent.HOST_CHANGED, agent.subject, **where)
    switched = agent.old_key_in_use and signer == agent.public_key
    if switched:
        with log.change():
            if Agent.objects.filter(pk=agent.pk, public_key=signer, old_key_in_use=True).update(old_key_in_use=False):
                log.record(IdentityEvent.KEY_SWITCHED, agent.subject, public_key=signer)
    if message.answer:
        witness.take_answer(agent, message.answer, session.connected().turnkey_id)
    if message.export_answer:
        export_stamps.take_answer(agent, message.export_answer, session.connected().turnkey_id)
    if message.offer:
        _take_offer(agent, message.offer)
    if switched or message.answer or message.offer:
        engine.wake(agents.operations(agent))
    if message.ask and not agents.under_way(agent):
        agent.refresh_from_db()
        if message.ask == "rotate":
            agents.rotate(agent)
        elif message.ask == "prove" or (agent.user_id and agent.state != Agent.State.ACCEPTED):
            agents.prove(agent)


def _wants_key(agent: Agent, operation: Operation | None) -> bool:
    return bool(operation and not operation.ended_at and operation.data.get("wants_key") and not agent.next_key)


def _take_offer(agent: Agent, public_key: str) -> None:
    public_key = intake.clean_key(public_key)
    with log.change():
        agent = held(agent.pk)
        if _wants_key(agent, agents.under_way(agent)) and public_key != agent.offered_key:
            agent.update(offered_key=public_key)
            log.record(IdentityEvent.KEY_OFFERED, agent.subject, public_key=public_key)


def _standing(agent_id: UUID, origin: str) -> Standing:
    organization, agent = session.connected(), Agent.objects.get(pk=agent_id)
    operation = agents.operations(agent).last()
    busy = operation is not None and not operation.ended_at
    agent.refresh_from_db()  # after the operation: if that has ended, the agent shows its result
    asked = agent.acceptances.filter(answered_at=None, ended_at=None).first() if busy else None
    unaccepted = Refused(reasons.REVOKED) if agent.state in Agent.ENDED else agent.refusal
    return Standing(
        name=agent.name,
        state=agent.shown_state,
        page=origin + reverse("agent", args=[agent.pk]),
        organization_id=UUID(organization.turnkey_id),
        api_base_url=organization.base_url,
        public_key=agent.public_key,
        busy=busy or agent.state == Agent.State.PROVISIONING,
        reason=None if agent.state == Agent.State.ACCEPTED else _why(unaccepted or Refused(reasons.NOT_ACCEPTED)),
        progress=_why(operation.refusal if operation else None),
        challenge=witness.challenge_of(asked, organization.turnkey_id) if asked else None,
        key_wanted_by=operation.pk if operation and _wants_key(agent, operation) else None,
        hand_off={} if busy else hand_off(agent),
        export_challenge=export_stamps.challenge_for(agent, organization.turnkey_id),
    )


def _why(refusal: Refused | None) -> Why | None:
    return Why(code=refusal.reason.code, message=refusal.message, action=refusal.reason.action) if refusal else None
