"""The lines with which a run's log opens and closes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from ...module_utils.wording import listed
from .fleet import Fleet
from .host import LIVE
from .plan import Plan, new_version


def plan_lines(fleet: Fleet, plan: Plan) -> Iterator[str]:
    """The steps that need a drain follow with their waves."""
    parts = [_turns(fleet, plan)] * bool(plan.rolls)
    if plan.joins:
        parts.append(f"{_count(plan.joins, 'host')} join{'s' * (len(plan.joins) == 1)}")
    if mended := set(plan.steps).difference(plan.rolls, plan.joins):
        parts.append(f"{_count(mended, 'node')} put right with no drain")
    if plan.cluster_steps and not parts:
        parts.append("only the cluster's own objects change")
    yield f"Plan: {'. '.join(parts)}." if parts else f"Plan: Nothing to do on {_count(fleet.hosts, 'host')}."
    yield from (f"  {step.summary}" for step in plan.cluster_steps)
    alike = defaultdict(list)
    for name, steps in plan.steps.items():
        alike[tuple(step.summary for step in steps if step.cost == LIVE)].append(name)
    for summaries, names in alike.items():
        yield from (f"  {listed(names)}: {summary}" for summary in summaries[:1])
        yield from (f"    {summary}" for summary in summaries[1:])


def question(fleet: Fleet, plan: Plan) -> str:
    versions = new_version(fleet, plan)
    change = f"Upgrade the cluster from {versions[0]} to {versions[1]}" if versions else f"Change {listed(plan.rolls)}"
    return f"{change}, draining each node in turn?"


def closing_line(plan: Plan, seconds: float, *, rolled: int, failed: Collection[str]) -> str:
    took = f"{seconds / 60:.0f} min" if seconds >= 120 else f"{seconds:.0f} s"
    mended = set(plan.steps).difference(plan.rolls, plan.joins, failed)
    # An earlier playbook of the same command may have left its count.
    rolled = min(rolled, len(plan.rolls))
    counts = {"upgraded": rolled, "joined": len(set(plan.joins).difference(failed)), "put right": len(mended)}
    outcome = [f"{count} {verb}" for verb, count in {**counts, "failed": len(failed)}.items() if count]
    return f"Done in {took}: {', '.join(outcome) or 'no host changed'}."


def _turns(fleet: Fleet, plan: Plan) -> str:
    versions = new_version(fleet, plan)
    nodes = _count(plan.rolls, "node")
    return f"{versions[0]} -> {versions[1]} on {nodes}" if versions else f"a drain for {nodes}"


def _count(items: Collection[str], noun: str) -> str:
    return f"{len(items)} {noun}{'s' * (len(items) != 1)}"
