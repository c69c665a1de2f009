"""PodDisruptionBudgets, and which of them cover a pod."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, Iterable, Mapping, Sequence

from ...client import Client
from ...nodes import condition
from ...scheduling import Requirement, label_selector
from ..settings import RolloutSettings
from .workloads import Workload, is_custom_resource

# These tell a StatefulSet's pods apart for good, so no operator moves them.
_IDENTITY_LABELS = ("statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index")


@dataclass(frozen=True)
class Budget:
    """A PodDisruptionBudget, with the figures that its controller last worked out."""

    namespace: str
    name: str
    # None selects no pod, and an empty list every pod of the namespace.
    selector: Sequence[Requirement] | None = ()
    allowed: int = 0
    healthy: int = 0
    needed: int = 0
    expected: int = 0
    evicts_unhealthy: bool = False
    # Why its controller cannot work the figures out.
    broken: str = ""
    # Whether a custom resource owns it.
    operated: bool = False

    @classmethod
    def from_api(cls, raw: Mapping[str, Any]) -> Budget:
        spec, status, state = raw["spec"], raw.get("status", {}), condition(raw, "DisruptionAllowed")
        return cls(
            namespace=raw["metadata"]["namespace"],
            name=raw["metadata"]["name"],
            selector=None if spec.get("selector") is None else label_selector(spec["selector"]),
            allowed=status.get("disruptionsAllowed", 0),
            healthy=status.get("currentHealthy", 0),
            needed=status.get("desiredHealthy", 0),
            expected=status.get("expectedPods", 0),
            evicts_unhealthy=spec.get("unhealthyPodEvictionPolicy") == "AlwaysAllow",
            broken=state.get("message", "") if state.get("reason") == "SyncFailed" else "",
            operated=any(map(is_custom_resource, raw["metadata"].get("ownerReferences") or ())),
        )

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def never_yields(self) -> bool:
        return bool(self.broken) or 0 < self.expected <= self.needed

    @property
    def figures(self) -> str:
        return self.broken or f"it needs {self.needed} of {self.expected} pods healthy, and {self.healthy} are"

    def guards(self, pod: Workload) -> bool:
        """Whether evicting this pod of the budget's takes one of its disruptions."""
        return pod.ready or not (self.evicts_unhealthy or self.healthy >= self.needed > 0)

    def is_run_by_an_operator(self, pod: Workload, replicas: Iterable[Workload]) -> bool:
        """Whether something may open it for this pod. `replicas` are the pods of the same controller.

        A budget that leaves some of them out goes by a role, such as primary, which can be handed on.
        """
        if not pod.is_stateful:
            return False
        roles = [wanted for wanted in self.selector or () if wanted.key not in _IDENTITY_LABELS]
        has_a_standby = any(not wanted.holds_for(other.labels) for other in replicas for wanted in roles)
        return pod.operated or self.operated or (bool(pod.owner) and has_a_standby)


def is_exempt(budgets: Sequence[Budget], settings: RolloutSettings) -> bool:
    exempt = settings.kube_drain_exempt_budgets
    return bool(budgets and exempt) and all(str(budget) in exempt for budget in budgets)


class Budgets:
    """Finds a pod's budgets without trying every one: each is filed under the rarest label that it demands."""

    def __init__(self, budgets: Iterable[Budget]) -> None:
        self.all = [budget for budget in budgets if budget.selector is not None]
        demands = [[r for r in budget.selector or () if r.operator == "In"] for budget in self.all]
        demanded = Counter((r.key, value) for found in demands for r in found for value in r.values)
        self._filed: dict[tuple[str, ...], list[Budget]] = defaultdict(list)
        self._known: dict[tuple[Any, ...], list[Budget]] = {}
        for budget, found in zip(self.all, demands):
            if not found:
                self._filed[(budget.namespace,)].append(budget)
                continue
            rarest = min(found, key=lambda r: sum(demanded[r.key, value] for value in r.values))
            for value in set(rarest.values):
                self._filed[budget.namespace, rarest.key, value].append(budget)

    @classmethod
    def read(cls, client: Client) -> Budgets:
        return cls(Budget.from_api(raw) for raw in client.items("/apis/policy/v1/poddisruptionbudgets"))

    def covering(self, pod: Workload) -> list[Budget]:
        """The budgets that the API server consults for this pod: none while it is pending or on its way out."""
        if pod.pending or pod.deleting:
            return []
        replica = (pod.namespace, *pod.labels.items())
        if replica not in self._known:
            self._known[replica] = self._search(pod)
        return self._known[replica]

    def guarded(self, pods: Iterable[Workload], nodes: Mapping[str, RolloutSettings]) -> dict[str, Counter[str]]:
        """For each of the nodes, how many of its pods each budget guards.

        An operator opens a closed budget only if the pod's peers are in service, so that budget guards them too.
        """
        found: dict[str, Counter[str]] = defaultdict(Counter)
        drained, closed = [pod for pod in pods if pod.node in nodes], {}
        for pod in drained:
            covering = self.covering(pod)
            if len(covering) == 1 and covering[0].guards(pod) and not is_exempt(covering, nodes[pod.node]):
                name = str(covering[0])
                found[pod.node][name] += 1
                if covering[0].never_yields and pod.is_stateful:
                    closed[pod.peer_group] = name
        for pod in drained if closed else ():
            if pod.peer_group in closed:
                found[pod.node][closed[pod.peer_group]] += 1
        return found

    def _search(self, pod: Workload) -> list[Budget]:
        keys = [(pod.namespace,), *((pod.namespace, key, value) for key, value in pod.labels.items())]
        return [
            budget
            for key in keys
            for budget in self._filed.get(key, ())
            if all(requirement.holds_for(pod.labels) for requirement in budget.selector or ())
        ]
