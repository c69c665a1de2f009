"""Counts a playbook's requests to the API server, from the server's own audit log."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from tests.lab import hosts, processes
from tests.lab.api import Lab, eventually
from tests.lab.layout import Host, LabFolder

MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml"
FOLDER = "/var/log/kubernetes-audit"
# Playbooks use admin.conf. Kubelets, controllers and a joining host's kubeadm are other users.
POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["ResponseStarted", "ResponseComplete", "Panic"],
    "rules": [{"level": "Metadata", "users": ["kubernetes-admin"]}],
}
READING_VERBS = {"get", "list", "watch"}
RESTART_SECONDS = 180

Event = dict[str, Any]


def with_audit_log(pod: dict[str, Any]) -> dict[str, Any]:
    (container,) = pod["spec"]["containers"]
    flags = [f"--audit-policy-file={FOLDER}/policy.json", f"--audit-log-path={FOLDER}/log", "--audit-log-maxsize=4096"]
    container["command"] += flags
    container["volumeMounts"].append({"name": "audit", "mountPath": FOLDER})
    pod["spec"]["volumes"].append({"name": "audit", "hostPath": {"path": FOLDER}})
    return pod


def reads_and_writes(events: Sequence[Event]) -> tuple[int, int]:
    """A dry run stores nothing, so it is a read."""
    reads = sum(event["verb"] in READING_VERBS or "dryRun=All" in event["requestURI"] for event in events)
    return reads, len(events) - reads


def listing(events: Sequence[Event]) -> str:
    return "".join(f"{event['requestReceivedTimestamp']} {event['verb']} {event['requestURI']}\n" for event in events)


class AuditLog:
    def __init__(self, lab: Lab) -> None:
        """Restart each API server with an audit log, unless it has one."""
        self._lab, self._servers = lab, LabFolder(lab.path).hosts("cp")
        for server in self._servers:
            manifest = hosts.run_on(server, "cat", MANIFEST)
            if FOLDER not in manifest:
                self._restart(server, with_audit_log(yaml.safe_load(manifest)))

    def position(self) -> list[int]:
        return [self._file(server).stat().st_size for server in self._servers]

    def since(self, position: list[int]) -> list[Event]:
        lines = []
        for server, offset in zip(self._servers, position, strict=True):
            with self._file(server).open("rb") as log:
                log.seek(offset)
                lines += log.readlines()
        return [json.loads(line) for line in lines]

    def _file(self, server: Host) -> Path:
        return Path(f"/proc/{processes.pid_of(server.folder)}/root{FOLDER}/log")

    def _restart(self, server: Host, pod: dict[str, Any]) -> None:
        hosts.put(server, f"{FOLDER}/policy.json", json.dumps(POLICY))
        hosts.put(server, MANIFEST, yaml.safe_dump(pod), mode="600")
        eventually(
            lambda: self._file(server).exists() and self._lab.kubectl("get", "--raw", "/readyz"), RESTART_SECONDS
        )
        # These lose their leases while the API server is away, and a join waits for both.
        for name in ("kube-controller-manager", "kube-scheduler"):
            self._await_renewal(name)

    def _await_renewal(self, lease: str) -> None:
        def renewed() -> str:
            return str(self._lab.get("lease", "--namespace=kube-system", lease)["spec"]["renewTime"])

        before = renewed()
        eventually(lambda: renewed() != before, RESTART_SECONDS)
