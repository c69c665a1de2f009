"""How much of a disk a kubelet keeps free. With less, its node has DiskPressure: it takes no pod, and evicts some."""

from __future__ import annotations

import re
from typing import Any, Iterable, Mapping

NODE_DISK, IMAGE_DISK = "nodefs.available", "imagefs.available"
# The kubelet's defaults, which apply only while evictionHard is empty.
DISK_THRESHOLDS = {NODE_DISK: "10%", IMAGE_DISK: "15%"}
_AMOUNT = re.compile(r"(\d+\.?\d*(?:[eE]\+?\d+)?|\.\d+)(%|[kMGTP]|[KMGTP]i|)")
_UNITS = {
    "": 1,
    **{letter: 1000**power for power, letter in enumerate("kMGTP", 1)},
    **{f"{letter}i": 1024**power for power, letter in enumerate("KMGTP", 1)},
}
_FLAGS = {"--eviction-hard": "evictionHard", "--eviction-soft": "evictionSoft"}


def reserved_bytes(
    disk_bytes: int,
    configuration: Mapping[str, Any],
    flags: Iterable[str],
    signals: Iterable[str] = (NODE_DISK, IMAGE_DISK),
) -> int:
    """For the disk that `signals` are about. A soft threshold sets the condition as a hard one does."""
    tables = {
        "evictionHard": configuration.get("evictionHard") or DISK_THRESHOLDS,
        "evictionSoft": configuration.get("evictionSoft") or {},
    }
    for flag in flags:
        name, dummy, value = flag.partition("=")
        if name in _FLAGS:
            tables[_FLAGS[name]] = dict(re.findall(r"([\w.]+)<([^,]+)", value))
    return max(_bytes(str(table.get(signal)), disk_bytes) for signal in signals for table in tables.values())


def _bytes(threshold: str, disk_bytes: int) -> int:
    found = _AMOUNT.fullmatch(threshold)
    # 100% turns a signal off.
    if found is None or threshold == "100%":
        return 0
    return int(float(found[1]) * (disk_bytes / 100 if found[2] == "%" else _UNITS[found[2]]))
