"""Which host takes a snapshot."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils.errors import Refusal


@dataclass(frozen=True)
class Member:
    # Why it can take none.
    trouble: str = ""
    healthy: bool = False


def taker(members: Mapping[str, Member]) -> tuple[str, list[str]]:
    """With why each host before it was passed over.

    A member that is cut off has old data, which must not become the latest snapshot unless it is the only one asked.
    """
    passed_over: list[str] = []
    for name, member in members.items():
        if not member.trouble and (member.healthy or len(members) == 1):
            return name, passed_over
        unwell = f"{name}: its etcd member has no quorum, or an alarm. To save what it has, run with --limit {name}."
        passed_over.append(member.trouble or unwell)
    raise Refusal([*passed_over, "No host could take a snapshot."])
