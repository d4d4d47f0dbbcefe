"""A stand-in for the scheduler and the kubelet. A pod with Warmgate's image is a real `warmgate-agent host`."""

import base64
import itertools
import subprocess

from tests.fixtures.process import BIN
from tests.on_postgres import free_port

IDLE = "stand-in/idle"
"""An image whose pods are Running and Ready, with nothing listening: the view through a blocked network."""
MISSING = "stand-in/missing"


class Kubelet:
    def __init__(self, cluster):
        self.port = free_port()
        self.slow_to_start = False
        self.slow_to_stop = False
        self.processes = {}
        """By pod uid."""
        self._cluster = cluster
        self._addresses = (f"127.1.{number // 250}.{number % 250 + 1}" for number in itertools.count())
        self._started = {}

    def sync(self, pods):
        for uid in self.processes.keys() - {pod["metadata"]["uid"] for pod in pods}:
            self._stop(uid)
        for pod in pods:
            name, uid = pod["metadata"]["name"], pod["metadata"]["uid"]
            if "deletionTimestamp" in pod["metadata"]:
                if not self.slow_to_stop:
                    self._stop(uid)
                    options = {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}}
                    self._cluster.request("DELETE", f"pods/{name}", options)
            elif (status := self._status(pod)) and status != self._started.get(uid):
                self._cluster.call("PATCH", f"pods/{name}/status", {"metadata": {"uid": uid}, "status": status})
                self._started[uid] = status

    def close(self):
        for uid in list(self.processes):
            self._stop(uid)

    def _status(self, pod):
        uid, container = pod["metadata"]["uid"], pod["spec"]["containers"][0]
        if "nodeName" not in pod["spec"]:
            return {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}
        if container["image"] == MISSING:
            return _status("Pending", container, {"waiting": {"reason": "ImagePullBackOff"}})
        if uid not in self._started and self.slow_to_start:
            return None
        address = self._started[uid]["podIP"] if uid in self._started else next(self._addresses)
        where = {"podIP": address, "podIPs": [{"ip": address}]}
        if container["image"] != IDLE:
            log = self._cluster.folder / "pods" / uid / "log"
            process = self.processes.get(uid) or self._start(pod, address, log)
            if process.poll() is not None:
                end = {"exitCode": abs(process.returncode), "reason": "Error", "message": log.read_text()[-2048:]}
                return _status("Failed", container, {"terminated": end}) | where
            if "In standby" not in log.read_text():
                return _status("Running", container, {"running": {}}) | where
        return _status("Running", container, {"running": {}}, ready=True) | where

    def _start(self, pod, address, log):
        """It runs the template's command with the template's Secret, and an environment of its own."""
        folder, container = log.parent, pod["spec"]["containers"][0]
        folder.mkdir(parents=True)
        secret = next(volume["secret"]["secretName"] for volume in pod["spec"]["volumes"] if "secret" in volume)
        for name, content in self._cluster.call("GET", f"secrets/{secret}")["data"].items():
            (folder / name).write_bytes(base64.b64decode(content))
        (folder / "workspace").mkdir()
        program, *arguments = container["args"]
        arguments += [f"--bind={address}", f"--port={self.port}", "--scratch-root=workspace"]
        arguments += ["--tls-cert=tls.crt", "--tls-key=tls.key", "--tls-ca=ca.crt"]
        with log.open("w") as output:
            process = subprocess.Popen(
                [BIN / program, *arguments],
                cwd=folder,
                env={"HOME": str(folder), "TMPDIR": str(folder), "PATH": "/usr/bin:/bin"},
                stdout=output,
                stderr=output,
            )
        self.processes[pod["metadata"]["uid"]] = process
        return process

    def _stop(self, uid):
        if process := self.processes.pop(uid, None):
            process.kill()
            process.wait()


def _status(phase, container, state, *, ready=False):
    own = {"name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0}
    return {
        "phase": phase,
        "conditions": [{"type": "Ready", "status": str(ready)}],
        "containerStatuses": [{**own, "ready": ready, "state": state}],
    }
