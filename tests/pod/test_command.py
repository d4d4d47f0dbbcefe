"""`warmgate-agent host` as a process: alone, and under mTLS."""

import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
import requests
import trustme

from adminui.clients.agenthost import AgentHostClient, PodTls
from adminui.clients.http import session
from adminui.reasons import pod as reasons
from agenthost.wire.a2a import TurnRequest
from agenthost.wire.configure import ConfigureRequest
from tests.pod.support import RUN, TOKEN, Driver, first_delta, refusal

pytestmark = pytest.mark.slow

HOST = [sys.executable, "-m", "agenthost", "host", "--bind", "127.0.0.1", "--port", "0"]


@contextmanager
def running(*flags):
    with subprocess.Popen([*HOST, *flags], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def issue(folder, authority, name):
    """As upstream's script does, it gives a client only a common name."""
    leaf = authority.issue_cert("unused.example" if "worker" in name else name, common_name=name)
    files = PodTls(*(folder / f"{id(authority)}-{name}.{kind}" for kind in ("ca", "crt", "key")))
    authority.cert_pem.write_to_path(files.ca)
    leaf.cert_chain_pems[0].write_to_path(files.certificate)
    leaf.private_key_pem.write_to_path(files.key)
    return files


def tls_flags(files):
    return ["--tls-cert", files.certificate, "--tls-key", files.key, "--tls-ca", files.ca]


def test_alone_it_answers_with_a_run_id_a_token_and_a_provider_and_stops_cleanly(model):
    with running("--insecure-http") as (process, url):
        client = AgentHostClient(url)
        request = ConfigureRequest(run_id=RUN, turn_bearer_token=TOKEN, byok_provider_configuration=model.provider())
        directory = Path(client.configure(request))
        assert "> Hi" in list(client.stream_turn(TOKEN, TurnRequest(run_id=RUN, text="Hi")))[-1].answer

        held = iter(client.stream_turn(TOKEN, TurnRequest(run_id=RUN, text="[stand-in: hold]")))
        first_delta(held)
        process.terminate()
        assert refusal(list, held).reason is reasons.TURN_CANCELLED
        assert process.wait(30) == 0
    assert not directory.exists()


def test_under_mtls_only_the_launcher_gets_in_and_only_to_a_real_pod(tmp_path, model, callback):
    authority = trustme.CA()
    pod, launcher = (issue(tmp_path, authority, name) for name in ("agentweaver-agenthost", "agentweaver-worker"))
    stranger = issue(tmp_path, trustme.CA(), "agentweaver-worker")
    with running(*tls_flags(pod)) as (_, url):
        driver = Driver(url, model.provider(), callback.url)
        for wrong in (replace(launcher, ca=stranger.ca), replace(launcher, server_name="other"), None):
            assert refusal(AgentHostClient(url, tls=wrong).health).reason is reasons.POD_TLS_FAILED
        missing = AgentHostClient(url, tls=replace(launcher, key=tmp_path / "absent"))
        assert refusal(missing.health).reason is reasons.POD_TLS_FAILED
        for intruder in (pod, replace(stranger, ca=launcher.ca)):
            refusal(AgentHostClient(url, tls=intruder).configure, driver.request())
        with pytest.raises(requests.ConnectionError):
            session().get(url.replace("https", "http") + "/healthz")

        driver.client = AgentHostClient(url, tls=launcher)
        assert driver.client.health() == "standby"
        driver.configure()
        assert "> Hello" in driver.ask()[-1].answer


def test_without_certificates_it_exits_with_one_line(tmp_path):
    files = PodTls(tmp_path / "ca.crt", tmp_path / "tls.crt", tmp_path / "tls.key")
    done = subprocess.run([*HOST, *tls_flags(files)], capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert str(files.key) in line
    assert "--insecure-http" in line
