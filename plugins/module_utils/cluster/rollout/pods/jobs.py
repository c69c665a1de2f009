"""Jobs, and whether they survive the eviction of their pods."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping, Sequence

from ...client import Client
from .workloads import Workload

# What a container exits with on SIGTERM and on SIGKILL, unless it chooses otherwise.
_EVICTED_EXIT_CODES = (143, 137)


@dataclass(frozen=True)
class Job:
    # How many more of its pods may fail.
    retries_left: int
    retries_per_index: int | None = None
    # What its podFailurePolicy does about an evicted pod.
    action: str = "Count"

    @classmethod
    def from_api(cls, raw: Mapping[str, Any]) -> Job:
        spec = raw["spec"]
        rules = spec.get("podFailurePolicy", {}).get("rules") or ()
        return cls(
            retries_left=spec["backoffLimit"] - raw.get("status", {}).get("failed", 0),
            retries_per_index=spec.get("backoffLimitPerIndex"),
            action=next((rule["action"] for rule in rules if _matches_an_eviction(rule)), "Count"),
        )

    def fails_without(self, evicted: Sequence[Workload]) -> bool:
        if self.action != "Count":
            return self.action != "Ignore"
        per_index = self.retries_per_index
        ends_an_index = per_index is not None and any(pod.index_failures >= per_index for pod in evicted)
        return ends_an_index or len(evicted) > self.retries_left


def _matches_an_eviction(rule: Mapping[str, Any]) -> bool:
    codes = rule.get("onExitCodes")
    if not codes:
        return {"type": "DisruptionTarget", "status": "True"} in rule["onPodConditions"]
    matches = [(code in codes["values"]) == (codes["operator"] == "In") for code in _EVICTED_EXIT_CODES]
    # Which code it will be is not known, so the worse one counts.
    return all(matches) if rule["action"] == "Ignore" else any(matches)


def read_jobs(client: Client) -> dict[str, Job]:
    """By the name under which a Workload knows its owner."""
    return {
        "{namespace}/Job/{name}".format_map(raw["metadata"]): Job.from_api(raw)
        for raw in client.items("/apis/batch/v1/jobs")
    }
