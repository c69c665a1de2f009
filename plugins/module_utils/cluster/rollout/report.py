"""The plan as a page for an operator, or for a change ticket."""

from __future__ import annotations

from collections import defaultdict
from typing import Iterator, Sequence

from ...wording import listed
from .plan import Host, Plan, after_rejoins
from .view import View
from .waves import CONTROL_PLANE, Wave

_MOST_LINES = 200


def plan_lines(plan: Plan, hosts: Sequence[Host], view: View) -> list[str]:
    lines, view = [], after_rejoins(view, hosts)
    if plan.api_servers:
        lines.append("API servers, one host at a time:")
    for host in plan.api_servers:
        running = view.fleet.apiservers.get(host.node_name, view.fleet.oldest_apiserver)
        resumed = " (resumed)" if host.upgrade_interrupted else ""
        lines.append(f"  {host.name}: {running} -> {host.target_version}{resumed}")
    by_node = {host.node_name: host for host in hosts}
    for number, wave in enumerate(plan.waves, start=1):
        lines += _wave_lines(number, wave, [by_node[name] for name in wave.nodes], view)
    limits = [f"{room.limit} {pool}" for pool, room in plan.rooms.items() if pool != CONTROL_PLANE]
    if limits:
        lines.append(f"Nodes unavailable at a time, at most: {', '.join(limits)}.")
    return lines + _forecast_lines(plan) + plan.notes


def _wave_lines(number: int, wave: Wave, hosts: Sequence[Host], view: View) -> Iterator[str]:
    zone = view.standing.nodes[wave.nodes[0]].zone
    traits = [wave.pool, "canary" if wave.canary and wave.pool != CONTROL_PLANE else "", zone and f"zone {zone}"]
    yield f"Wave {number} ({', '.join(filter(None, traits))}):"
    alike = defaultdict(list)
    for host in hosts:
        alike[tuple(_host_lines(host, view))].append(host.name)
    for (first, *rest), names in alike.items():
        yield f"  {', '.join(names)}: {first}"
        yield from (f"    {line}" for line in rest)


def _host_lines(host: Host, view: View) -> Iterator[str]:
    moves = host.target_version not in (None, host.version)
    yield f"{host.version} -> {host.target_version}" if moves else f"stays at {host.version or 'its version'}"
    if len(host.route) > 1:
        yield f"by way of kubeadm {listed(host.route)}"
    yield from host.changes
    if view.standing.nodes[host.node_name].cordoned_by_operator:
        yield "cordoned by an operator, and stays so"
    elif view.standing.why_down(host.node_name):
        yield f"{view.standing.why_down(host.node_name)}, so it goes first"


def _section(heading: str, lines: Sequence[str]) -> list[str]:
    shown = [f"  {line}" for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        shown.append(f"  and {len(lines) - _MOST_LINES} more")
    return [heading, *shown] if lines else []


def removal_lines(plan: Plan, hosts: Sequence[Host], view: View) -> list[str]:
    return [f"{host.name}: {_removal_of(host.node_name, view)}" for host in hosts] + _forecast_lines(plan)


def _removal_of(name: str, view: View) -> str:
    if name not in view.standing.nodes:
        return "no Node"
    if view.standing.nodes[name].node.ready:
        return f"drain and delete the Node {name}"
    return f"delete the Node {name}, which is NotReady and cannot be drained"


def _forecast_lines(plan: Plan) -> list[str]:
    return [
        *_section("Would block a drain:", plan.forecast.blockers),
        *_section("May hold up a drain:", sorted(plan.forecast.risks)),
        *_section("Lost in a drain:", sorted(plan.forecast.losses)),
    ]
