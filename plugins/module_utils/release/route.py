"""The way from one release of Kubernetes to another."""

from __future__ import annotations

from typing import Iterable

from .differences import KUBEADM_CANNOT_RUN_TWICE
from .versions import Version


def route(
    installed: Version, target: Version, known: Iterable[Version] = (), chosen: Iterable[Version] = ()
) -> list[Version]:
    """The kubeadm versions that take a node to target: kubeadm upgrades a node by one minor at a time.

    A minor on the way uses its patch in `chosen`, else its newest in `known`, else its first whose kubeadm is sound.
    """
    candidates, named = list(known), {version.minor: version for version in chosen}
    hops = []
    for minor in range(installed.minor + 1, target.minor):
        patches = [version for version in candidates if (version.major, version.minor) == (target.major, minor)]
        first = KUBEADM_CANNOT_RUN_TWICE.avoided(Version(target.major, minor, 0))
        hops.append(named.get(minor, max([*patches, first])).upstream)
    return [*hops, target]
