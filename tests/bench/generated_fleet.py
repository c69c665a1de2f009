"""A generated cluster together with what its hosts would say, for the status report."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from plugins.module_utils.cluster.client import Client
from plugins.module_utils.cluster.fleet_versions import read_fleet
from plugins.module_utils.cluster.nodes import read_nodes
from plugins.module_utils.cluster.rollout.plan import Host as RolloutHost
from plugins.module_utils.cluster.rollout.settings import RolloutSettings
from plugins.module_utils.cluster.snapshot import Cluster
from plugins.module_utils.node.disks import Disk
from plugins.module_utils.records import dump, load
from plugins.module_utils.release.versions import Version
from plugins.module_utils.status.cluster_status import (
    ClusterStatus,
    NodeReading,
    read_cluster_status,
    read_node_statuses,
)
from plugins.plugin_utils.fleet.fleet import Fleet
from plugins.plugin_utils.fleet.host import CONTROL_PLANE, DRAIN, Host, PlanStep
from plugins.plugin_utils.fleet.identity import Identity
from plugins.plugin_utils.inventory.groups import Inventory
from plugins.plugin_utils.inventory.node_settings import NodeSettings
from plugins.plugin_utils.status.commands import Commands
from plugins.plugin_utils.status.hosts import PROTECTED, HostStatus, Lifetime, Reading
from plugins.plugin_utils.status.report import Report, make_report
from plugins.plugin_utils.status.scene import ReadCluster, make_scene
from tests.bench.generated_cluster import VERSION, GeneratedCluster

NOW = 1_781_000_000
DAY = 86400
GIB = 2**30
OUR_CA = "sha256:ours"
_POOLS = {"cp": "control-plane", "linux": "linux", "win": "windows"}


def lifetime(name: str, days_left: float, days: float = 365) -> Lifetime:
    return Lifetime(name, NOW + (days_left - days) * DAY, NOW + days_left * DAY)


def report_of(
    hosts: list[HostStatus], cluster: Cluster | None, read: ReadCluster | None, problems: tuple[str, ...] = ()
) -> Report:
    by_pool = [[host.name for host in hosts if host.pool == pool] for pool in _POOLS.values()]
    inventory = Inventory(by_pool[0], by_pool[1], by_pool[2], [host.name for host in hosts], [])
    return make_report(make_scene(Fleet(inventory, cluster), hosts, read, problems, Commands(["inventory"]), NOW))


class GeneratedFleet(GeneratedCluster):
    """It starts with nothing that needs attention."""

    def __init__(self, node_count: int, pod_count: int = 0) -> None:
        super().__init__(node_count, pod_count)
        self.hosts = {name: self._host(name, number) for number, name in enumerate(self.nodes)}

    def _host(self, name: str, number: int) -> HostStatus:
        pool, info = _POOLS[name.partition("-")[0]], self.nodes[name]["status"]["nodeInfo"]
        version, identity = Version.parse(VERSION), Identity(name, [OUR_CA])
        reading = Reading(
            host=Host(name, identity=identity, joined=True, version=version, target_version=version),
            joined=True,
            os_name=info["osImage"],
            build=info["kernelVersion"],
            certificates=[lifetime("kubelet", 120 + number * 37 % 200)],
            disk=Disk("C:" if pool == "windows" else "/", (60 + number * 13 % 90) * GIB, 200 * GIB),
            encryption=PROTECTED if pool == "windows" else None,
        )
        rollout = RolloutSettings(kube_drain_delete_emptydir_data=True)
        return HostStatus(name, pool, reading=reading, wanted=NodeSettings(), rollout=rollout)

    def change_host(self, name: str, **fields: Any) -> None:
        self.hosts[name] = replace(self.hosts[name], **fields)

    def change_reading(self, name: str, **fields: Any) -> None:
        reading = self.hosts[name].reading
        assert reading, f"{name} has not answered"
        self.change_host(name, reading=replace(reading, **fields))

    def change_look(self, name: str, **fields: Any) -> None:
        reading = self.hosts[name].reading
        assert reading, f"{name} has not answered"
        self.change_reading(name, host=replace(reading.host, **fields))

    def set_kubelet(self, name: str, version: str) -> None:
        self.nodes[name]["status"]["nodeInfo"]["kubeletVersion"] = f"v{version}"
        if name in self.hosts:
            steps = [PlanStep(f"kubelet {version} -> {Version.parse(VERSION)}", DRAIN)]
            self.change_look(name, steps=steps, version=Version.parse(version))

    def want(self, version: str) -> None:
        for name in self.hosts:
            steps = [PlanStep(f"control plane to {version}", CONTROL_PLANE)] if name.startswith("cp") else []
            steps.append(PlanStep(f"kubelet {Version.parse(VERSION)} -> {version}", DRAIN))
            self.change_host(name, wanted=NodeSettings(kube_version=Version.parse(version)))
            self.change_look(name, steps=steps, target_version=Version.parse(version))

    def switch_off(self, name: str) -> None:
        self.set_condition(name, "Ready", "Unknown", "Kubelet stopped posting node status.")
        self.change_host(name, reading=None, unread="no route to host")

    def age(self) -> None:
        """What a few months do to a fleet, in proportion to its size."""
        linux, windows = self.names("linux"), self.names("win")
        for name in linux[1::7] + windows[2::5]:
            self.set_kubelet(name, "1.32.3")
        for name in windows[1::9]:
            self.change_reading(name, pending_reboot=["asked for by Windows Update"])
        for name in windows[::70]:
            self.change_reading(name, duplicate_addresses=["10.244.7.23"])
        for name in linux[50::60] + windows[45::90]:
            self.switch_off(name)
        for number, name in enumerate(windows[40::17]):
            self.change_reading(name, disk=Disk("C:", (4 + number % 20) * GIB, 200 * GIB))
        for name in linux[44::100]:
            self.cordon(name, "kubectl")

    def snapshot(self) -> Cluster:
        client = Client(self)
        nodes = {node.name: node for node in read_nodes(client)}
        address = "https://kube.example.com:6443"
        return Cluster(Version.parse(VERSION), read_fleet(client), address, ca_hashes=[OUR_CA], nodes=nodes)

    def read(self, hosts: list[RolloutHost]) -> ClusterStatus:
        seen = load(NodeReading, json.loads(json.dumps(dump(read_node_statuses(Client(self), NOW)))))
        return load(ClusterStatus, json.loads(json.dumps(dump(read_cluster_status(Client(self), seen, hosts)))))

    def report(self) -> Report:
        return report_of(list(self.hosts.values()), self.snapshot(), self.read)
