"""Reads the cluster's side of the status report. It sends no write, not even a dry run."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Collection, Dict, Iterator, List, Mapping, Sequence

from ..cluster.client import ApiUnavailable, Client
from ..cluster.daemonsets import read_daemonsets
from ..cluster.fleet_versions import fleet_from, server_version
from ..cluster.health import NetworkPods
from ..cluster.nodes import Pod
from ..cluster.rollout.availability import Standing
from ..cluster.rollout.ledger import Claim, Ledger
from ..cluster.rollout.plan import Host
from ..cluster.rollout.pods.workloads import Workload, all_pods, workloads_from
from ..cluster.rollout.upgrade_rules import control_plane_troubles
from ..cluster.rollout.view import View, with_workloads
from ..errors import Refusal
from ..release.skew import FleetVersions
from .next_upgrade import NextUpgrade, next_upgrade
from .node_status import NodeStatus, read_node


@dataclass(frozen=True)
class NodeReading:
    """Taken before the hosts are read, since they are compared with it."""

    nodes: List[NodeStatus]
    claims: Dict[str, Claim]
    time: float


@dataclass(frozen=True)
class ClusterStatus:
    versions: FleetVersions
    nodes: List[NodeStatus]
    next_upgrade: NextUpgrade
    claims: Dict[str, Claim] = field(default_factory=dict)
    # The names of those claims that have not expired.
    held: List[str] = field(default_factory=list)
    # Why the claims cannot be read.
    ledger_damage: str = ""


def _read_pods(
    client: Client, namespaces: Collection[str], windows_nodes: Collection[str]
) -> tuple[list[Workload], list[Pod], dict[str, set[str]]]:
    """In one pass: what a drain would move, the pods of `namespaces`, and the Secrets on each Windows node."""
    secrets: dict[str, set[str]] = defaultdict(set)
    pods = []

    def noted() -> Iterator[Mapping[str, Any]]:
        for raw in all_pods(client):
            if raw["metadata"]["namespace"] in namespaces:
                pods.append(Pod.from_api(raw))
            if raw["spec"].get("nodeName") in windows_nodes:
                secrets[raw["spec"]["nodeName"]].update(mounted_secrets(raw))
            yield raw

    return list(workloads_from(noted())), pods, secrets


def mounted_secrets(pod: Mapping[str, Any]) -> Iterator[str]:
    if pod.get("status", {}).get("phase") in ("Succeeded", "Failed"):
        return
    for volume in pod["spec"].get("volumes") or ():
        for source in (volume["projected"].get("sources") or ()) if "projected" in volume else (volume,):
            if "secret" in source:
                name = source["secret"].get("secretName") or source["secret"].get("name")
                yield f"{pod['metadata']['namespace']}/{name}"


def _claims(client: Client) -> tuple[dict[str, Claim], str]:
    try:
        return Ledger.read(client).claims, ""
    except ApiUnavailable:
        raise
    except Refusal as refusal:
        return {}, str(refusal)


def read_node_statuses(client: Client, now: float) -> NodeReading:
    # Claims are read before and after the nodes, so that a live run's cordon is never seen without its claim.
    earlier = _claims(client)[0]
    nodes = [read_node(raw) for raw in client.items("/api/v1/nodes")]
    return NodeReading(nodes, {**earlier, **_claims(client)[0]}, now)


def read_cluster_status(client: Client, seen: NodeReading, hosts: Sequence[Host]) -> ClusterStatus:
    """The next upgrade of `hosts` is planned here, since the pods that it depends on are too many to send."""
    nodes, daemonsets = [status.node for status in seen.nodes], read_daemonsets(client)
    namespaces = {"kube-system", *(daemonset.namespace for daemonset in daemonsets if daemonset.provides)}
    workloads, pods, secrets = _read_pods(client, namespaces, {node.name for node in nodes if node.os == "windows"})
    # A run that has begun since may be why a pod is not ready.
    later_claims, ledger_damage = _claims(client)
    claims = {**seen.claims, **later_claims}
    held = {name: claim for name, claim in claims.items() if claim.expires > seen.time}

    system_pods = [pod for pod in pods if pod.namespace == "kube-system"]
    network, troubles = NetworkPods(daemonsets, pods), control_plane_troubles(nodes, system_pods)
    for status in seen.nodes:
        status.secrets.extend(sorted(secrets.get(status.name, ())))
        if status.node.ready:
            status.network_problems.extend(network.problems(status.node))
            status.control_plane_problems.extend(troubles.get(status.name, ()))

    fleet = fleet_from(nodes, system_pods, server_version(client))
    standing = Standing({status.name: status for status in seen.nodes}, claims, held)
    view = with_workloads(View(standing, fleet, system_pods), client, workloads, seen.time)
    return ClusterStatus(fleet, seen.nodes, next_upgrade(hosts, view), claims, sorted(held), ledger_damage)
