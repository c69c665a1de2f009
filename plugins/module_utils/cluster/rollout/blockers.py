"""What draining a node would cost, and what would stand in its way."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Collection, Iterator, Mapping, Sequence

from ...wording import listed
from .pods import protection
from .pods.budgets import Budget, is_exempt
from .pods.losses import is_refused, job_losses, pod_losses
from .pods.volumes import LocalVolume
from .pods.workloads import Workload
from .settings import RolloutSettings
from .view import View

_LONG_GRACE_PERIOD = 300


@dataclass
class Forecast:
    # The nodes that wait for a protected pod to end.
    waiting: set[str] = field(default_factory=set)
    # Reasons why a drain could never finish, or must not begin.
    blockers: list[str] = field(default_factory=list)
    # Reasons why it might take long, or not finish.
    risks: list[str] = field(default_factory=list)
    # What goes for good, or is down meanwhile.
    losses: list[str] = field(default_factory=list)
    # The workloads that have no ready pod until their replacement is.
    absences: list[str] = field(default_factory=list)


def forecast(drained: Mapping[str, RolloutSettings], view: View, alone: Collection[str] = ()) -> Forecast:
    """`drained` gives each node's settings. `alone` names those beside which their pool has no node in service."""
    pods = [pod for pod in view.pods if pod.node in drained and not pod.deleting]
    awaited = protection.awaited_pods(pods, view.standing.ready_of(drained), view.now)
    found = Forecast(waiting={pod.node for pod in awaited})
    found.risks += protection.foreseen(awaited, drained) if awaited else []
    spared = {pod.uid for pod in awaited}
    for pod in pods:
        settings = drained[pod.node]
        grace_period = settings.grace_period(pod.grace_period)
        has_a_loss = pod.empty_dirs or not pod.owner or grace_period < pod.grace_period
        if has_a_loss and not is_refused(pod, settings):
            found.losses += pod_losses(pod, settings)
        if pod.protected_until > view.now and pod.uid not in spared:
            found.losses.append(f"{pod.node}: pod {pod} is evicted in spite of {pod.protection}")
        if grace_period > _LONG_GRACE_PERIOD:
            found.risks.append(f"{pod.node}: pod {pod} may take {grace_period} s to stop.")
    found.losses += job_losses((pod for pod in pods if pod.uid not in spared), view.jobs)
    found.absences += _absences([pod for pod in pods if pod.uid not in spared], view)
    _judge_budgets(found, pods, drained, view, alone)
    return found


def _absences(evicted: Sequence[Workload], view: View) -> Iterator[str]:
    """One whose volume ties it to the node is away for longer, and is among the losses."""
    tied = {str(pod) for pod, volume in _with_local_data(evicted, view) if volume.ties_its_pod}
    serving = Counter(_peers(pod) for pod in view.pods if pod.ready and not pod.deleting) if evicted else {}
    together = defaultdict(list)
    for pod in evicted:
        if pod.ready and pod.is_replaced_when_evicted and str(pod) not in tied:
            together[pod.node, _peers(pod)].append(pod)
    for (node, peers), (pod, *others) in together.items():
        if serving[peers] == 1:
            yield f"{node}: {pod.workload} has a single replica"
        elif serving[peers] == 1 + len(others) and not view.budgets.covering(pod):
            yield f"{node}: {pod.workload} has all its {serving[peers]} replicas there, and no budget"


def _peers(pod: Workload) -> str:
    return pod.peer_group if pod.operated else pod.controller


def downtimes(drained: Collection[str], view: View) -> Iterator[str]:
    for pod, volume in _with_local_data([pod for pod in view.pods if pod.node in drained and not pod.deleting], view):
        if volume.ties_its_pod:
            yield f"{pod.node}: pod {pod} is down until the node is back, since {volume} ties it there"
        else:
            yield f"{pod.node}: pod {pod} may start on another node, without the data that {volume} has here"


def _with_local_data(pods: Sequence[Workload], view: View) -> Iterator[tuple[Workload, LocalVolume]]:
    local = {(v.namespace, v.claim): v for v in view.local_volumes if len(v.nodes) == 1}
    for pod in pods if local else ():
        volumes = [local[pod.namespace, claim] for claim in pod.claims if (pod.namespace, claim) in local]
        if volumes:
            yield pod, max(volumes, key=lambda volume: volume.ties_its_pod)


def _judge_budgets(
    found: Forecast,
    pods: Sequence[Workload],
    drained: Mapping[str, RolloutSettings],
    view: View,
    alone: Collection[str],
) -> None:
    guarded = defaultdict(list)
    for pod in pods:
        covering = view.budgets.covering(pod)
        if not covering:
            continue
        if is_exempt(covering, drained[pod.node]):
            found.losses.append(f"{pod.node}: pod {pod} is deleted in spite of budget {listed(map(str, covering))}")
        elif len(covering) > 1:
            bypass = "" if pod.is_stateful else ", or name them all in kube_drain_exempt_budgets"
            found.blockers.append(
                f"{pod.node}: pod {pod} is covered by several budgets ({listed(map(str, covering))}), and Kubernetes "
                f"evicts no such pod. Leave it one budget{bypass}."
            )
        elif covering[0].guards(pod):
            guarded[str(covering[0])].append(pod)
    replicas = defaultdict(list)
    for pod in view.pods if any(budget.never_yields for budget in view.budgets.all) else ():
        replicas[pod.owner].append(pod)
    tied = {str(pod) for pod, volume in _with_local_data(pods, view) if volume.ties_its_pod}
    for budget in view.budgets.all:
        if str(budget) not in guarded:
            continue
        if budget.never_yields or budget.allowed < 1:
            _judge_closed_budget(found, budget, guarded[str(budget)], replicas)
        else:
            found.risks += _with_nowhere_to_go(budget, guarded[str(budget)], alone, tied)


def _judge_closed_budget(
    found: Forecast, budget: Budget, pods: Sequence[Workload], replicas: Mapping[str, Sequence[Workload]]
) -> None:
    covers = f"covers a pod on {listed(sorted({pod.node for pod in pods}))}: {budget.figures}"
    if not budget.never_yields:
        found.risks.append(f"Budget {budget} allows no disruption now and {covers}.")
    elif all(budget.is_run_by_an_operator(pod, replicas.get(pod.owner, ())) for pod in pods):
        found.risks.append(
            f"Budget {budget} allows no disruption now and {covers}. "
            "The drain waits for its operator to open it, once the node is cordoned."
        )
    else:
        found.blockers.append(
            f"Budget {budget} allows no disruption and {covers}. Add a replica or loosen the budget{_bypass(pods)}."
        )


def _with_nowhere_to_go(
    budget: Budget, pods: Sequence[Workload], alone: Collection[str], tied: Collection[str]
) -> Iterator[str]:
    tied_to = Counter(pod.node for pod in pods if tied and str(pod) in tied)
    for node, count in Counter(pod.node for pod in pods).items():
        lets = f"Budget {budget} lets {budget.allowed} of its {count} pods on {node} go"
        if tied_to[node] > budget.allowed:
            yield f"{lets}, and their volumes tie them to it. Move a replica to another node, or loosen the budget."
        elif node in alone and count > budget.allowed:
            yield (
                f"{lets}, and no other node of that pool is in service to take them. "
                f"If they can run nowhere else, add a node{_bypass(pods)}."
            )


def _bypass(pods: Sequence[Workload]) -> str:
    if any(pod.is_stateful for pod in pods):
        return ""
    return ", or name it in kube_drain_exempt_budgets to have its pods deleted in spite of it"
