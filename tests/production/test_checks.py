from dataclasses import replace
from datetime import timedelta

import pytest
from django.core import checks as django_checks
from django.core.management import CommandError

from adminui import production
from adminui.console import certificates, checks
from adminui.production import Kubernetes, Serving


def found(tag=checks.SETTINGS):
    """But for the database's, which depends on where the tests run."""
    findings = django_checks.run_checks(tags=[tag])
    assert all(finding.hint for finding in findings)
    return {finding.id.removeprefix("warmgate."): finding for finding in findings if finding.id != "warmgate.database"}


@pytest.fixture
def replicas(settings, tmp_path):
    settings.SERVING = Serving(replicated=True, proxies=1)
    settings.KUBERNETES = Kubernetes(pools=("agents",), with_local_pool=False, tls_folder=tmp_path / "console")
    settings.ORIGIN, settings.BROKER_URL = "https://warmgate.example.com", "redis://127.0.0.1/0"
    settings.POD_CALLBACK_ORIGIN = "http://warmgate.warmgate.svc:8000"
    settings.ENCRYPTION_KEY = settings.SECRET_KEY = settings.AUDIT_SIGNING_KEY = "k" * 64
    return settings


def test_the_defaults_pass():
    assert found() == found(checks.PODS) == {}


def test_replicas_on_the_defaults_are_told_everything_that_they_lack(settings):
    settings.SERVING = Serving(replicated=True, proxies=0)
    assert set(found()) == {"broker", "encryption_key", "session_key", "audit_key", "origin", "pools"}
    with pytest.raises(CommandError, match="Set CELERY_BROKER_URL"):
        checks.require(checks.SETTINGS)


@pytest.mark.parametrize(
    ("name", "value", "check"),
    [
        ("BROKER_URL", "memory://localhost/", "broker"),
        ("ENCRYPTION_KEY", "", "encryption_key"),
        ("ORIGIN", "warmgate.example.com", "origin"),
        ("ORIGIN", "https://example.com/warmgate", "origin"),
        ("ORIGIN", "http://warmgate.example.com", "proxy"),
        ("SERVING", Serving(replicated=True, proxies=0), "proxy"),
        ("POD_CALLBACK_ORIGIN", "http://localhost:8000", "callback"),
        ("KUBERNETES", Kubernetes(pools=("my_pool",), with_local_pool=False), "pools"),
        ("KUBERNETES", Kubernetes(pools=("agents",), with_local_pool=True), "pools"),
        ("SECRET_STORE", "drawer", "secret_store"),
    ],
)
def test_one_wrong_setting_fails_one_check(replicas, name, value, check):
    assert found() == {}
    setattr(replicas, name, value)
    assert {name: finding.is_serious() for name, finding in found().items()} == {check: True}


def test_a_worker_needs_its_certificate_and_is_warned_before_it_ends(replicas, tmp_path):
    assert found(checks.PODS)["pod_tls"].is_serious()
    certificates.issue(tmp_path, timedelta(days=29))
    assert not found(checks.PODS)["pod_tls"].is_serious()
    certificates.issue(tmp_path, timedelta(days=31))
    assert found(checks.PODS) == {}
    replicas.KUBERNETES = replace(replicas.KUBERNETES, tls_folder=None)
    assert "in the clear" in found(checks.PODS)["pod_tls"].msg


def test_pool_names_are_taken_as_people_type_them_and_never_by_the_demo(monkeypatch):
    monkeypatch.setenv("WARMGATE_KUBERNETES_POOLS", " Agents, gpu;agents\n")
    cluster = production.kubernetes(demo=False)
    assert (cluster.pools, cluster.with_local_pool, cluster.loopback_pods) == (("agents", "gpu"), False, False)
    assert cluster.tls_folder is not None
    assert production.kubernetes(demo=True).pools == ()
