"""What a rollout is told of the hosts: one turn for all of a host's steps, at the highest of their costs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ...module_utils.cluster.rollout.plan import Host as RolloutHost
from .host import CONTROL_PLANE, DRAIN, RESTART, Host


def with_turn(found: RolloutHost, look: Host) -> RolloutHost:
    changes = look.summaries(RESTART, DRAIN)
    return replace(
        found,
        needs_roll=look.needs_roll or bool(changes),
        drains=look.costs(DRAIN) or not changes,
        changes=changes or found.changes,
        needs_control_plane_upgrade=look.needs_control_plane_upgrade,
        control_plane_changes=look.summaries(CONTROL_PLANE),
        upgrade_interrupted=look.upgrade_interrupted,
        waypoints=look.waypoints,
        begun_version=look.begun_version,
    )


def with_novelties(hosts: Sequence[RolloutHost]) -> list[RolloutHost]:
    """A canary proves only its own change. Where a system's hosts get unlike changes, each change has a canary."""
    news = {host.name: _what_is_new(host) for host in hosts if host.needs_roll}
    kinds: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for host in hosts:
        kinds[host.os].update([news[host.name]] if host.name in news else ())
    return [
        replace(host, novelties=[f"{host.os}: {line}" for line in news.get(host.name, ())])
        if len(kinds[host.os]) > 1
        else host
        for host in hosts
    ]


def _what_is_new(host: RolloutHost) -> tuple[str, ...]:
    """With a version, the steps also differ by where each host comes from, which is nothing new to try."""
    return (f"kubelet {host.target_version}",) if host.target_version != host.version else tuple(host.changes)


def at_a_stop(host: RolloutHost) -> RolloutHost:
    """Only its node moves there."""
    return replace(host, needs_control_plane_upgrade=False, control_plane_changes=[], waypoints=[])
