"""A real `warmgate serve`, set up through its API against the stand-ins for Turnkey and a model."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from agenthost.identity.console import Console as HostsConsole
from agenthost.identity.host import Host
from agenthost.identity.profiles import Profiles
from benchmarks.sites import BIN, Site
from tests.fixtures.model import ServedModel
from tests.fixtures.turnkey import TurnkeyOrganization
from tests.waiting import until

PATIENCE = 240


@contextmanager
def program(*command: str | Path, says: str, environment: dict[str, str]) -> Iterator[tuple[int, str]]:
    """Yields its process id and its output, once that holds these words."""
    with tempfile.NamedTemporaryFile("a") as log:
        output = Path(log.name).read_text
        with subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process:
            try:
                until(lambda: says in output() or process.poll() is not None, timeout=PATIENCE)
                assert says in output(), output()
                yield process.pid, output()
            finally:
                process.terminate()
        assert "Traceback" not in output(), output()


class Console:
    def __init__(self, site: Site, running: ExitStack, **settings: str) -> None:
        serve = BIN / "warmgate", "serve", "--port=0"
        process = running.enter_context(ExitStack())
        self.stop = process.close
        self.pid, said = process.enter_context(program(*serve, says="Ctrl-C", environment=site.environment | settings))
        self.url = re.findall(r"ready at (\S+)", said)[0]
        self.site, self.turnkey, self._running = site, TurnkeyOrganization(), running
        running.callback(self.turnkey.close)
        self._http = requests.Session()
        self._http.trust_env = False
        self._http.mount("http://", HTTPAdapter(pool_maxsize=100))
        self._http.headers["Authorization"] = f"Bearer {site.warmgate('token', 'create', 'admin')}"

    def _call(self, method: str, path: str, body: object = None) -> Any:
        reply = self._http.request(method, f"{self.url}/api/v1/{path}", json=body, timeout=PATIENCE)
        assert reply.ok, (path, reply.text)
        return reply.json()

    def get(self, path: str) -> Any:
        return self._call("GET", path)

    def post(self, path: str, **body: object) -> Any:
        return self._call("POST", path, body)

    def wait(self, path: str, wanted: str, field: str = "state") -> Any:
        def reached() -> Any:
            seen = self.get(path)
            assert seen["state"] not in ("refused", "failed"), seen
            return seen[field] == wanted and seen

        return until(reached, timeout=PATIENCE)

    def connect(self) -> None:
        turnkey = self.turnkey
        turnkey.add_root_user("warmgate", self.post("organization/key")["public_key"])
        where = {"organization_id": turnkey.organization_id, "base_url": turnkey.url}
        self.wait(
            f"organization/changes/{self.post('organization/connect', **where, requests_per_second=10_000)['id']}",
            "done",
        )

    def provision(self, names: list[str]) -> None:
        """In one batch. Their hosts run on this thread."""
        homes = self.site.home.parent / "hosts"
        hosts = [Host(HostsConsole(self.url), Profiles(homes / name), "agent") for name in names]
        keys = [host.profiles.ensure(host.name).key.public_key for host in hosts]
        self.post("agents/batches", agents="\n".join(map(" ".join, zip(names, keys, strict=True))))

        def all_accepted() -> bool:
            hosts[:] = [host for host in hosts if not (standing := host.exchange()) or standing.state != "accepted"]
            return not hosts

        until(all_accepted, timeout=PATIENCE)

    def add_provider(self) -> None:
        model = ServedModel()
        self._running.enter_context(model.server)
        provider = self.post("providers", name="model", base_url=model.url, model=model.name, api_key=model.key)
        self.post("grants", source="model", tag="agent")
        self.wait(f"providers/{provider['id']}", "passed", "test_state")

    def launch(self, prompt: str = "1", agent: str = "agent-0", pool: str = "") -> str:
        return str(self.post("runs", agent=agent, provider="model", prompt=prompt, pool=pool)["id"])

    def release(self, runs: list[str]) -> None:
        for run in runs:
            self.post(f"runs/{run}/release")
        for run in runs:
            self.wait(f"runs/{run}", "released")

    def megabytes(self) -> float:
        return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024
