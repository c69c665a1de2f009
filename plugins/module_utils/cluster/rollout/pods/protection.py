"""Pods that ask not to be disturbed. Their node waits until they end."""

from __future__ import annotations

from typing import Iterable, Mapping, Sequence

from ..consent import covers, line_to_paste
from ..settings import RolloutSettings
from .workloads import Workload


def awaited_pods(pods: Iterable[Workload], nodes: Mapping[str, RolloutSettings], now: float) -> list[Workload]:
    """`nodes` leaves out those that are NotReady, since no pod's end would be reported from there."""
    return [
        pod
        for pod in pods
        if pod.protected_until > now
        and not pod.deleting
        and pod.node in nodes
        and not covers(nodes[pod.node].kube_drain_evict_protected_pods, pod.namespace, *pod.names)
    ]


def foreseen(pods: Sequence[Workload], nodes: Mapping[str, RolloutSettings]) -> list[str]:
    lines = [f"{pod.node}: pod {pod} is protected by {pod.protection}, so the node waits for its end." for pod in pods]
    return [*lines, f"A protected pod that outlasts drain_timeout stops the run. {_way_out(pods, nodes)}"]


def outlasted(pods: Sequence[Workload], nodes: Mapping[str, RolloutSettings]) -> list[str]:
    lines = [f"{pod.node}: pod {pod} is protected by {pod.protection}, and has not ended." for pod in pods]
    return [*lines, f"Run the same command again when it has, or raise drain_timeout. {_way_out(pods, nodes)}"]


def _way_out(pods: Sequence[Workload], nodes: Mapping[str, RolloutSettings]) -> str:
    given = [settings.kube_drain_evict_protected_pods for settings in nodes.values()]
    line = line_to_paste("kube_drain_evict_protected_pods", given, (pod.workload for pod in pods))
    return f"To evict it all the same, add {line}"
