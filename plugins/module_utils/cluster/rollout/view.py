"""The cluster as a plan sees it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Mapping, Sequence

from ...release.skew import FleetVersions
from ..client import Client
from ..nodes import Pod
from .availability import Standing
from .ledger import Progress
from .pods import volumes
from .pods.budgets import Budgets
from .pods.jobs import Job, read_jobs
from .pods.workloads import Workload


@dataclass(frozen=True)
class View:
    """The cluster, read once."""

    standing: Standing
    fleet: FleetVersions
    system_pods: Sequence[Pod] = ()
    pods: Sequence[Workload] = ()
    budgets: Budgets = field(default_factory=lambda: Budgets([]))
    jobs: Mapping[str, Job] = field(default_factory=dict)
    local_volumes: Sequence[volumes.LocalVolume] = ()
    # For the pods that are protected until a certain time.
    now: float = 0
    # Of this command's earlier runs.
    progress: Progress = field(default_factory=Progress)


def with_workloads(view: View, client: Client, pods: Sequence[Workload], now: float, for_good: bool = False) -> View:
    """Reads what else decides the cost of a drain. A volume that no pod uses matters only to a node that leaves."""
    nodes = [marked.node for marked in view.standing.nodes.values()]
    raws = client.items(volumes.PATH) if for_good or any(pod.claims for pod in pods) else ()
    return replace(
        view,
        pods=pods,
        budgets=Budgets.read(client),
        jobs=read_jobs(client) if any(pod.is_of_a_job for pod in pods) else {},
        local_volumes=list(volumes.local_volumes(raws, nodes, pods)),
        now=now,
    )
