"""What goes for good with a pod, and whether the operator has accepted that."""

from __future__ import annotations

from collections import defaultdict
from typing import Iterable, Iterator, Mapping, Sequence

from ....wording import listed
from ..consent import covers, line_to_paste
from ..settings import RolloutSettings
from .jobs import Job
from .workloads import Workload


def refused_losses(pods: Sequence[Workload], nodes: Mapping[str, RolloutSettings]) -> list[str]:
    """Asked by the plan, and again by the drain, since pods come and go."""
    at_stake = [pod for pod in pods if pod.node in nodes and (pod.empty_dirs or not pod.owner)]
    return [*_unmanaged(at_stake, nodes), *_holding_data(at_stake, nodes)]


def is_refused(pod: Workload, settings: RolloutSettings) -> bool:
    return _lacks_a_controller(pod, settings) or _holds_data(pod, settings)


def _lacks_a_controller(pod: Workload, settings: RolloutSettings) -> bool:
    return not (pod.owner or pod.deleting or settings.kube_drain_delete_unmanaged_pods)


def _holds_data(pod: Workload, settings: RolloutSettings) -> bool:
    is_at_stake = bool(pod.empty_dirs) and not pod.deleting
    return is_at_stake and not covers(settings.kube_drain_delete_emptydir_data, pod.namespace, *pod.names)


def _unmanaged(pods: Sequence[Workload], nodes: Mapping[str, RolloutSettings]) -> Iterator[str]:
    for pod in pods:
        if _lacks_a_controller(pod, nodes[pod.node]):
            yield (
                f"{pod.node}: pod {pod} has no controller, so nothing would replace it. Move or delete it. "
                "To have it deleted, add -e kube_drain_delete_unmanaged_pods=true"
            )


def _holding_data(pods: Sequence[Workload], nodes: Mapping[str, RolloutSettings]) -> Iterator[str]:
    by_workload = defaultdict(list)
    for pod in pods:
        if _holds_data(pod, nodes[pod.node]):
            by_workload[pod.workload].append(pod)
    for workload, (first, *others) in sorted(by_workload.items()):
        where = listed(sorted({pod.node for pod in (first, *others)}))
        more = f", as would {len(others)} more of {workload}" if others else ""
        yield f"{where}: pod {first} would lose its emptyDir data ({', '.join(first.empty_dirs)}){more}."
    if by_workload:
        given = [settings.kube_drain_delete_emptydir_data for settings in nodes.values()]
        accepted = [p.workload for p in pods if p.empty_dirs and nodes[p.node].kube_drain_delete_emptydir_data is True]
        line = line_to_paste("kube_drain_delete_emptydir_data", given, [*by_workload, *accepted])
        yield f"Save that data first. If it may be deleted, add {line}"


def pod_losses(pod: Workload, settings: RolloutSettings) -> Iterator[str]:
    if pod.empty_dirs:
        yield f"{pod.node}: pod {pod} loses its emptyDir data ({', '.join(pod.empty_dirs)})"
    if not pod.owner:
        yield f"{pod.node}: pod {pod} is deleted, and has no controller to replace it"
    if not pod.deleting and settings.grace_period(pod.grace_period) < pod.grace_period:
        yield (
            f"{pod.node}: pod {pod} asks for {pod.grace_period} s to stop, and is killed after "
            f"{settings.drain_grace_period} s (drain_grace_period)"
        )


def job_losses(evicted: Iterable[Workload], jobs: Mapping[str, Job]) -> Iterator[str]:
    by_job = defaultdict(list)
    for pod in evicted:
        if pod.owner in jobs and not pod.deleting:
            by_job[pod.owner].append(pod)
    for owner, pods in by_job.items():
        where, names = listed(sorted({pod.node for pod in pods})), listed(pod.name for pod in pods)
        job = f"{where}: Job {owner.replace('/Job/', '/')}"
        if jobs[owner].fails_without(pods):
            yield (
                f"{job} fails for good if it is still running then, since it does not retry an evicted pod ({names}). "
                "The annotation karpenter.sh/do-not-disrupt=true on a pod makes its node wait."
            )
        else:
            yield f"{job} starts over with the work of each pod that is still running then ({names})"
