"""The legs of an upgrade: the minors that the API servers pass, and the stops at which nodes have to catch up.

Kubelets may trail the API servers by three minors, and `kubeadm upgrade apply` demands no more, also of the kubelets on
the control plane. So a node stops only at the last release that it may trail, which drains it the fewest times.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Collection, Mapping, Sequence

from ..wording import listed
from . import skew
from .skew import FleetVersions, NodeVersions, Verdict
from .versions import Version


@dataclass(frozen=True)
class Member:
    """A node of the run."""

    target: Version
    # The releases that its API server passes before the target, and the one that a run was cut short on the way to.
    waypoints: Sequence[Version] = ()
    begun: Version | None = None
    # False for one that cannot have a turn before the control plane's upgrade is over.
    can_stop: bool = True
    # An earlier run began its turn. What a rollback would return it to may not survive another minor.
    is_unfinished: bool = False


@dataclass
class Leg:
    """These API servers go to the version, one by one. Then these nodes have a turn, each to the version given."""

    version: Version
    api_servers: list[str] = field(default_factory=list)
    stops: dict[str, Version] = field(default_factory=dict)


def plan_legs(
    fleet: FleetVersions,
    members: Mapping[str, Member],
    control_plane: Collection[str],
    joining: Mapping[str, NodeVersions] | None = None,
) -> tuple[list[Leg], Verdict]:
    """What comes before the API servers' last step and the nodes' last turns, and the verdict on the whole way."""
    wanted = {name: member.target for name, member in members.items()}
    goals = {wanted[name] for name in control_plane if name in wanted}
    hops = sorted({hop for member in members.values() for hop in member.waypoints})
    begun = {member.begun for member in members.values()}
    unfinished = {name for name, member in members.items() if member.is_unfinished}
    legs = [Leg(fleet.oldest_apiserver.upstream)]
    for hop in [*hops, *goals] if len(goals) == 1 else ():
        if hop.minors_ahead_of(fleet.newest_apiserver) > 0 and hop not in begun:
            legs[-1].stops = _stops(fleet, members, hop, unfinished)
            unfinished = set()
            caught_up = {name: NodeVersions(version) for name, version in legs[-1].stops.items()}
            fleet = replace(fleet, nodes={**fleet.nodes, **caught_up})
        if hop in goals:
            break
        absent = [name for name in control_plane if name not in members]
        problems = _obstacles(fleet, hop, hops, absent)
        if problems:
            return [], Verdict(problems)
        legs.append(Leg(hop, [name for name, member in members.items() if hop in member.waypoints]))
        moved = {name: now if name in absent else max(now, hop) for name, now in fleet.apiservers.items()}
        fleet = FleetVersions(moved, fleet.nodes)
    verdict = skew.judge(fleet, wanted, control_plane, joining)
    return [leg for leg in legs if (leg.api_servers or leg.stops) and not verdict.problems], verdict


def _stops(
    fleet: FleetVersions, members: Mapping[str, Member], hop: Version, unfinished: Collection[str]
) -> dict[str, Version]:
    found = {}
    for name, member in members.items():
        if member.can_stop and name in fleet.nodes:
            kubelet = fleet.nodes[name].kubelet.upstream
            reachable = max(kubelet, min(member.target, fleet.oldest_apiserver.upstream))
            trails = hop.minors_ahead_of(kubelet) > skew.allowed_lag(kubelet)
            if (trails and reachable > kubelet) or name in unfinished:
                found[name] = reachable
    return found


def _obstacles(fleet: FleetVersions, hop: Version, hops: Sequence[Version], absent: Sequence[str]) -> list[str]:
    alike = [other.tag for other in hops if other.minors_ahead_of(hop) == 0]
    if len(alike) > 1:
        return [f"The control-plane hosts would go by {' and '.join(alike)}. Name the same in kube_route_versions."]
    behind = sorted(
        name for name in absent if hop.minors_ahead_of(fleet.apiservers.get(name, fleet.oldest_apiserver)) > 0
    )
    if behind:
        return [
            f"{listed(behind)}: not in this run, and every API server has to reach {hop.tag} before any goes further. "
            f"Select the whole control plane, or set kube_version to {hop}."
        ]
    return [violation.message for violation in skew.illegal_moves(fleet, hop) if violation.rule == "skipped-minor"]
