"""Moves each pod once: the cheapest nodes go first, and a taint keeps evicted pods off those that still wait."""

from __future__ import annotations

from collections import Counter
from typing import Collection, Mapping, Sequence

from ..taints import PASSING_TAINTS
from .ledger import run_token
from .marks import MarkedNode
from .moves import Move, Retaint, Sight
from .pods.workloads import Workload
from .presence import tokens_of_others


def costs(pods: Sequence[Workload]) -> Counter[str]:
    """By node. The first wave's pods have no finished node to go to, so they are the ones that move twice."""
    living = [pod for pod in pods if not pod.deleting]
    replicas = Counter(pod.controller for pod in living)
    found: Counter[str] = Counter()
    for pod in living:
        is_felt = pod.is_stateful or pod.is_of_a_job or replicas[pod.controller] == 1
        found[pod.node] += 2 if is_felt else 1
    return found


def steer(move: Move, seen: Sight) -> None:
    """Sets the taints for a wave that is about to be cordoned."""
    rollout, wave = move.rollout, [turn.target.node for turn in move.rollout.drained]
    nodes, token = seen.nodes(), run_token(move.caller.run)
    systems = {nodes[name].node.os for name in wave if name in nodes}
    if not systems:
        return
    waiting = {target.node for target in rollout.pending if target.drains and target.node in nodes}
    wanted = _with_open_windows_nodes({name for name in waiting if nodes[name].node.os in systems}, nodes)
    if any(pod.owner and not pod.deleting for pod in seen.workloads_on(wave)):
        rollout.moves_pods = True
    else:
        wanted = {name for name in wanted if nodes[name].node.waits_for == token}
    in_use = tokens_of_others(seen.ledger().notes, move.caller, seen.now())
    changes = [
        Retaint(name, marked.node.waits_for, new)
        for name, marked in nodes.items()
        for new in [token if name in wanted else None]
        if marked.node.waits_for != new and marked.node.waits_for not in in_use
    ]
    if any(change.old not in (None, token) for change in changes):
        # The write shows that this taint's run has not signed in since the ledger was read.
        move.notes = move.noted(seen)
    move.writes += changes


def _with_open_windows_nodes(waiting: Collection[str], nodes: Mapping[str, MarkedNode]) -> set[str]:
    """Most Linux pods do not select Linux. A Windows node that no taint closes must not become their best choice."""
    if all(nodes[name].node.os == "windows" for name in waiting):
        return set(waiting)
    return {*waiting, *(name for name, marked in nodes.items() if marked.node.os == "windows" and _is_open(marked))}


def _is_open(marked: MarkedNode) -> bool:
    return all(taint.startswith(PASSING_TAINTS) or taint.endswith(":PreferNoSchedule") for taint in marked.node.taints)
