"""Does what the console asks of an agent's host: stamps the checks, makes a new key, switches to it."""

import socket
import time
from collections.abc import Callable
from typing import Any
from uuid import UUID

from agenthost.identity import exports
from agenthost.identity.console import Console
from agenthost.identity.profiles import NO_ORGANIZATION, HostError, Profile, Profiles
from agenthost.wire import enrolment
from agenthost.wire.enrolment import Answer, Ask, Call, Challenge, Standing
from agenthost.wire.stamp import Key


class Host:
    """It signs with its profile's key, or with one that it made to succeed that key, and never with another."""

    def __init__(
        self, console: Console, profiles: Profiles, name: str, say: Callable[[str], object] = lambda line: None
    ) -> None:
        self.console, self.profiles, self.name, self.say = console, profiles, name, say
        self._offered_for: UUID | None = None

    def exchange(self, ask: Ask | None = None) -> Standing | None:
        """Ask how the agent stands, and do what is wanted. None while the console does not know the key."""
        profile = self.profiles.get(self.name)
        standing = self._call(profile, ask=ask)
        if standing is None:
            return None
        self._join(profile, standing)
        if standing.public_key != profile.key.public_key and self._switch(standing.public_key):
            return self._call(self.profiles.get(self.name))
        if standing.challenge and (key := self._key(profile, standing.challenge.public_key)):
            self.say("Stamping the three checks.")
            return self._call(profile, answer=_answer(standing.challenge, key))
        if (asked := standing.export_challenge) and asked.public_key == profile.key.public_key:
            self.say("Stamping the probe exports, for keys that nobody holds.")
            return self._call(profile, export_answer=exports.answer(asked, profile.key))
        if standing.key_wanted_by and standing.key_wanted_by != self._offered_for:
            return self._offer(profile, standing.key_wanted_by)
        return standing

    def _call(self, profile: Profile, **parts: Any) -> Standing | None:
        reply = self.console.call(profile.key, Call(host=socket.gethostname(), profile=self.name, **parts))
        if why := reply.refusal:
            raise HostError(str(why))
        return reply.agent

    def _join(self, profile: Profile, standing: Standing) -> None:
        if profile.organization_id == NO_ORGANIZATION:
            self.profiles.join(self.name, str(standing.organization_id), standing.api_base_url)
        elif profile.organization_id.lower() != str(standing.organization_id):
            raise HostError(f"The profile {self.name} belongs to another organization. Choose another with --profile.")

    def _successors(self) -> list[Profile]:
        names = (name for name in self.profiles.names() if name.startswith(f"{self.name}.next-"))
        return [profile for name in names if (profile := self.profiles.find(name))]

    def _key(self, profile: Profile, public_key: str) -> Key | None:
        return next((each.key for each in [profile, *self._successors()] if each.key.public_key == public_key), None)

    def _offer(self, profile: Profile, operation_id: UUID) -> Standing | None:
        # Named for the operation, so that a rerun, or `watch` beside `rotate`, offers the same key.
        successor = self.profiles.ensure(f"{self.name}.next-{operation_id.hex[-8:]}")
        standing = self._call(profile, offer=successor.key.public_key)
        self._offered_for = operation_id
        self.say(f"New public key: {successor.key.public_key}")
        return standing

    def _switch(self, public_key: str) -> bool:
        successors = self._successors()
        for each in successors:
            if each.key.public_key == public_key:
                self.profiles.take_key(self.name, each.name, drop=[successor.name for successor in successors])
                self.say(f"The profile {self.name} now uses the new key.")
                return True
        return False


def _answer(challenge: Challenge, key: Key) -> Answer:
    probe_key = Key.generate().public_key  # the private half is never kept, so a probe that succeeds opens no door
    timestamp_ms = time.time_ns() // 10**6
    whoami, probe, keys = map(key.stamp, enrolment.bodies(challenge, probe_key, timestamp_ms))
    return Answer(
        challenge_id=challenge.id, probe_key=probe_key, timestamp_ms=timestamp_ms, stamps=(whoami, probe, keys)
    )
