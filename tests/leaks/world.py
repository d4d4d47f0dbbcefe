"""A console with one of everything, set up through its API, whose every remote can be made to echo."""

import secrets
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from celery import current_app

from adminui.capabilities import copilot as device_flow
from adminui.capabilities.models import Provider
from adminui.clients.http import session
from adminui.demo.standins.receiver import StandInReceiver
from adminui.operations import queues
from adminui.runs.models import Run
from tests.fixtures.people import PASSWORD
from tests.leaks.remotes import Bystander, Careless
from tests.leaks.watch import Watch
from tests.waiting import until

ROLES = ("admin", "operator", "auditor", "support")


@pytest.fixture
def watch(database, monkeypatch):
    watch = Watch(monkeypatch)
    yield watch
    watch.stop()


@pytest.fixture
def world(watch, request):
    world = World(watch, request.getfixturevalue)
    yield world
    for remote in (*world.remotes.values(), world.bystander):
        threading.Thread(target=remote.server.stop, daemon=True).start()


class World:
    def __init__(self, watch, fixture):
        self.watch, self.fixture, self.bystander = watch, fixture, Bystander()
        self.turnkey, self.github, self.model, self.worker = map(fixture, ("turnkey", "github", "model", "worker"))
        self.receiver = StandInReceiver()
        behind = {"turnkey": self.turnkey, "github": self.github, "model": self.model, "receiver": self.receiver}
        self.remotes = {name: Careless(each.app, self.bystander) for name, each in behind.items()}
        self.turnkey.url = self.remotes["turnkey"].url
        for name in ("no_retry_waits", "origin", "pool"):
            fixture(name)
        self.pages = {role: fixture("signed_in")(role) for role in ROLES}
        self.programs = {role: fixture("api")(role) for role in ROLES}
        watch.plant(PASSWORD, "a password")
        self.agent = fixture("accepted_agent")
        fixture("desk")
        self._connect_sources()
        hook = {"url": f"{self.remotes['receiver'].url}/{self.marker('a webhook URL')}", "secret": self.receiver.secret}
        self.webhook = self.post("/webhooks", **hook, topics=["drift", "refusals", "approvals", "cleanup"])

    def marker(self, origin):
        """It has characters that URLs and base64 treat specially."""
        return self.watch.plant(f"{secrets.token_hex(12)}+/{secrets.token_hex(12)}=", origin)

    def post(self, path, **body):
        """Asks as the admin and does the work that follows. A refusal is a reply like any other."""
        reply = self.programs["admin"].post(f"/api/v1{path}", body)
        assert reply.status_code not in (404, 422), (path, reply.text)
        self.worker.drain()
        return reply.json() if reply.content else None

    def _connect_sources(self):
        self.model.key = self.marker("a provider's key")
        self.byok = {"base_url": f"{self.remotes['model'].url}/v1", "model": self.model.name}
        self.byok |= {"api_key": f" {self.model.key}\r\n", "headers": {"X-Team-Token": self.marker("a header")}}
        self.provider = self.post("/providers", name="demo", **self.byok)
        app_id, key = self.github.add_app()
        self.app_key = {"app_id": app_id, "private_key": key.get_secret_value()}
        self.app = self.post("/github-apps", **self.app_key, github_url=self.remotes["github"].url)
        self.repository = self.post("/repositories", name="acme/website", app=self.app["id"], access="write")
        self.copilot = self.authorize("copilot")
        for source in ("demo", "acme/website", "copilot"):
            assert self.post("/grants", source=source, tag="agent").get("id")

    def authorize(self, name):
        where = {"client_id": self.github.client_id, "github_url": self.remotes["github"].url}
        added = self.post("/providers/copilot", name=name, **where)
        if prompt := device_flow.prompt(Provider.objects.get(pk=added["id"])):
            self.github.answer(prompt["user_code"])
            self.worker.skip_ahead()
        return added

    def create_app(self):
        """Through a manifest, as a browser would."""
        admin, form = self.pages["admin"], {"name": secrets.token_hex(8), "github_url": self.remotes["github"].url}
        page = admin.post("/capabilities/github-apps/new/", form).url
        self.worker.drain()
        handed = admin.get(page).context["manifest"]
        action = handed["action"].replace(self.remotes["github"].url, self.github.url)
        back = urlsplit(
            session().post(action, {"manifest": handed["manifest"], "confirmed": "yes"}).headers["Location"]
        )
        admin.get(back.path, dict(parse_qsl(back.query)))
        self.worker.drain()

    def launch(self, prompt="Say hello.", **options):
        run = self.post("/runs", **{"agent": self.agent.name, "provider": "demo", "prompt": prompt, **options})
        return Run.objects.get(pk=run["id"])

    def release(self, run):
        self.post(f"/runs/{run.pk}/release")
        until(lambda: self.worker.skip_ahead() or run.row.get().ended_at)

    def beat(self):
        """Each piece of periodic work, once."""
        for name in queues._schedule:
            current_app.tasks[name].run()
        self.worker.drain()

    def collect(self):
        """Adds what the watch cannot see pass: the database's files, webhooks, and the pods as they stand."""
        seen, pool = self.watch.seen, self.fixture("_local_pool")
        for file in self.fixture("settings").HOME.glob("*.sqlite3*"):
            seen.add("database file", file.name, file.read_bytes())
        for headers, body in self.remotes["receiver"].received:
            seen.add("webhook", "", f"{headers}\n{body.decode()}")
        for pod in pool.survey():
            add_process(seen, pod.pid)
        with suppress(FileNotFoundError):  # a warm pod is being replaced
            seen.add_files("pod file", pool._nursery.folder)
        for pod in pool._nursery._pods:
            self.watch.plant(pod.configure_secret.get_secret_value(), "a pod's configure secret")


def add_process(seen, pid):
    """Its arguments and environment, and those of its descendants."""
    with suppress(FileNotFoundError, ProcessLookupError):
        for part in ("cmdline", "environ"):
            with suppress(PermissionError):
                seen.add(f"process {part}", pid, Path(f"/proc/{pid}/{part}").read_bytes())
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                add_process(seen, child)
