"""Values as people read them, for the table and the page alike."""

from __future__ import annotations

from ...module_utils.node.disks import Disk
from ...module_utils.stamps import stamp_of
from ...module_utils.status.node_status import Cordon


def day(seconds: float) -> str:
    return stamp_of(seconds)[:10]


def free_space(disk: Disk) -> str:
    gib = disk.free_bytes / 2**30
    return f"{gib:.{int(gib < 10)}f} GiB ({int(disk.free_share * 100)}%)"


def cordon(found: Cordon) -> str:
    by = f"by this collection's {found.job}" if found.job else f"by a user of {found.by}"
    return f"{by} on {found.since[:10]}" if found.since else by
