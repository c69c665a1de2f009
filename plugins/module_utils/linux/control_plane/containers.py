"""The static pods' containers. They are found by the kubelet's own files, so with any runtime and no API server."""

from __future__ import annotations

import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import Iterable

from ...waiting import wait_until
from .. import paths
from ..kubelet import scalar
from .manifests import manifest

_USUAL_GRACE = 30
_KILL_PATIENCE = 10


def running(component: str, node_name: str) -> dict[int, str]:
    """The container's ID by each of its processes. A runtime names a container's cgroup after its ID.

    A static pod that is not kubeadm's is given as namespace/name, and then all its containers count.
    """
    namespace, dummy, name = component.rpartition("/")
    containers = f"{namespace}_*" if namespace else f"kube-system_{name}-*"
    links = paths.CONTAINER_LOGS.glob(f"{name}-{node_name}_{containers}.log")
    started = [link.stem.rpartition("-")[2] for link in links]
    found = {}
    for process in paths.PROCESSES.glob("[0-9]*"):
        with suppress(OSError):
            cgroups = (process / "cgroup").read_text(errors="replace")
            # CRI-O's monitor has a cgroup with the same ID.
            found.update({int(process.name): one for one in started if one in cgroups and "conmon" not in cgroups})
    return found


def stop(components: Iterable[str], node_name: str, grace: float | None = None) -> None:
    """As the kubelet would, which then starts them again. etcd goes last, so that requests under way are answered."""
    listed = list(components)
    for group in ([name for name in listed if name != "etcd"], [name for name in listed if name == "etcd"]):
        processes = [process for name in group for process in running(name, node_name)]
        _end(processes, max(map(_grace, group), default=0) if grace is None else grace)


def _grace(component: str) -> int:
    pod = manifest(component)
    return int(scalar(pod.text if pod else None, "terminationGracePeriodSeconds") or _USUAL_GRACE)


def _end(processes: list[int], grace: float) -> None:
    def left() -> list[int]:
        return [process for process in processes if Path(paths.PROCESSES, str(process)).exists()]

    for sign, seconds in ((signal.SIGTERM, grace), (signal.SIGKILL, _KILL_PATIENCE)):
        for process in left():
            with suppress(ProcessLookupError):
                os.kill(process, sign)
        wait_until(lambda: not left(), seconds)
