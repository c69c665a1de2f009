"""Puts what the cluster, the host and the inventory say of each node side by side."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...module_utils.cluster.node_labels import label_differences
from ...module_utils.cluster.rollout.ledger import Claim
from ...module_utils.cluster.rollout.marks import Maintenance
from ...module_utils.cluster.rollout.waves import POOLS
from ...module_utils.errors import Refusal
from ...module_utils.release.skew import NodeVersions, allowed_lag
from ...module_utils.release.versions import Version
from ...module_utils.status.cluster_status import ClusterStatus
from ...module_utils.status.node_status import NodeStatus
from ..fleet.fleet import Fleet
from ..fleet.host import DRAIN, LIVE
from ..fleet.plan import label_steps
from .hosts import HostStatus, Reading

_GROUPS = dict(zip(POOLS, ("kube_control_plane", "kube_node", "kube_windows"), strict=True))


@dataclass(eq=False)
class Row:
    """A Node, a host, or both."""

    status: NodeStatus | None
    host: HostStatus | None
    kubelet: Version | None = None
    kube_proxy: Version | None = None
    containerd: str = ""
    # By how many minors the control plane may still move ahead of it.
    skew_margin: int | None = None
    claim: Claim | None = None
    is_held: bool = False
    is_foreign: bool = False
    wave: int | None = None
    # Differences from the inventory, by what ends them: an upgrade, a join or cluster.yml, or a person.
    needs_roll: list[str] = field(default_factory=list)
    needs_upkeep: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.status.name if self.status else self.host.name if self.host else ""

    @property
    def pool(self) -> str:
        return self.status.pool if self.status else self.host.pool if self.host else ""

    @property
    def reading(self) -> Reading | None:
        return self.host.reading if self.host else None

    @property
    def maintenance(self) -> Maintenance | None:
        return self.status.maintenance if self.status else None

    @property
    def is_windows(self) -> bool:
        return self.pool == "windows"


def make_rows(fleet: Fleet, hosts: Sequence[HostStatus], cluster: ClusterStatus | None) -> list[Row]:
    node_of = {host.name: node.name for host in hosts if cluster and (node := fleet.node_of(host.name))}
    host_of = {node_of[host.name]: host for host in hosts if host.name in node_of}
    rows = [_host_row(host) for host in hosts if host.name not in node_of]
    if cluster:
        held = set(cluster.held)
        waves = {name: number for number, wave in enumerate(cluster.next_upgrade.waves, 1) for name in wave.nodes}
        for status in cluster.nodes:
            row = _node_row(status, host_of.get(status.name), cluster)
            row.claim, row.is_held, row.wave = cluster.claims.get(row.name), row.name in held, waves.get(row.name)
            rows.append(row)
    for row in rows:
        if row.host:
            _add_drift(row, row.host, fleet)
    return sorted(rows, key=lambda row: (POOLS.index(row.pool), re.sub("[0-9]+", lambda n: n[0].zfill(9), row.name)))


def _host_row(host: HostStatus) -> Row:
    versions = host.reading.versions if host.reading and host.reading.joined else {}
    return Row(None, host, versions.get("kubelet"), versions.get("kube-proxy"), str(versions.get("containerd", "")))


def _node_row(status: NodeStatus, host: HostStatus | None, cluster: ClusterStatus) -> Row:
    row = Row(status, host, containerd=status.node.runtime.removeprefix("containerd://"))
    if running := cluster.versions.nodes.get(row.name):
        on_host = row.reading.versions.get("kube-proxy") if row.reading else None
        row.kubelet, row.kube_proxy = running.kubelet, on_host or running.kube_proxy
        row.skew_margin = _skew_margin(running, cluster.versions.newest_apiserver)
    return row


def _skew_margin(running: NodeVersions, api_server: Version) -> int:
    versions = filter(None, (running.kubelet, running.kube_proxy))
    return min(allowed_lag(version) - api_server.minors_ahead_of(version) for version in versions)


def _add_drift(row: Row, host: HostStatus, fleet: Fleet) -> None:
    """The plan's steps. Of a host that has none to show, since it is down or refused, what its Node tells."""
    reading, wanted = host.reading, host.wanted
    row.is_foreign = bool(reading and reading.joined) and fleet.is_of_another_cluster(host.name)
    try:
        if reading and reading.joined and reading.is_compared:
            # For a Windows node, the playbook of upkeep is the join, which takes no turn.
            is_upgraded = reading.host.gets_a_version or row.is_windows
            for step in sorted(reading.host.steps, key=lambda step: step.cost == LIVE):
                (row.needs_roll if is_upgraded and step.cost != LIVE else row.needs_upkeep).append(step.summary)
            row.needs_upkeep += [step.summary for step in label_steps(fleet, host.name)]
        elif row.status and wanted and fleet.cluster:
            target = wanted.kube_version or fleet.cluster.version
            row.needs_roll = [] if row.kubelet in (None, target) else [f"kubelet {row.kubelet} -> {target}"]
            row.needs_upkeep = label_differences(row.status.node, wanted.node_labels, wanted.node_taints)
    except Refusal as refusal:
        row.conflicts += refusal.problems
    if row.status and wanted:
        row.conflicts += _conflicts(row.status, host)


def _conflicts(status: NodeStatus, host: HostStatus) -> Iterator[str]:
    node, wanted = status.node, host.wanted
    is_moved = host.reading is not None and host.reading.host.costs(DRAIN)
    if status.pool != host.pool:
        yield f"it is in {_GROUPS[host.pool]}, but its Node belongs in {_GROUPS[status.pool]}"
    if wanted and wanted.kube_override_hostname not in (None, node.name):
        yield f"kube_override_hostname is {wanted.kube_override_hostname}, but its Node is {node.name}"
    if wanted and wanted.ip and node.address not in ("", wanted.ip) and not is_moved:
        yield f"ip is {wanted.ip}, but its Node is at {node.address}"
