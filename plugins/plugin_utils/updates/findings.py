"""What a search means for a host, before any node is drained."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils.wording import listed
from ..windows.preflight import ownership_problems
from ..windows.situation import Membership, Situation
from .results import Result


def patch_problems(situation: Situation) -> Iterator[str]:
    """Patching touches no file of Kubernetes, so a node that was built by hand is welcome."""
    if situation.membership is Membership.OTHER_CLUSTER:
        yield from ownership_problems(situation)
    elif situation.facts.is_switching:
        yield "An upgrade of it was interrupted. Finish that with upgrade-cluster.yml first."


def full_build(host: Mapping[str, Any]) -> str:
    """The revision is what a cumulative update changes."""
    system = host["snapshot"]["facts"]["system"]
    return f"{system['build']}.{system['revision']}"


def with_updates(host: Mapping[str, Any], search: Result) -> dict[str, Any]:
    """The host as the rolling role plans with it."""
    changes = [update.title for update in search.updates] + ["a restart is pending"] * search.restart_required
    # An update that is harmless on one build of Windows says nothing of the same on another.
    novelties = [f"{host['build']}/{name}" for name in ("", *(update.identifier for update in search.updates))]
    return {
        **host,
        "needs_roll": bool(changes),
        "changes": [f"Windows {full_build(host)}", *changes],
        "novelties": novelties,
        "left_out": [f"left out: {update.title} ({update.why_left_out})" for update in search.left_out],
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
