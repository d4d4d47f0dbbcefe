"""The deployment files. Applying them is part of starting the cluster, and a warning there fails every test."""

import json
import shutil
import subprocess

import pytest
import yaml

from tests.cluster.production import KEYS
from tests.servers import programs
from tests.servers.cluster import NAMESPACE, ROOT
from tests.servers.replicas import Replicas

APPS = "/apis/apps/v1/namespaces/warmgate"


def may(cluster, account, verb, resource, namespace=NAMESPACE):
    resource, _, group = resource.partition(".")
    resource, _, subresource = resource.partition("/")
    asked = {"namespace": namespace, "verb": verb, "group": group, "resource": resource, "subresource": subresource}
    review = {"spec": {"user": f"system:serviceaccount:warmgate:{account}", "resourceAttributes": asked}}
    return cluster.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"]


def test_only_workers_have_rights_and_none_to_secrets_or_to_a_pods_insides(cluster):
    claims = "sandboxclaims.extensions.agents.x-k8s.io"
    assert may(cluster, "warmgate-worker", "create", claims)
    assert not may(cluster, "warmgate-worker", "create", claims, "default")
    assert not may(cluster, "warmgate", "get", claims)
    for verb, resource in [("get", "secrets"), ("create", "pods"), ("create", "pods/exec"), ("patch", claims)]:
        assert not may(cluster, "warmgate-worker", verb, resource)


def test_every_name_that_a_workload_mounts_or_reads_exists(cluster):
    workloads = [*cluster.list(f"{APPS}/deployments"), *cluster.list(f"{APPS}/statefulsets")]
    pods = [("warmgate", workload["spec"]["template"]["spec"]) for workload in workloads]
    pods.append((NAMESPACE, cluster.get("sandboxtemplates/agents")["spec"]["podTemplate"]["spec"]))
    for namespace, pod in pods:
        (container,) = pod["containers"]
        names = [f"secrets/{volume['secret']['secretName']}" for volume in pod["volumes"] if "secret" in volume]
        for source in container.get("envFrom", []):
            names += [f"{kind.removesuffix('Ref').lower()}s/{ref['name']}" for kind, ref in source.items()]
        assert names
        assert [name for name in names if not cluster.get(f"/api/v1/namespaces/{namespace}/{name}")] == []
        assert container["image"] == "registry.example.com/warmgate:0.1.0"


def test_a_workers_data_folder_outlasts_its_pod(cluster):
    (workers,) = [each["spec"] for each in cluster.list(f"{APPS}/statefulsets")]
    pod = workers["template"]["spec"]
    (data,) = [mount["name"] for mount in pod["containers"][0]["volumeMounts"] if mount["mountPath"] == "/data"]
    assert [claim["metadata"]["name"] for claim in workers["volumeClaimTemplates"]] == [data]
    assert data not in [volume["name"] for volume in pod["volumes"]]
    assert workers["persistentVolumeClaimRetentionPolicy"] == {"whenDeleted": "Retain", "whenScaled": "Retain"}


def test_the_manifests_settings_pass_the_deploy_check(cluster, tmp_path):
    (settings,) = [made["data"] for made in cluster.list("/api/v1/namespaces/warmgate/configmaps")]
    (ingress,) = cluster.list("/apis/networking.k8s.io/v1/namespaces/warmgate/ingresses")
    assert f"https://{ingress['spec']['rules'][0]['host']}" == settings["WARMGATE_ORIGIN"]
    secrets = dict.fromkeys(KEYS, "0123456789" * 6) | {
        "DATABASE_URL": "postgres://127.0.0.1/unused",
        "CELERY_BROKER_URL": "redis://127.0.0.1/0",
        "WARMGATE_KUBERNETES_TLS_DIR": str(cluster.tls / "console"),
    }
    checked = Replicas(tmp_path, settings | secrets).run("check", "--deploy", "--fail-level=WARNING")
    assert checked.returncode == 0, checked.stderr


def test_the_component_for_commands_gives_a_pod_that_the_api_server_takes(cluster):
    overlay = cluster.folder / "deploy" / "overlay"
    overlay.mkdir()
    (overlay / "kustomization.yaml").write_text("resources: [../kubernetes]\ncomponents: [../kubernetes-commands]\n")
    built = yaml.safe_load_all(cluster.kubectl("kustomize", overlay))
    pod = next(item for item in built if item["kind"] == "SandboxTemplate")["spec"]["podTemplate"]
    pod["metadata"]["name"] = "trial"
    made = cluster.call("POST", "/api/v1/namespaces/default/pods", pod, dryRun="All", fieldValidation="Strict")
    assert (made["spec"]["hostUsers"], made["spec"]["containers"][0]["securityContext"]["procMount"]) == (
        False,
        "Unmasked",
    )


@pytest.mark.parametrize("left_out", [None, "WARMGATE_ENCRYPTION_KEY"])
def test_the_compose_file_is_valid_and_will_not_start_without_its_keys(tmp_path, left_out):
    shutil.copy(ROOT / "deploy" / "compose.yaml", tmp_path)
    values = dict.fromkeys([*KEYS, "POSTGRES_PASSWORD"], "0123456789" * 6) | {"WARMGATE_HOST": "warmgate.example.com"}
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in values.items() if name != left_out))
    command = [programs.find("docker-compose"), "config", "--format=json"]
    read = subprocess.run(command, cwd=tmp_path, env={"HOME": str(tmp_path)}, capture_output=True, text=True)
    if left_out:
        assert (read.returncode, left_out in read.stderr) == (1, True)
    else:
        settings = json.loads(read.stdout)["services"]["console"]["environment"]
        checked = Replicas(tmp_path, settings).run("check", "--deploy", "--fail-level=WARNING")
        assert checked.returncode == 0, checked.stderr
