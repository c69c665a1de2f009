"""Nodes that leave the cluster for good."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Collection, Iterator, List, Mapping, Sequence

from ...settings import setting, switch, text_list
from ...wording import listed
from .availability import Standing
from .blockers import Forecast, forecast
from .moves import Move, NodeDeletion, Sight
from .plan import Host, Plan
from .pods.losses import is_refused, job_losses, pod_losses, refused_losses
from .pods.volumes import stranded
from .settings import RolloutSettings
from .state import DRAINED, PASSED, RELEASE, Target
from .upgrade_rules import control_plane_troubles
from .view import View
from .waves import CONTROL_PLANE

REMOVAL = "removal"


@dataclass(frozen=True)
class RemovalSettings:
    node: List[str] = setting(text_list, [])
    reset_nodes: bool = setting(switch, True)
    kube_reset_without_cluster: bool = setting(switch, False)


def plan_removal(hosts: Sequence[Host], view: View) -> Plan:
    nodes = view.standing.nodes
    plan = Plan()
    plan.targets = [
        Target(host.name, host.node_name, nodes[host.node_name].pool, settings=host.settings)
        for host in hosts
        if host.node_name in nodes
    ]
    plan.problems += _namesakes(hosts, view)
    plan.problems += _control_plane_losses({target.node for target in plan.targets}, view)
    leaving = {target.node: target.settings for target in plan.targets}
    plan.forecast = forecast(view.standing.ready_of(leaving), view)
    answering = {host.node_name for host in hosts if host.contacted}
    _note_pods(plan.forecast, leaving, answering, view)
    abandoned, refusals = stranded(view.local_volumes, leaving)
    plan.forecast.losses += abandoned
    plan.forecast.blockers += refusals
    plan.problems += plan.forecast.blockers
    return plan


def _note_pods(found: Forecast, leaving: Mapping[str, RolloutSettings], answering: Collection[str], view: View) -> None:
    """The data on a NotReady node can still be saved if its host answers. Only a dead host's is lost already."""
    drained = view.standing.ready_of(leaving)
    at_stake = {name: settings for name, settings in leaving.items() if name in drained or name in answering}
    found.blockers += refused_losses(view.pods, at_stake)
    undrained = [pod for pod in view.pods if pod.node in leaving and pod.node not in drained]
    found.losses += job_losses(undrained, view.jobs)
    for node in {pod.node for pod in undrained}:
        names = ", ".join(str(pod) for pod in undrained if pod.node == node)
        found.losses.append(f"{node}: its pods go with the Node, with no eviction and no grace period: {names}")
    for pod in undrained:
        if not (pod.node in at_stake and is_refused(pod, at_stake[pod.node])):
            found.losses += pod_losses(pod, leaving[pod.node])


def _namesakes(hosts: Sequence[Host], view: View) -> Iterator[str]:
    """A host that is no node has only its name to go by, and a clone shares that with a working machine."""
    standing = view.standing
    for host in hosts:
        marked = standing.nodes.get(host.node_name)
        # An interrupted removal may have reset the host already, and its Node reads Ready for a while.
        if host.joined or marked is None or standing.is_unfinished(marked.name):
            continue
        if marked.node.ready and marked.node.address != host.address:
            yield (
                f"{host.name}: it is not a node, and the Ready Node {marked.name} at {marked.node.address} is another "
                "machine of the same name. To clean the host and leave that Node alone, run reset.yml with "
                f"--limit {host.name} -e kube_reset_without_cluster=true."
            )


def _control_plane_losses(leaving: set[str], view: View) -> Iterator[str]:
    members = {name for name, marked in view.standing.nodes.items() if marked.pool == CONTROL_PLANE}
    if not members & leaving:
        return
    staying, going = members - leaving, listed(sorted(members & leaving))
    if not staying:
        yield f"{going}: no control-plane host would be left. To take the whole cluster down, run reset.yml."
        return
    troubles = control_plane_troubles([view.standing.nodes[name].node for name in staying], view.system_pods)
    troubles.update({name: ["it is in maintenance"] for name in staying if view.standing.nodes[name].maintenance})
    is_stacked = any(pod.owner_kind == "Node" and pod.labels.get("component") == "etcd" for pod in view.system_pods)
    needed = len(staying) // 2 + 1 if is_stacked else 1
    if len(staying) - len(troubles) < needed:
        unwell = "; ".join(f"{name}: {found[0]}" for name, found in sorted(troubles.items()))
        loss = "etcd would lose its quorum" if is_stacked else "no healthy control-plane host would be left"
        yield f"{going}: {loss} ({unwell}). Mend or remove the unhealthy hosts first."


def deleted_but_claimed(hosts: Sequence[Host], standing: Standing) -> list[str]:
    """Such a claim would make a later node of the same name look unfinished, and take up a slot."""
    return sorted({host.node_name for host in hosts}.intersection(standing.claims).difference(standing.nodes))


def delete_nodes(move: Move, seen: Sight) -> None:
    """A host whose reset failed keeps its Node, since its kubelet would only register again, uncordoned."""
    for turn in move.present(DRAINED):
        move.writes.append(NodeDeletion(turn))
        turn.status = move.rollout.outcomes[turn.target.host] = PASSED
    move.rollout.phase = RELEASE
