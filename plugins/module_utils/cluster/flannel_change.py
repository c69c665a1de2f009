"""Moves a running Flannel to a VNI and port that Windows can use."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, Callable, Iterator, Tuple

from ..errors import Refusal, refuse_if_any
from ..waiting import pause
from . import flannel
from .client import Client
from .daemonsets import DaemonSet, read_daemonsets
from .health import NetworkPods
from .nodes import Node, Pod, delete_pod, read_nodes
from .survey import read_network

_KEY = "net-conf.json"
# Kubelets follow a ConfigMap by a watch, and a new pod must not start before they have seen the change.
_SETTLING_SECONDS = 2
# Runs kubectl with these arguments, and gives the exit code, standard output and standard error.
Kubectl = Callable[..., Tuple[int, str, str]]


@dataclass(frozen=True)
class Change:
    config_map: str
    before: dict[str, Any]
    after: dict[str, Any]
    # The nodes whose Flannel restarts, and the VNIs whose devices are then left over.
    nodes: list[str]
    old_vnis: list[int]

    @property
    def vni(self) -> int:
        return int(flannel.backend(self.after, "VNI"))

    @property
    def summary(self) -> str:
        vni, port = (flannel.backend(self.before, name) for name in ("VNI", "Port"))
        wanted = f"VNI {self.vni} and UDP port {flannel.VXLAN_PORT}"
        if not self.nodes:
            return f"Flannel already uses {wanted}."
        move = f"moves from VNI {vni} and port {port} to" if self.before != self.after else "finishes its move to"
        return (
            f"Flannel {move} {wanted}, and restarts on {len(self.nodes)} node(s) at once.\n"
            "OUTAGE: pods on different nodes cannot reach each other, Services and cluster DNS included, until Flannel "
            "runs again on both nodes. That usually takes under a minute. No workload pod restarts.\n"
            f"Every firewall between the nodes must already let UDP {flannel.VXLAN_PORT} through. If one does not, the "
            "outage lasts until it does, and nothing here can see that."
        )


def _flannel_pods(client: Client, daemonsets: list[DaemonSet]) -> NetworkPods:
    return NetworkPods.read(
        client, [found for found in daemonsets if found.provides == "flannel" and not found.for_windows]
    )


def plan(client: Client) -> Change:
    daemonsets = read_daemonsets(client)
    network = read_network(client, daemonsets, {})
    if network.plugin != "flannel" or not network.config_map:
        raise Refusal(f"The cluster's pod network is {network.plugin or 'unknown'}, so there is no Flannel to change.")
    if flannel.backend(network.config, "Type") != "vxlan":
        raise Refusal(f"Flannel uses {flannel.backend(network.config, 'Type')}, and only vxlan has a VNI and a port.")
    is_right, unfinished = flannel.suits_windows(network.config), network.annotations.get(flannel.CHANGE_ANNOTATION, "")
    after = network.config if is_right else flannel.for_windows(network.config)
    vni, pods = flannel.backend(after, "VNI"), _flannel_pods(client, daemonsets)
    nodes = [
        node
        for node in read_nodes(client)
        if node.os != "windows"
        and any(daemonset.lands_on(node.labels, node.taints, node.name) for daemonset in pods.daemonsets)
        and (unfinished or not is_right or flannel.announced_vni(node.annotations) not in (None, vni))
    ]
    if not unfinished:
        refuse_if_any(_obstacles(nodes))
    announced = {flannel.announced_vni(node.annotations) for node in nodes}
    old = {
        flannel.backend(network.config, "VNI"),
        *announced,
        *(int(word) for word in unfinished.split() if word.isdigit()),
    }
    return Change(
        network.config_map, network.config, after, [node.name for node in nodes], sorted(filter(None, old - {vni}))
    )


def _obstacles(nodes: list[Node]) -> Iterator[str]:
    for node in nodes:
        if not node.ready:
            yield f"{node.name} is not Ready, so it would be cut off from the others. Repair it, or delete its Node."


def carry_out(client: Client, kubectl: Kubectl, change: Change, timeout: float) -> list[str]:
    """Returns warnings. The annotation lets the same command finish a change that was cut short."""
    namespace, name = change.config_map.split("/")
    path = f"/api/v1/namespaces/{namespace}/configmaps/{name}"
    mark = " ".join(map(str, change.old_vnis or [change.vni]))
    text = {} if change.before == change.after else {"data": {_KEY: json.dumps(change.after, indent=2) + "\n"}}
    client.patch(path, {"metadata": {"annotations": {flannel.CHANGE_ANNOTATION: mark}}, **text})
    pause(_SETTLING_SECONDS)
    daemonsets = read_daemonsets(client)
    before = _flannel_pods(client, daemonsets)
    old = [pod for node in change.nodes for pod in before.on(node)]
    for pod in old:
        delete_pod(client, pod)
    fresh = _await_restart(client, change, daemonsets, {pod.uid for pod in old}, timeout)
    warnings = [warning for pod in fresh for vni in change.old_vnis for warning in _remove_device(kubectl, pod, vni)]
    client.patch(path, {"metadata": {"annotations": {flannel.CHANGE_ANNOTATION: None}}})
    return warnings


def _await_restart(
    client: Client, change: Change, daemonsets: list[DaemonSet], old: set[str], timeout: float
) -> list[Pod]:
    for dummy in client.changes(timeout):
        pods, nodes = (
            _flannel_pods(client, daemonsets),
            [node for node in read_nodes(client) if node.name in change.nodes],
        )
        fresh = {pod.node: pod for node in nodes for pod in pods.on(node.name) if pod.uid not in old and pod.ready}
        late = [
            node for node in nodes if node.name not in fresh or flannel.announced_vni(node.annotations) != change.vni
        ]
        if not late:
            return list(fresh.values())
    causes = {node.name: "; ".join(pods.problems(node)) or "it has not announced the new VNI" for node in late}
    raise Refusal(
        [
            f"After {timeout:.0f} s, these nodes' pods are still cut off from the others:",
            *(f"- {name}: {cause}" for name, cause in causes.items()),
            "Correct the cause, then run the same command again.",
        ]
    )


def _remove_device(kubectl: Kubectl, pod: Pod, vni: int) -> Iterator[str]:
    """Flannel leaves its old device behind. Its pod has the host's network, so this needs no SSH."""
    command = ("ip", "link", "delete", f"flannel.{vni}")
    code, dummy, stderr = kubectl(
        "exec", f"--namespace={pod.namespace}", "--pod-running-timeout=10s", pod.name, "--", *command
    )
    if code and "Cannot find device" not in stderr and "can't find device" not in stderr:
        yield f"{pod.node}: its old device stays until it restarts ({stderr.strip()}). Run `{' '.join(command)}` there."
