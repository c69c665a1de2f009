"""What the inventory makes of the cluster's documents."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...module_utils.cluster.snapshot import Cluster
from ...module_utils.three_way import leaves, merge, same
from ..linux.site import Site
from . import wanted


def planned(cluster: Cluster, sites: Mapping[str, Site]) -> Cluster:
    """`sites` are those of the control-plane hosts, by name."""
    if not sites:
        return cluster
    if problems := list(_disagreements(sites)):
        return replace(cluster, setting_problems=problems)
    merges = {
        kind: merge(cluster.stored(kind), sets, cluster.record.get(kind, ()))
        for kind, sets in wanted.documents(next(iter(sites.values()))).items()
        if cluster.stored(kind)
    }
    return replace(cluster, planned=merges)


def _disagreements(sites: Mapping[str, Site]) -> Iterator[str]:
    (first, ours), *others = ((name, leaves(wanted.documents(site))) for name, site in sites.items())
    for name, theirs in others:
        if paths := [path for path in {**ours, **theirs} if not same(ours.get(path), theirs.get(path))]:
            yield (
                f"{name} and {first} disagree on {', '.join(map('.'.join, paths))}, of which the cluster has only "
                "one. Set that for all of kube_control_plane, and what is one host's own in its kubeadm_patches."
            )
