"""Measures upgrade planning and the status report on a generated cluster, and on a tenth of it.

The real modules run as processes. Their kubectl serves pages that were generated beforehand, so the figures hold the
reading and parsing of those, but not the API server's time, nor Ansible's own time for each host.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from plugins.module_utils.cluster.client import PAGE_SIZE
from plugins.module_utils.cluster.rollout.settings import RolloutSettings
from plugins.module_utils.cluster.tokens import OUR_TOKENS, SECRETS
from plugins.module_utils.records import dump
from plugins.plugin_utils.fleet.fleet import Fleet
from plugins.plugin_utils.inventory.groups import Inventory
from plugins.plugin_utils.status.scene import rollout_hosts
from tests.bench.generated_cluster import GeneratedCluster
from tests.bench.generated_fleet import GeneratedFleet
from tests.bench.samples import OURS, PLAN, STATUS, Sample
from tests.bench.stored_pages import page_file
from tests.lab.shell import LabError
from tools.environment import REPOSITORY

PODS_PER_NODE = 30
TARGET = "1.34.3"
KUBECTL = f'#!/bin/sh\nexec "{sys.executable}" -S -m tests.bench.stored_pages "$@"\n'
# A child's peak memory starts at its parent's, so a small process stands between it and the generated cluster.
METER = """import os, sys
usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.executable, [sys.executable, *sys.argv[1:]]), 0)[2]
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=sys.stderr)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    mib: float

    def then(self, later: Cost) -> Cost:
        return Cost(self.seconds + later.seconds, max(self.mib, later.mib))


def write_pages(cluster: GeneratedCluster, folder: Path, down: list[str]) -> int:
    """Returns the bytes of JSON that a pod has on average."""
    limit = {"limit": PAGE_SIZE}
    lists = [
        *("/api/v1/nodes", "/api/v1/pods", "/apis/apps/v1/daemonsets", "/apis/policy/v1/poddisruptionbudgets"),
        *(f"/api/v1/namespaces/{namespace}/pods" for namespace in ("kube-system", "kube-flannel")),
    ]
    addresses = [
        *("/version", "/metrics", "/api/v1/nodes?limit=1"),
        "/api/v1/namespaces/kube-public/configmaps/cluster-info",
        *(f"/api/v1/namespaces/kube-system/configmaps/{name}" for name in cluster.config_maps),
        *(f"{path}?{urlencode(limit)}" for path in lists),
        *(f"/api/v1/pods?{urlencode({**limit, 'fieldSelector': f'spec.nodeName={name}'})}" for name in down),
        f"{SECRETS}?{urlencode({**limit, **OUR_TOKENS})}",
        f"/api/v1/namespaces/kube-system/services?{urlencode({**limit, 'labelSelector': 'k8s-app=kube-dns'})}",
    ]
    for address in addresses:
        for token, text in islice(cluster.pages(address), 1 if address.endswith("limit=1") else None):
            page_file(folder, address + (token and f"&continue={token}")).write_text(text)
    (folder / "kubectl").write_text(KUBECTL)
    (folder / "kubectl").chmod(0o755)
    (folder / "kubeconfig").touch()
    return sum(len(text) for _namespace, _node, text in cluster.pods) // len(cluster.pods)


def run(folder: Path, *arguments: str) -> tuple[str, Cost]:
    variables = {**os.environ, "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    command = [sys.executable, "-S", "-c", METER, *arguments]
    done = subprocess.run(command, cwd=REPOSITORY, env=variables, capture_output=True, text=True, check=True)
    *complaints, figures = done.stderr.splitlines()
    if complaints:
        raise LabError("\n".join(complaints))
    return done.stdout, Cost(*map(float, figures.split()))


def run_module(folder: Path, name: str, **arguments: Any) -> tuple[dict[str, Any], Cost]:
    given = {"kubeconfig": str(folder / "kubeconfig"), "_ansible_no_log": True, **arguments}
    (folder / "arguments.json").write_text(json.dumps({"ANSIBLE_MODULE_ARGS": given}))
    output, cost = run(folder, "-m", f"plugins.modules.{name}", str(folder / "arguments.json"))
    result = json.loads(output)
    if result.get("failed"):
        raise LabError(f"{name} failed: {result['msg']}")
    return result, cost


def plan_upgrade(cluster: GeneratedCluster, folder: Path) -> Cost:
    """Both of the playbook's readings: the snapshot, then the plan."""
    settings = dump(RolloutSettings(kube_drain_delete_emptydir_data=True))
    change = {"version": "1.33.4", "target_version": TARGET, "needs_roll": True, "settings": settings}
    hosts = [
        {"name": name, "node_name": name, "needs_control_plane_upgrade": name.startswith("cp"), **change}
        for name in cluster.nodes
    ]
    controller = {"run": "bench:1:1", "hosts": hosts}
    snapshot_cost = run_module(folder, "kube_cluster_info")[1]
    result, cost = run_module(folder, "kube_rollout", step="plan", state={"job": "upgrade"}, controller=controller)
    if result["plan"]["problems"] or sum(map(len, result["plan"]["waves"])) != len(hosts):
        raise LabError(f"The plan does not take every node: {result['plan']['problems'][:3]}")
    return snapshot_cost.then(cost)


def report_status(fleet: GeneratedFleet, folder: Path) -> Cost:
    """Both of the playbook's readings, then the controller's share: findings, table, page and JSON."""
    hosts = list(fleet.hosts.values())
    snapshot = fleet.snapshot()
    known = Fleet(Inventory([], list(fleet.hosts), [], [], []), snapshot)
    request = json.dumps({"hosts": dump(list(rollout_hosts(known, snapshot, hosts)))})
    snapshot_cost = run_module(folder, "kube_cluster_info")[1]
    result, cost = run_module(folder, "kube_status", request=request)
    (folder / "hosts.json").write_text(json.dumps(dump(hosts)))
    (folder / "snapshot.json").write_text(json.dumps(dump(snapshot)))
    (folder / "reading.json").write_text(result["reading"])
    controller_cost = run(folder, "-m", "tests.bench.status_on_controller", str(folder))[1]
    if sum(bool(node["wave"]) for node in json.loads((folder / "status.json").read_text())["nodes"]) != len(hosts):
        raise LabError("The report does not give every node a wave.")
    return snapshot_cost.then(cost).then(controller_cost)


JOBS: dict[str, Callable[[GeneratedFleet, Path], Cost]] = {PLAN: plan_upgrade, STATUS: report_status}


def measure(node_count: int, rounds: int) -> Iterator[Sample]:
    cluster = GeneratedFleet(node_count, node_count * PODS_PER_NODE)
    cluster.want(TARGET)
    down = list(cluster.nodes)[99::200]
    for name in down:
        cluster.switch_off(name)
    with tempfile.TemporaryDirectory(prefix="mixedfleet-scale-") as scratch:
        pod_bytes = write_pages(cluster, Path(scratch), down)
        print(
            f"{node_count} nodes, {len(down)} of them down; {len(cluster.pods)} pods of {pod_bytes / 1000:.1f} KB; "
            f"{len(cluster.budgets)} budgets",
            flush=True,
        )
        for name, job in list(JOBS.items()) * rounds:
            cost = job(cluster, Path(scratch))
            yield Sample(name, OURS, node_count, cost.seconds, peak_mib=cost.mib)
