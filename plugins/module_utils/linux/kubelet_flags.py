"""The kubelet's command-line flags: where a host sets them, and which a release no longer takes."""

from __future__ import annotations

import re
from typing import Callable, Iterator, Mapping, Sequence

from ..release.releases import kubelet_exits_on
from ..release.versions import Version
from . import paths

UNIT = "kubelet.service or one of its drop-ins"


def flags_in(text: str) -> list[str]:
    active = "\n".join(line for line in text.splitlines() if not line.lstrip().startswith(("#", ";")))
    return sorted({flag.replace("_", "-") for flag in re.findall(r"(?<![^\s\"'=])--[a-z][\w-]*", active)})


def flags_by_place(unit: Mapping[str, str], read: Callable[[str], str | None]) -> dict[str, list[str]]:
    """`unit` holds systemd's ExecStart, Environment and EnvironmentFiles."""
    places = {UNIT: flags_in(f"{unit['ExecStart']}\n{unit['Environment']}")}
    for line in unit["EnvironmentFiles"].splitlines():
        path = line.rpartition(" (ignore_errors=")[0]
        places[path] = flags_in(read(path) or "")
    return {place: flags for place, flags in places.items() if flags}


def own_flags(places: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, str]]:
    """Each flag with its place, but for the one that kubeadm takes out of its file by itself."""
    for place, flags in places.items():
        for flag in flags:
            if (place, flag) != (str(paths.KUBELET_FLAGS), "--pod-infra-container-image"):
                yield place, flag


def unknown_flag(flag: str, place: str, target: Version) -> str:
    return f"The kubelet is started with {flag}, on which kubelet {target} exits. Take it out of {place}."


def removed_flags(places: Mapping[str, Sequence[str]], target: Version) -> Iterator[str]:
    for place, flag in own_flags(places):
        if kubelet_exits_on(flag, target):
            yield unknown_flag(flag, place, target)
