"""Credentials, and the API server's passing refusals."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from adminui.clients.kubernetes.api import CLAIMS, WARM_POOLS
from adminui.clients.kubernetes.objects import Claim
from adminui.runs.pools.kubernetes import api_for
from tests.cluster.support import bound, claim, code_of
from tests.waiting import until

FLOW = "/apis/flowcontrol.apiserver.k8s.io/v1"


def read(api):
    return code_of(api.get, WARM_POOLS, "agents")


@pytest.fixture
def with_kubeconfig(cluster, in_cluster, tmp_path):
    return lambda user, **server: api_for(
        replace(in_cluster, kubeconfig=cluster.kubeconfig(tmp_path / "config", user, **server))
    )


def test_a_rotated_service_account_token_is_picked_up(cluster, in_cluster):
    api, token = api_for(in_cluster), in_cluster.account_folder / "token"
    assert read(api) is None
    token.write_text("expired")
    assert read(api) == "kubernetes_unauthorized"
    token.write_text(f"{cluster.token()}\n")
    assert read(api) is None
    token.unlink()
    assert read(api) == "kubernetes_no_credentials"


def test_a_kubeconfig_is_read_again_when_its_token_is_refused(cluster, with_kubeconfig, tmp_path):
    api = with_kubeconfig({"token": "expired"})
    assert read(api) == "kubernetes_unauthorized"
    cluster.kubeconfig(tmp_path / "config", {"token": cluster.token()})
    assert read(api) is None


def test_an_exec_plugin_is_run_again_once_its_token_has_expired(cluster, with_kubeconfig, tmp_path):
    version, runs = "client.authentication.k8s.io/v1", tmp_path / "runs"
    status = {"token": cluster.token(), "expirationTimestamp": "2020-01-01T00:00:00Z"}
    reply = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
    script = f"open({str(runs)!r}, 'a').write('.'); print({reply!r})"
    api = with_kubeconfig({"exec": {"apiVersion": version, "command": sys.executable, "args": ["-c", script]}})
    assert read(api) is None
    before = runs.read_text()
    assert (read(api), runs.read_text()) == (None, before + ".")


def test_a_client_certificate_signs_in(cluster, with_kubeconfig):
    files = cluster.tls / "console"
    api = with_kubeconfig({"client-certificate": str(files / "tls.crt"), "client-key": str(files / "tls.key")})
    assert read(api) == "kubernetes_forbidden"  # known, though bound to no role


def test_the_servers_certificate_is_checked_against_the_given_name_and_authority(cluster, with_kubeconfig):
    user = {"token": cluster.token()}
    assert read(with_kubeconfig(user, **{"tls-server-name": "kubernetes.default"})) is None
    assert read(with_kubeconfig(user, **{"tls-server-name": "elsewhere"})) == "kubernetes_untrusted"
    stranger = str(cluster.tls / "ca" / "tls.crt")
    assert read(with_kubeconfig(user, **{"certificate-authority": stranger})) == "kubernetes_untrusted"


def test_the_environments_proxy_and_authorities_are_ignored(cluster, in_cluster, with_kubeconfig, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", cluster.url.replace("https", "http"))  # which is no proxy
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(cluster.tls / "ca" / "tls.crt"))
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    assert read(api_for(in_cluster)) is read(with_kubeconfig({"token": cluster.token()})) is None


def test_a_kubeconfig_that_cannot_be_read_is_named_and_not_quoted(in_cluster, tmp_path):
    (tmp_path / "config").write_text("token: [a-secret-marker")
    with pytest.raises(Exception, match="kubernetes_no_credentials") as refused:
        api_for(replace(in_cluster, kubeconfig=tmp_path / "config")).get(WARM_POOLS, "agents")
    assert "a-secret-marker" not in str(refused.value)


def test_a_watch_from_too_old_a_version_has_its_reason_and_the_pool_reads_afresh(make_pool, in_cluster):
    pool = make_pool(warm=1)
    name = claim(pool)
    pod = bound(pool, name)
    assert code_of(list, api_for(in_cluster).watch(CLAIMS, name, after="1", seconds=5)) == "kubernetes_view_expired"
    pool._just_made[name] = replace(Claim.of(api_for(in_cluster).get(CLAIMS, name)), version="1", ready=False)
    assert pool.resolve(name) == pod


def test_a_delete_with_another_uid_removes_nothing(cluster, make_pool, in_cluster):
    name = claim(make_pool())
    assert api_for(in_cluster).delete(CLAIMS, name, uid="an-earlier-claim") is None
    assert "deletionTimestamp" not in cluster.get(f"sandboxclaims/{name}")["metadata"]


@pytest.fixture
def throttled(cluster):
    limits = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    worker = {"kind": "ServiceAccount", "serviceAccount": {"namespace": "warmgate", "name": "warmgate-worker"}}
    anything = {key: ["*"] for key in ("verbs", "apiGroups", "resources", "namespaces")}
    specs = {
        "prioritylevelconfigurations": {"type": "Limited", "limited": limits},
        "flowschemas": {
            "priorityLevelConfiguration": {"name": "test"},
            "matchingPrecedence": 100,
            "rules": [{"subjects": [worker], "resourceRules": [anything]}],
        },
    }
    for plural, spec in specs.items():
        cluster.call("POST", f"{FLOW}/{plural}", {"metadata": {"name": "test"}, "spec": spec})
    yield
    for plural in reversed(specs):
        cluster.call("DELETE", f"{FLOW}/{plural}/test")


def test_throttling_has_its_own_reason(make_pool, controller, throttled):
    pool = make_pool()
    claim(pool)
    with controller.stopped(), ThreadPoolExecutor(24) as threads:
        codes = until(lambda: set(threads.map(lambda _: code_of(claim, pool), range(24))) - {None}, timeout=30)
        controller.cluster.call("DELETE", "sandboxclaims")
    assert codes == {"kubernetes_throttled"}
