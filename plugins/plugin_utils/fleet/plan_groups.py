"""The inventory groups by which plays select their hosts from a plan.

No host ever leaves a group, and one command can run several playbooks, so each plan has groups of its own.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import count

_STOPPED = "stopped"


def new_groups(
    existing: Collection[str], job: str, parts: Mapping[str, Sequence[str]], any_host: str
) -> dict[str, list[str]]:
    """By host. One group has no part in its name, and shows that the plan was made, also where it has no work."""
    stem = _stem(job, _plans_made(existing, job) + 1)
    groups = {host: [f"{stem}_{part}" for part in own] for host, own in parts.items()}
    groups.setdefault(any_host, []).append(stem)
    return groups


def stop_group(existing: Collection[str], job: str) -> str:
    """For the plan that is about to be made. The group exists once kube_stop_after has stopped its run."""
    return f"{_stem(job, _plans_made(existing, job) + 1)}_{_STOPPED}"


def planned_for(existing: Collection[str], job: str, *parts: str) -> str:
    """The host pattern for these parts of the job's last plan. Ansible would warn of a group that does not exist."""
    stem = _stem(job, _plans_made(existing, job))
    # The waves still finish what an earlier run has begun. All else counts on what the stop has left undone.
    if f"{stem}_{_STOPPED}" in existing and parts != ("rollout",):
        return "!all"
    named = [name for part in parts for name in (part, f"beside_{part}")]
    return ":".join(group for part in named if (group := f"{stem}_{part}") in existing) or "!all"


def _plans_made(existing: Collection[str], job: str) -> int:
    return next(made for made in count() if _stem(job, made + 1) not in existing)


def _stem(job: str, number: int) -> str:
    return f"kube_plan_{job}_{number}"
