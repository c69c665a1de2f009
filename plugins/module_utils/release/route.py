"""The way from one release of Kubernetes to another."""

from __future__ import annotations

from typing import Iterable, Iterator, Sequence

from ..wording import listed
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


def waypoints(
    oldest: Version,
    target: Version,
    reached: Iterable[Version],
    chosen: Iterable[Version],
    begun: Version | None = None,
) -> list[Version]:
    """The releases that a control plane passes before target. A minor with none is left out.

    A minor that part of it has `reached` is finished at that patch, whichever is `chosen`. A step that was
    `begun` is finished first, also where every version already looks right.
    """
    unfinished = [begun] if begun and target.minors_ahead_of(begun) > 0 else []
    releases = {version.minor_line: version.upstream for version in (*chosen, *sorted([*reached, *unfinished]))}
    lines = [oldest.minor_line for version in unfinished if version.minors_ahead_of(oldest) <= 0]
    return [releases[line] for line in (*lines, *_minors_between(oldest, target)) if line in releases]


def unnamed_minors(
    oldest: Version, target: Version, found: Sequence[Version], chosen: Sequence[Version]
) -> Iterator[str]:
    """The refusal, if the waypoints that were `found` leave a gap."""
    lines, named = _minors_between(oldest, target), {version.minor_line for version in found}
    missing = [line for line in lines if line not in named]
    if missing:
        complete = sorted({*chosen, *(hop for hop in route(oldest, target) if hop.minor_line in missing)})
        yield (
            f"{oldest.tag} to {target.tag} skips a minor, so the control plane has to go "
            f"{' -> '.join([oldest.minor_line, *lines, target.minor_line])}, and kube_route_versions names no release "
            f"of {listed(missing)}. Add this line to the inventory, best with the newest patch that your mirror has:\n"
            f"kube_route_versions: [{', '.join(map(str, complete))}]"
        )


def _minors_between(oldest: Version, target: Version) -> list[str]:
    minors = range(oldest.minor + 1, target.minor) if oldest.major == target.major else ()
    return [f"{target.major}.{minor}" for minor in minors]
