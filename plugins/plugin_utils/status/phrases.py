"""Values as people read them, for the table and the page alike."""

from __future__ import annotations

import re
import time

from ...module_utils.node.disks import Disk
from ...module_utils.status.node_status import Cordon

# Control codes but the newline, and what hides or reorders text: a terminal obeys them, and a browser some of them.
_UNPRINTABLE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\xad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff]"
)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", r"\n")


def stamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def day(seconds: float) -> str:
    return stamp(seconds)[:10]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def free_space(disk: Disk) -> str:
    gib = disk.free_bytes / 2**30
    return f"{gib:.{int(gib < 10)}f} GiB ({int(disk.free_share * 100)}%)"


def cordon(found: Cordon) -> str:
    by = f"by this collection's {found.job}" if found.job else f"by a user of {found.by}"
    return f"{by} on {found.since[:10]}" if found.since else by
