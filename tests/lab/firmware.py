"""Powers a Linux host on again when it has shut down to reboot. It ends with the boot that it watches.

Usage: python -m tests.lab.firmware LAB HOST
"""

from __future__ import annotations

import math
import sys
from pathlib import Path

from tests.lab import hosts
from tests.lab.disks import LAST_SHUTDOWN
from tests.lab.layout import LabFolder
from tests.lab.shell import wait_until


def main(lab: str, name: str) -> None:
    host = LabFolder(Path(lab)).host(name)
    wait_until(lambda: not hosts.is_running(host), math.inf, pause=0.5)
    verb = host.disk / LAST_SHUTDOWN
    if verb.exists() and verb.read_text().strip() == "reboot":
        hosts.start(host)


if __name__ == "__main__":
    main(*sys.argv[1:])
