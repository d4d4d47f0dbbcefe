"""Warmgate as its users install it, run from a folder outside the checkout. This needs a package index."""

import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.end_to_end import test_main_job as main_job
from tests.fixtures import identity, process

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.timeout(900)


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(params=["wheel", "git"])
def programs(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", ROOT)
        [source] = tmp_path.glob("dist/*.whl")
    venv.create("installed", with_pip=True)
    programs = tmp_path / "installed/bin"
    run(programs / "pip", "install", "--quiet", source)
    for module in (identity, process):
        monkeypatch.setattr(module, "BIN", programs)
    return programs


def test_an_installed_warmgate_does_the_main_job(programs, tmp_path, sign_in, agent_command):
    assert (
        run(programs / "warmgate", "--version").split()[1] == run(programs / "warmgate-agent", "--version").split()[1]
    )
    demo = process.Console(tmp_path).start()
    try:
        main_job.test_in_the_browser_an_agent_is_provisioned_and_its_run_streamed_and_released(
            demo, sign_in, agent_command
        )
    finally:
        demo.stop()
    assert "Traceback" not in demo.log.read_text()

    script = "import sys, agenthost.commands.enroll, agenthost.commands.host; print(*sys.modules)"
    assert not {"django", "adminui"} & set(run(programs / "python", "-c", script).split())
