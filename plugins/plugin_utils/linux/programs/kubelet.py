"""The kubelet's command-line flags, and which a release no longer takes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ....module_utils.linux import paths
from ....module_utils.release.releases import kubelet_exits_on
from ....module_utils.release.versions import Version


def flag_problems(places: Mapping[str, Sequence[str]], target: Version) -> Iterator[tuple[str, str]]:
    """Each flag, with what to say if the release does not know it. kubeadm takes one out of its file by itself."""
    for place, flags in places.items():
        for flag in flags:
            if (place, flag) != (str(paths.KUBELET_FLAGS), "--pod-infra-container-image"):
                yield (
                    flag,
                    f"The kubelet is started with {flag}, on which kubelet {target} exits. Take it out of {place}.",
                )


def removed_flags(places: Mapping[str, Sequence[str]], target: Version) -> Iterator[str]:
    return (problem for flag, problem in flag_problems(places, target) if kubelet_exits_on(flag, target))
