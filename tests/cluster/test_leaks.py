"""The leak sweep, over what only a cluster has."""

import json

from adminui.runs import release, transcript
from tests.cluster.support import reach
from tests.leaks.world import add_process, watch

__all__ = ["watch"]

KINDS = ("sandboxclaims", "sandboxes", "sandboxtemplates", "sandboxwarmpools", "pods", "configmaps", "events")


def test_no_secret_is_in_an_object_or_in_a_pods_environment_arguments_or_log(
    watch, make_pool, cluster, controller, launch, worker, signed_in, in_cluster
):
    watch.plant((in_cluster.account_folder / "token").read_text(), "the service account")
    run = launch("[stand-in: echo-key]", pool=make_pool(image=None).name, purpose="OperatorAssistant")
    reach(worker, run, "ready")
    assert "[masked]" in transcript.answer(run.turns.get())
    for kind in (*KINDS, "secrets"):
        for found in cluster.list(kind):
            watch.seen.add("Kubernetes object", kind, json.dumps(found))
    add_process(watch.seen, controller.kubelet.processes[run.pod_uid].pid)
    for log in cluster.folder.rglob("*.log"):
        watch.seen.add("log", log.name, log.read_bytes())
    for page in ("/pods/", f"/runs/{run.pk}/", "/health/"):
        signed_in("admin").get(page)
    release.end(run)
    reach(worker, run, "released")
    assert watch.leaks() == []
    assert watch.seen.items["Kubernetes object"] >= 5
    print(f"{len(watch.secrets)} secrets:", watch.seen.items)
