"""`warmgate serve` with nothing prepared, beside stand-ins that were started by hand."""

import json
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.fixtures.process import BIN, Console

pytestmark = pytest.mark.slow

LONG = "an-agent-with-a-name-as-long-as-names-are-ever-allowed-to-be"


@pytest.fixture
def serve(tmp_path):
    console = Console(tmp_path, "serve").start()
    yield console
    assert console.stop() == 0
    assert "Traceback" not in console.log.read_text()


@pytest.fixture
def stand_in(serve):
    started = []

    def start(*arguments):
        command = [BIN / "warmgate", "standin", *arguments, "--port", "0"]
        started.append(subprocess.Popen(command, env=serve.environment, stdout=subprocess.PIPE))
        return json.loads(started[-1].stdout.readline())

    yield start
    for process in started:
        process.terminate()
        process.communicate()


def first_admin(serve, sign_in):
    return sign_in(serve.url, "admin", re.search(r"Password +(\S+)", serve.log.read_text())[1])


def follow_the_checklist(page, stand_in, host, model, prompt):
    def next_errand(title):
        page.locator("#next-errand").get_by_role("link", name=title).click()

    def send(button, fields):
        for label, text in fields.items():
            page.get_by_label(label, exact=True).fill(text)
        page.get_by_role("button", name=button, exact=True).click()

    state = page.locator("h1 .state")
    page.locator("#errands").get_by_role("link", name="Start").click()
    send("Make Warmgate's key", {})
    turnkey = stand_in("turnkey", "--root-public-key", page.locator("#register pre").inner_text())
    where = {"Organization id": turnkey["organizationId"], "Turnkey's address": turnkey["url"]}
    send("Check the connection", where | {"Requests a second": "60"})
    expect(state).to_have_text("Connected")

    next_errand("Provision an agent")
    send("Provision", {"Name": LONG, "Public key": host.key()})
    expect(state).to_have_text("Accepted")

    next_errand("Add a model provider")
    page.get_by_role("link", name="Add a provider").first.click()
    send("Add and test", {"Name": LONG, "URL": model["url"], "Model": model["model"], "API key": model["key"]})
    expect(state).to_have_text("Test passed", timeout=60_000)
    send("Grant", {})

    next_errand("Launch a run")
    send("Launch", {"Prompt": prompt})
    expect(state).to_have_text("Ready", timeout=90_000)
    return page.locator(".answer").inner_text()


def test_the_checklist_leads_the_first_admin_to_a_first_run(serve, sign_in, stand_in, agent_command):
    page, host = first_admin(serve, sign_in), agent_command("enroll", serve.url)
    assert "stand-in" not in page.content()
    assert "Hello at last." in follow_the_checklist(page, stand_in, host, stand_in("model"), "Hello at last.")
    page.goto("/")
    expect(page.locator("#errands")).to_have_count(0)

    assert "Another Warmgate is using" in serve.run("serve", "--port", "0").stderr
    assert "holds real data" in serve.run("demo").stderr
    assert (serve.home / "db.sqlite3").stat().st_mode & 0o077 == 0
