"""What a search means for a host, before any node is drained."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.records import dump
from ...module_utils.wording import listed
from ..fleet.host import DRAIN, PlanStep
from .results import Result


def full_build(host: Mapping[str, Any]) -> str:
    """The revision is what a cumulative update changes."""
    system = host["snapshot"]["facts"]["system"]
    return f"{system['build']}.{system['revision']}"


def with_updates(host: Mapping[str, Any], search: Result) -> dict[str, Any]:
    """A Windows host with its steps."""
    changes = [update.title for update in search.updates] + ["a restart is pending"] * search.restart_required
    # An update that is harmless on one build of Windows says nothing of the same on another.
    novelties = [f"{host['build']}/{name}" for name in ("", *(update.identifier for update in search.updates))]
    left_out = {update.title: update.why_left_out for update in search.left_out}
    system = f"Windows {full_build(host)}"
    return with_findings(host, system, changes=changes, steps=changes, novelties=novelties, left_out=left_out)


def with_findings(
    host: Mapping[str, Any],
    system: str,
    *,
    changes: Sequence[str],
    steps: Sequence[str],
    novelties: Sequence[str],
    left_out: Mapping[str, str],
) -> dict[str, Any]:
    """`changes` are listed after the search, and `steps` beside the waves. `left_out` gives reasons by update."""
    return {
        **host,
        "steps": dump([PlanStep(line, DRAIN) for line in (system, *steps) if steps]),
        "changes": [system, *changes],
        "novelties": list(novelties),
        "left_out": [f"left out: {update} ({why})" for update, why in left_out.items()],
    }


def search_lines(hosts: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Hosts that are alike share their lines."""
    alike = defaultdict(list)
    for name, host in hosts.items():
        if host["joined"]:
            build, *changes = host["changes"]
            alike[(build, *(changes or ["nothing to install"]), *host["left_out"])].append(name)
    return [
        line
        for (build, *details), names in alike.items()
        for line in (f"{listed(names)}: {build}", *(f"  {detail}" for detail in details))
    ]
