"""A Deployment under a disruption budget on each system, watched from the API server.

with guarded(lab) as guard:
    lab.playbook("reboot.yml").succeeded()
assert guard.moved_from() >= {"linux-1", "win-1"}
"""

from __future__ import annotations

import contextlib
import dataclasses
import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from tests.lab.api import Lab
from tests.lab.shell import LabError
from tests.manifests import TOLERATION, pod_spec, workload
from tests.watcher import Event, Watcher, event_from, states

_OS, _CONTROL_PLANE = "kubernetes.io/os", "node-role.kubernetes.io/control-plane"


def app_of(system: str) -> str:
    return f"guarded-{system}"


def manifests(system: str, workers: int) -> list[dict[str, Any]]:
    """One pod more than workers, so that some drain must wait for the budget.

    The pods prefer the system's workers. Those of a lone worker go to the control plane, or no drain could end.
    """
    own = [{"key": _OS, "operator": "In", "values": [system]}, {"key": _CONTROL_PLANE, "operator": "DoesNotExist"}]
    preferred = [{"weight": 100, "preference": {"matchExpressions": own}}]
    spec = pod_spec(
        "registry.k8s.io/pause:3.10",
        nodeSelector={_OS: system} if workers > 1 or system == "linux" else {},
        affinity={"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}},
        tolerations=[TOLERATION, *([{"key": _CONTROL_PLANE, "operator": "Exists"}] if workers == 1 else [])],
        terminationGracePeriodSeconds=1,
    )
    deployment = workload(spec, "Deployment", app_of(system))
    deployment["spec"]["replicas"] = workers + 1
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": app_of(system)}}
    return [deployment, {**budget, "spec": {"minAvailable": workers, "selector": deployment["spec"]["selector"]}}]


def breaches(events: Iterable[Event], needed: Mapping[str, int], harmed: Collection[str] = ()) -> list[str]:
    """`needed` is by app. A pod that fails on a harmed host, and is not deleted, is not the product's doing."""
    excused = (
        dataclasses.replace(event, available=True) if event.node in harmed and not event.withdrawn else event
        for event in events
    )
    fewest = dict(needed)
    for state in states(excused):
        ready = Counter(event.role for event in state if event.available)
        fewest = {app: min(count, ready[app]) for app, count in fewest.items()}
    return [
        f"budget: only {count} pods of {app} were ready, of the {needed[app]} needed"
        for app, count in fewest.items()
        if count < needed[app]
    ]


@dataclasses.dataclass(frozen=True)
class Guard:
    # Of every Node and pod, for tests.watcher's `taken_out` and `violations`.
    events: list[Event]
    needed: Mapping[str, int]

    def moved_from(self) -> set[str]:
        """The nodes on which a guarded pod was deleted. A test shows by it that the budgets were put to use."""
        return {event.node for event in self.events if event.role in self.needed and event.withdrawn}


@contextlib.contextmanager
def watched(lab: Lab) -> Iterator[Guard]:
    """Runs the Deployments, on each system that has a worker in service, and judges nothing."""
    nodes = [event_from("nodes", node) for node in lab.get("nodes")["items"]]
    workers = Counter(node.role for node in nodes if node.available and node.role != "control-plane")
    if not workers:
        raise AssertionError("no worker is in service, so there is no budget to watch")
    items = [item for system, count in workers.items() for item in manifests(system, count)]
    listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    try:
        lab.kubectl("apply", "--filename=-", stdin=listing)
        budgets = [f"poddisruptionbudget/{app_of(system)}" for system in workers]
        lab.kubectl("wait", *budgets, "--for=jsonpath={.status.disruptionsAllowed}=1", "--timeout=3m")
        with Watcher(lab) as watcher:
            yield Guard(watcher.events, {app_of(system): count for system, count in workers.items()})
    finally:
        # A test that leaves the API server down has a failure of its own to show.
        with contextlib.suppress(LabError):
            lab.kubectl("delete", "--ignore-not-found", "--filename=-", stdin=listing)
            lab.kubectl("delete", "pods", f"--selector=app in ({','.join(map(app_of, workers))})", "--timeout=20s")


@contextlib.contextmanager
def guarded(lab: Lab, harmed: Collection[str] = ()) -> Iterator[Guard]:
    """Fails on leaving if a budget was broken at any revision. `harmed` are hosts that the test itself breaks."""
    with watched(lab) as guard:
        yield guard
    if found := breaches(guard.events, guard.needed, harmed):
        raise AssertionError("\n".join(found))
