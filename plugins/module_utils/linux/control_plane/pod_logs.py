"""What a static pod's containers have written, which can be read while the API server is away."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from .. import files, paths
from ..kubelet import scalar
from ..shell import last_lines

# A component may print its whole usage before or after its complaint.
_COMPLAINT = re.compile(
    r'^(Error: |panic: |[EF][0-9]{4} |flag provided but not defined|invalid (boolean )?value)|"level":"(fatal|panic)"'
)


def logs_since(moment: float, component: str, node_name: str, other_than: str) -> dict[Path, str]:
    """One for each start of the container, oldest first. `other_than` is the UID of a pod that does not count."""
    folder = Path(scalar(files.read(paths.KUBELET_CONFIG), "podLogsDir") or paths.POD_LOGS)
    found = []
    # The kubelet deletes old logs at any time.
    with suppress(FileNotFoundError):
        for path in folder.glob(f"kube-system_{component}-{node_name}_*/{component}/*.log"):
            if not path.parent.parent.name.endswith(f"_{other_than}") and path.stat().st_mtime >= moment:
                found.append((path.stat().st_mtime, path, files.read(path) or ""))
    return {path: text for dummy, path, text in sorted(found)}


def complaint(log: str) -> str:
    """The runtime begins each line with its time, its stream and a tag."""
    lines = [line.split(" ", 3)[-1] for line in log.splitlines()]
    return last_lines("\n".join([line for line in lines if _COMPLAINT.search(line)] or lines), 5)
