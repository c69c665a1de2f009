"""The rules that every case must keep. Each finding starts with its rule's name."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from tests import watcher
from tests.faults.cases import REMOVAL
from tests.watcher import GUARDED_APP, Event

_MARKS = ("mixedfleet.kubeadm/cordon", "mixedfleet.kubeadm/failed")


@dataclass(frozen=True)
class Ending:
    """A host and what the cluster holds of it, after the second run."""

    has_node: bool
    ready: bool = False
    # Of the Node's kubelet, and of its static pods.
    versions: Collection[str] = ()
    # Ready is up to a minute old, so the host is asked too.
    kubelet_runs: bool = False
    # The ready pods of the CNI and of kube-proxy.
    network_pods: int = 0
    cordoned: bool = False
    annotations: Collection[str] = ()
    claimed: bool = False
    # Whether the record of a command's finished hosts has it.
    remembered: bool = False
    tokens: Collection[str] = ()
    # On the host: after a removal all that a node had, and otherwise what marks unfinished work.
    leftovers: Collection[str] = ()


def fleet_as_wanted(ending: Ending, job: str, version: str) -> list[str]:
    if job == REMOVAL:
        faults = {"the Node is still there": ending.has_node, "the kubelet still runs": ending.kubelet_runs}
    elif not ending.has_node:
        faults = {"there is no Node": True}
    else:
        faults = {
            "the Node is not Ready": not ending.ready,
            f"it is at {', '.join(sorted(ending.versions))}, not v{version}": set(ending.versions) != {f"v{version}"},
            "its kubelet does not run": not ending.kubelet_runs,
            "its CNI or kube-proxy pod is not ready": ending.network_pods < 2,
        }
    faults[f"the host still has {', '.join(sorted(ending.leftovers)[:8])}"] = bool(ending.leftovers)
    return [f"fleet: {text}" for text, is_so in faults.items() if is_so]


def nothing_left(ending: Ending) -> list[str]:
    return [
        *(["cordon: the Node is still cordoned"] if ending.cordoned else []),
        *(f"cordon: the Node still has the annotation {mark}" for mark in _MARKS if mark in ending.annotations),
        *(["cordon: the Node is still claimed"] if ending.claimed else []),
        *(["afresh: the host is still noted as finished"] if ending.remembered else []),
        *(f"token: {name} is still there" for name in ending.tokens),
    ]


def skew(events: Iterable[Event]) -> list[str]:
    return watcher.violations(events, max_unavailable=sys.maxsize)


def _replay(events: Iterable[Event]) -> Iterator[tuple[Event, bool, int]]:
    """Each event, whether its subject was available before it, and how many are available after it."""
    available: set[str] = set()
    for event in sorted(events, key=lambda event: event.revision):
        was_available = event.name in available
        available.discard(event.name)
        if event.available and not event.gone:
            available.add(event.name)
        yield event, was_available, len(available)


def max_unavailable(events: Iterable[Event], host: str, limit: int, harmed: Collection[str]) -> list[str]:
    """Whether the host went out beyond the limit. One that a fault itself made NotReady is not the product's doing."""
    out: dict[str, str] = {}
    for event, was_available, _available in _replay(event for event in events if event.kind == "nodes"):
        if event.available or event.gone:
            out.pop(event.name, None)
        elif was_available and (event.withdrawn or event.name not in harmed):
            out[event.name] = event.role
            together = sorted(name for name, pool in out.items() if pool == event.role)
            if event.name == host and len(together) > limit:
                return [f"unavailable: {', '.join(together)} were out together, and the limit is {limit}"]
    return []


def budget(events: Iterable[Event], host: str, min_available: int) -> list[str]:
    """A budget limits deletions. It cannot keep a pod from failing with its host."""
    return [
        f"budget: {event.name} was deleted, which left {serving} ready of the {min_available} needed"
        for event, was_available, serving in _replay(event for event in events if event.role == GUARDED_APP)
        if event.node == host and was_available and (event.withdrawn or event.gone) and serving < min_available
    ]


def blockers(output: str, host: str) -> Sequence[str]:
    """The other hosts that a refusal names as broken or holding the last slot. It is right to wait for those."""
    named = re.findall(r"([a-z]+-\d+) failed an earlier \w+ and has not passed", output)
    for listing in re.findall(r"no slot is left beside (.*?)\. Bring them back", output):
        named += re.findall(r"(\S+) \(", listing)
    return sorted(set(named) - {host})
