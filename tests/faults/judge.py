"""What must hold once everything has ended. It is read from the outside services wherever they can tell."""

import json
from collections import Counter
from datetime import timedelta
from itertools import takewhile
from uuid import UUID

from django.utils.timezone import now

from adminui.audit import checkpoints
from adminui.capabilities import repository_tokens
from adminui.demo.standins.github.state import digest
from adminui.identity.models import Agent, Organization
from adminui.identity.remote import session
from adminui.operations.models import Duty, Operation
from adminui.reasons import general, github, runs
from adminui.reasons import pod as pod_reasons
from adminui.runs import reaper
from adminui.runs.models import Run, Turn
from adminui.secretstore import store
from agenthost.wire import a2a
from tests.faults.points import OF_REMOTES, PAUSES, Fault

APPROVER = "approver"
"""The one person who is not a root user."""


def _repeated(things):
    return [thing for thing, count in Counter(things).items() if count > 1]


def _stored():
    """The organization's key may be replaced, so the one in use goes by one name."""
    own = session.secret_name(Organization.objects.get().public_key)
    return {"the organization's key" if name == own else name for name in store.names("")}


class Judge:
    """Make it before the work starts. The work gives up whatever it connects, so the store must end as it began."""

    def __init__(self, world, turnkey, github, model):
        self._world, self._turnkey, self._github, self._model = world, turnkey, github, model
        self.endings, self.totals = Counter(), Counter()
        self.excused = set()
        """The runs whose pods were killed."""
        self.start()

    def start(self):
        self._began, self._faults_before = now(), len(self._world.caused)
        self._names = _stored()
        self._last_activity = next(self._turnkey.root.activities(page_size=1)).id
        self._world.sent.clear()
        self._model.requests.clear()

    def verdict(self, *, may_end=()):
        """Lets the console recover, and returns the violations. `may_end` has the reasons that a crash may leave."""
        self._recover()
        checks = (self._turnkey_writes, self._agents, self._pods, self._turns, self._tokens, self._leftovers)
        found = [violation for check in checks for violation in check()] + list(self._operations(may_end))
        faults = [f"  {fault} at {point}" for fault, point, _ in self._world.caused[self._faults_before :]]
        self.start()
        if found:
            print(*found, "after:", *faults, sep="\n")
        return found

    def chain(self):
        assert checkpoints.verify([]).fault == ""

    def _recover(self):
        world = self._world
        world.settle()
        with world.unhurt():
            world.wake_everyone()
            world.settle()
            world.beat(reaper.watch_pods, reaper.collect_leftovers)
        self._try_duties()
        with world.unhurt():
            world.wake_everyone()
            self._try_duties()
            self._try_duties()

    def _try_duties(self):
        if Duty.objects.filter(due_at__isnull=False).update(due_at=now()):
            self._world.skip_ahead()
            self._world.drain()

    def _turnkey_writes(self):
        ours = list(takewhile(lambda each: each.id != self._last_activity, self._turnkey.root.activities(page_size=20)))
        for kind, _ in _repeated((each.type, json.dumps(each.parameters)) for each in ours if each.completed):
            yield f"Turnkey completed the same {kind} twice"
        for each in ours:
            if each.pending:
                yield f"{each.type} still waits for votes"

    def _agents(self):
        root, agents = self._turnkey.root, list(Agent.objects.exclude(state=Agent.State.REVOKED))
        people = root.root_quorum().user_ids
        users = {
            user.user_id: user for user in root.users() if user.user_id not in people and user.user_name != APPROVER
        }
        if strays := users.keys() - {agent.user_id for agent in agents}:
            yield f"Turnkey has users that no agent accounts for: {[users[each].user_name for each in strays]}"
        for agent in agents:
            keys = [key.public_key for key in users[agent.user_id].api_keys] if agent.user_id in users else []
            if agent.state == Agent.State.ACCEPTED and keys != [agent.public_key]:
                yield f"{agent.name} is accepted, but has {len(keys)} keys"
        contents = [(policy.effect, policy.consensus, policy.condition) for policy in root.policies()]
        for content in _repeated([*contents, *(tag.tag_name for tag in root.tags())]):
            yield f"Turnkey has two of {content}"

    def _deliveries(self):
        return [(pod, json.loads(body)) for url, body, pod in self._world.sent if url.endswith("/configure")]

    def _pods(self):
        deliveries = [(pod, delivery["runId"]) for pod, delivery in self._deliveries()]
        for pod in _repeated(pod for pod, _ in deliveries):
            yield f"A pod was configured twice, for {len({run for each, run in deliveries if each == pod})} runs"
        for pod in self._world.pool.survey():
            if pod.claim:
                yield f"The pod of {pod.claim} is left"

    def _turns(self):
        sent = [body for url, body, _ in self._world.sent if url.endswith(a2a.STREAM_PATH)]
        for _ in _repeated(a2a.TurnRequest.from_wire(body).text for body in sent):
            yield "A turn was sent twice"
        asked = [request.prompt for request in self._model.requests]
        for turn in Turn.objects.filter(created_at__gte=self._began, run__erased_at=None):
            answer = "".join(entry.get("text", "") for entry in turn.transcript)
            if "[" not in turn.prompt and asked.count(turn.prompt) > 1:
                yield "The model was asked one turn twice"
            if turn.state == Turn.State.COMPLETED and "[" not in turn.prompt and answer.count(turn.prompt) != 1:
                yield f"A completed turn's answer is {answer!r}"
            if not turn.ended_at:
                yield f"A turn is still {turn.state}"

    def _tokens(self):
        """A token whose reply never arrived cannot be revoked, so it must be shown until it expires."""
        world = self._github.world
        shown = repository_tokens.open_duties().filter(state=Duty.State.DUE, reason_code=github.MINT_REPLY_LOST.code)
        if (live := sum(map(world.is_live, world.tokens.values()))) > shown.count():
            yield f"{live} GitHub tokens work, and {shown.count()} are shown as outstanding"
        self.totals["live tokens shown as outstanding"] += live
        for _, delivery in self._deliveries():
            if (token := delivery.get("repositoryAccessToken")) and world.is_live(world.tokens.get(digest(token))):
                yield "A GitHub token that a pod was given still works"
        if shown.update(expires_at=now() - timedelta(seconds=1), due_at=now()):
            with self._world.unhurt():
                self._try_duties()
        world.tokens.clear()

    def _leftovers(self):
        if (names := _stored()) != self._names:
            yield f"The store gained {names - self._names or 'nothing'} and lost {self._names - names or 'nothing'}"
        for duty in Duty.objects.filter(closed_at=None, created_at__gte=self._began):
            yield f"A duty for a {duty.kind} is still {duty.state}: {duty.reason_code}"
        for run in Run.objects.filter(ended_at=None):
            yield f"A run is still {run.state}"

    def _had_nothing_to_stop(self, operation):
        """Its turn was marked as sent, but had not left. It still could, so only removing the pod stops it."""
        if operation.reason_code != runs.TURN_NOT_STOPPED.code:
            return False
        message_id = UUID(operation.data["turn"]).hex
        first = next((url for url, body, _ in self._world.sent if message_id in str(body)), "")
        return first.endswith(a2a.CANCEL_PATH)

    def _lost_both_deliveries(self, operation):
        """A launch gets one replacement pod. It takes a second worker lost in mid-delivery to use that up."""
        lost = [
            point
            for fault, point, row in self._world.caused[self._faults_before :]
            if row == str(operation.pk) and fault in (Fault.KILL, *PAUSES) and "runs/delivery.py" in str(point.site)
        ]
        return operation.reason_code == pod_reasons.CONFIGURE_REPLY_LOST.code and len(lost) >= 2

    def _operations(self, may_end):
        """Only a service that fails excuses a refusal. Whatever happens to a worker, the work must get done."""
        faults = self._world.caused[self._faults_before :]
        excused = {row for fault, _, row in faults if fault in OF_REMOTES}
        for operation in Operation.objects.filter(created_at__gte=self._began):
            code = operation.reason_code
            self.endings[operation.kind, code or operation.state] += 1
            is_excused = str(operation.pk) in excused or operation.subject_id in self.excused
            is_excused = is_excused or self._had_nothing_to_stop(operation) or self._lost_both_deliveries(operation)
            expected = is_excused or code in may_end or operation.state != Operation.State.REFUSED
            if not operation.ended_at or code == general.INTERNAL_ERROR.code or not expected:
                own = [f"{fault} at {point}" for fault, point, row in faults if row == str(operation.pk)]
                yield f"A {operation.kind} is {operation.state} ({code}), last after {own[-3:]}"
