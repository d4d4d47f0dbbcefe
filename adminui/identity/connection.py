"""Connecting the organization: Warmgate's own key, who that key is, and whether it can write."""

from urllib.parse import urlsplit
from uuid import UUID

from django.utils.timezone import now

from adminui.audit import log
from adminui.audit.text import storable
from adminui.clients.turnkey.models import Whoami
from adminui.identity import authority
from adminui.identity.authority import Authority
from adminui.identity.drift import mirror, patrol
from adminui.identity.drift.mirror import Directory
from adminui.identity.events import IdentityEvent
from adminui.identity.flows.steps import step
from adminui.identity.models import ORGANIZATION, Agent, Approval, Member, Organization, Policy, Submission
from adminui.identity.remote import own_key, session
from adminui.operations import engine
from adminui.operations.job import Job
from adminui.operations.kinds import Kind
from adminui.operations.models import Operation
from adminui.reasons import Refused, general, turnkey
from adminui.reasons import identity as reasons
from adminui.secretstore import store
from agenthost.wire.addresses import keeps_secrets, plain_http_url
from agenthost.wire.stamp import Key

SLOWEST, FASTEST = 0.1, 10_000


def make_key() -> Organization:
    """It comes before the organization's id, as an organization may be founded with this key as its root."""
    if organization := Organization.objects.first():
        return organization
    key = Key.generate()
    with own_key.storing(key), log.change():  # stored first: no key is shown that cannot sign
        organization, new = Organization.objects.get_or_create(pk=1, defaults={"public_key": key.public_key})
        if new:
            log.record(IdentityEvent.KEY_MADE, ORGANIZATION, public_key=key.public_key)
    return organization


def candidate(*, organization_id: str, base_url: str, requests_per_second: float) -> Organization:
    """Settings to try. Nothing is saved until they work, so a slip never breaks a good connection."""
    try:
        turnkey_id = str(UUID(organization_id.strip()))
    except ValueError:
        raise Refused(general.INVALID_INPUT, "The organization id is a UUID, shown in Turnkey's dashboard.") from None
    if not SLOWEST <= requests_per_second <= FASTEST:
        raise Refused(general.INVALID_INPUT, f"The rate is between {SLOWEST} and {FASTEST} requests a second.")
    _require_same_or_unused(turnkey_id)
    return Organization(turnkey_id=turnkey_id, base_url=_clean_url(base_url), requests_per_second=requests_per_second)


def _clean_url(text: str) -> str:
    try:
        url = urlsplit(plain_http_url(text)).geturl()
    except ValueError:
        raise Refused(turnkey.BAD_URL) from None
    if len(url) > 200:
        raise Refused(turnkey.BAD_URL)
    if not keeps_secrets(url):
        # Replies are not signed, so anyone on the way could forge an acceptance or hide drift.
        raise Refused(turnkey.BAD_URL, "Plain `http://` is only for a loopback address.")
    return url


def _require_same_or_unused(turnkey_id: str) -> None:
    differs = Organization.objects.exclude(turnkey_id__in=["", turnkey_id]).exists()
    if differs and Agent.objects.exclude(state=Agent.State.REVOKED).exists():
        raise Refused(reasons.ORGANIZATION_IN_USE)


def connect(*, organization_id: str, base_url: str, requests_per_second: float = 1) -> Operation:
    tried = candidate(organization_id=organization_id, base_url=base_url, requests_per_second=requests_per_second)
    settings = {"organization_id": tried.turnkey_id, "base_url": tried.base_url}
    make_key()
    with log.change():
        engine.cancel(engine.of(ORGANIZATION).filter(kind=CONNECT.name), Refused(general.CANCELLED))
        log.record(IdentityEvent.CONNECT_STARTED, ORGANIZATION, **settings)
        return engine.start(CONNECT, ORGANIZATION, settings=settings | {"requests_per_second": requests_per_second})


def connect_with(key: Key, tried: Organization) -> Authority:
    """Connect at once with a key that is already registered, such as that of a tk profile."""
    who = _identify(tried, key)
    granted = _require_authority(tried, key, who.user_id)
    with own_key.storing(key), log.change():
        previous, _ = Organization.objects.get_or_create(pk=1, defaults={"public_key": key.public_key})
        own_key.owe_removal(previous.public_key)
        _save(tried, key, who)
    patrol.look(now())
    return granted


def _identify(tried: Organization, key: Key) -> Whoami:
    try:
        with session.client(tried, urgent=True, key=key) as client:
            return client.whoami()
    except Refused as refusal:
        raise Refused(reasons.OWN_KEY_UNREGISTERED) if refusal.reason is turnkey.KEY_UNKNOWN else refusal from None


def _require_authority(tried: Organization, key: Key, user_id: str) -> Authority:
    with session.client(tried, urgent=True, key=key) as client:
        directory, threshold = mirror.fetch(client)
    granted = authority.of(directory.members.get(user_id) or Member(id=user_id), directory.policies, threshold)
    if not granted.can_provision:
        raise Refused(reasons.CANNOT_WRITE, f"Not allowed: {', '.join(granted.missing)}.")
    return granted


def _save(tried: Organization, key: Key, who: Whoami) -> None:
    current = Organization.objects.select_for_update().get()
    _require_same_or_unused(tried.turnkey_id)
    if current.turnkey_id != tried.turnkey_id:
        mirror.save(Directory({}, {}, {}))
        Approval.objects.all().delete()
        Submission.objects.all().delete()
        Organization.objects.update(tag_id="", deny_id="", read_at=None, readback_id=None)
    facts = {"turnkey_id": tried.turnkey_id, "base_url": tried.base_url, "public_key": key.public_key}
    facts |= {"name": storable(who.organization_name), "user_id": who.user_id, "user_name": storable(who.username)}
    Organization.objects.update(connected_at=now(), requests_per_second=tried.requests_per_second, **facts)
    log.record(IdentityEvent.CONNECTED, ORGANIZATION, rate=str(tried.requests_per_second), **facts)


def _own_key() -> Key:
    return Key.load(store.get(session.secret_name(Organization.objects.get().public_key)))


@step("Ask Turnkey whose key this is")
def identify(job: Job) -> str:
    who = _identify(candidate(**job.data["settings"]), _own_key())
    job.data["who"] = {name: storable(value) for name, value in who.model_dump().items()}
    return f"`{who.username}` in `{who.organization_name}`."


@step("Check that it can write")
def check_authority(job: Job) -> str:
    tried, key, who = candidate(**job.data["settings"]), _own_key(), Whoami(**job.data["who"])
    granted = _require_authority(tried, key, who.user_id)
    with job.write():
        _save(tried, key, who)
    return granted.summary


@step("Read the organization")
def read_organization(job: Job) -> str:
    patrol.look(now())
    return f"Users: {Member.objects.count()}. Policies: {Policy.objects.count()}."


def _ended(operation: Operation) -> None:
    if operation.refusal:
        log.record(IdentityEvent.CONNECT_REFUSED, ORGANIZATION, operation.refusal)


CONNECT = Kind("connect", "Connection check", [identify, check_authority, read_organization], _ended)
