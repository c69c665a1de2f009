"""What one measurement gave."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

OURS, BASELINE = "ours", "baseline"
ROUND_TRIP, FLOOR, JOIN, RERUN = "round trip", "floor", "join", "rerun"
UPGRADE, SLOW_UPGRADE, WAVES = "upgrade", "upgrade, slow mirror", "upgrade in waves"
CONTROLLER = "rerun, the controller's processor"
PLAN, STATUS = "upgrade plan", "status report"


@dataclass(frozen=True)
class Sample:
    job: str
    side: str
    hosts: int
    seconds: float
    delay_ms: int = 0
    # Of the host that had the most. A reboot's processes are left out, and its requests are not.
    processes: int | None = None
    winrm_requests: int | None = None
    api_reads: int | None = None
    api_writes: int | None = None
    peak_mib: float | None = None
    waves: int | None = None
    # Each node's, in the order of their turns.
    cordon_seconds: list[float] = field(default_factory=list)

    @property
    def api_requests(self) -> int:
        return (self.api_reads or 0) + (self.api_writes or 0)


def select(samples: Iterable[Sample], **wanted: object) -> list[Sample]:
    return [sample for sample in samples if all(getattr(sample, name) == value for name, value in wanted.items())]
