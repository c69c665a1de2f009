"""The requests that bring one of the cluster's documents or add-ons to what is planned."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils.cluster.config_maps import PLACES
from ...module_utils.cluster.daemonsets import KUBE_PROXY
from ...module_utils.cluster.snapshot import CLUSTER_CONFIGURATION, PROXY_CONFIGURATION, Cluster
from ...module_utils.errors import Refusal
from ...module_utils.records import dump
from ...module_utils.three_way import Entry, Merge, merge, same, value_at, without
from ..addons import images
from ..kubelet.document import text_of
from ..windows.networks.calico import installation
from ..windows.networks.calico.state import WINDOWS_DAEMONSET
from . import defaults
from .planning import calico_settings

Request = dict[str, Any]


@dataclass(frozen=True)
class Change:
    # Writes the record ahead, so that a run that is killed later on is finished by the next.
    opening: list[Request] = field(default_factory=list)
    steps: list[Request] = field(default_factory=list)
    # Puts back what was there, if pods do not work with the new.
    on_failure: list[Request] = field(default_factory=list)


def differs(cluster: Cluster, kind: str) -> bool:
    return kind in cluster.planned and (bool(cluster.planned[kind].differences) or kind in cluster.unfinished)


def is_due(cluster: Cluster, kind: str) -> bool:
    """Also where only the record is behind."""
    return differs(cluster, kind) or (
        kind in cluster.planned and _entries(cluster, kind) != cluster.record.get(kind, [])
    )


def renews_pods(cluster: Cluster, kind: str) -> bool:
    if kind in cluster.unfinished:
        return True
    differences = cluster.planned[kind].differences
    if kind == PROXY_CONFIGURATION:
        # An empty mode is iptables.
        return any(
            each.path != ("mode",) or (each.old or "iptables") != (each.new or "iptables") for each in differences
        )
    return kind in images.IMAGES and bool(differences)


def leaves_old_rules(cluster: Cluster, kind: str) -> bool:
    """kube-proxy removes the other modes' rules only when it goes to nftables or leaves it."""
    if kind != PROXY_CONFIGURATION:
        return False
    earlier = [cluster.unfinished[kind].document] if kind in cluster.unfinished else []
    new, *old = (each.get("mode") or "iptables" for each in (cluster.to_be(kind), cluster.stored(kind), *earlier))
    return any([new, mode] in (["iptables", "ipvs"], ["ipvs", "iptables"]) for mode in old)


def change(cluster: Cluster, kind: str) -> Change:
    if not is_due(cluster, kind):
        return Change()
    planned, recorded, entries = cluster.planned[kind], cluster.record.get(kind, []), _entries(cluster, kind)
    both = list({entry.path: entry for entry in (*recorded, *entries)}.values())
    closing = _record(kind, entries)
    if not renews_pods(cluster, kind):
        writes = [_write(kind, planned.document, cluster.digests.get(kind))] if planned.differences else []
        return Change([_record(kind, both)] if writes else [], [*writes, closing])
    there = cluster.stored(kind) if kind in PLACES else images.found_in(cluster, kind)
    before = cluster.unfinished.get(kind) or Merge(there, recorded)
    steps = _renewal(cluster, kind, planned.document, cluster.digests.get(kind))
    # Only once the new mode works everywhere, so that the old rules serve until then.
    steps += [{**steps[-1], "cleans": True}] if leaves_old_rules(cluster, kind) else []
    # Calico's way back is its earlier operator, whose manifest may have no checksum in the inventory any more.
    back = [] if kind == images.CALICO else [*_renewal(cluster, kind, before.document), _record(kind, before.record)]
    return Change([_record(kind, both, before)], [*steps, closing], back)


def dropped_gates(cluster: Cluster) -> Change:
    """An upgrade starts the new kube-proxy on the ConfigMap as it is, and a gate that it lacks would make it exit."""
    kind = PROXY_CONFIGURATION
    differences, recorded = cluster.planned[kind].differences, cluster.record.get(kind, [])
    dropped = [each.path for each in differences if each.path[0] == "featureGates" and each.new is None]
    if not dropped:
        return Change()
    before = cluster.unfinished.get(kind) or Merge(cluster.stored(kind), recorded)
    opening = _record(kind, recorded, Merge(without(before.document, dropped), before.record))
    return Change([opening], [_write(kind, without(cluster.stored(kind), dropped), cluster.digests.get(kind))])


def undo(earlier: Cluster, now: Cluster) -> Change:
    """Takes back only our own changes to kubeadm's document. kubeadm, or anyone, may have written to it since."""
    kind = CLUSTER_CONFIGURATION
    ours = earlier.planned.get(kind, Merge()).differences
    written = [Entry(each.path, each.old) for each in ours if same(value_at(now.configuration, each.path), each.new)]
    back = merge(now.configuration, {}, written, defaults.documents(now)[kind])
    writes = [_write(kind, back.document, now.digests.get(kind))] if back.differences else []
    return Change(steps=[*writes, _record(kind, earlier.record.get(kind, []))])


def _entries(cluster: Cluster, kind: str) -> list[Entry]:
    """A setting that has never replaced anything needs no record."""
    planned, recorded = cluster.planned[kind], cluster.record.get(kind, [])
    return [
        entry
        for entry in planned.record
        if entry in recorded or not same(entry.replaced, value_at(planned.document, entry.path))
    ]


def _renewal(cluster: Cluster, kind: str, document: Mapping[str, Any], digest: str | None = None) -> list[Request]:
    found = images.daemonset(cluster, KUBE_PROXY if kind == PROXY_CONFIGURATION else kind)
    if found is None:
        raise Refusal(f"The DaemonSet for {kind} has gone since the plan was made. Run the same command again.")
    place = {"namespace": found.namespace, "name": found.name}
    if kind == PROXY_CONFIGURATION:
        return [_write(kind, document, digest), {"do": "renew", **place, "restarts": True}]
    if kind != images.CALICO:
        wanted = images.for_containers(found, kind, document)
        return [{"do": "set_images", **place, "images": wanted}, {"do": "renew", **place}]
    present = [each.name for each in cluster.daemonsets if each.namespace == found.namespace]
    return [
        {"do": "renew", **place, "name": name, "images": installation.references(calico_settings(document), image)}
        for name, image in ((found.name, "node"), (WINDOWS_DAEMONSET, "node-windows"))
        if name in present
    ]


def _write(kind: str, document: Mapping[str, Any], digest: str | None) -> Request:
    return {"do": "write", "kind": kind, "text": text_of(document), "replaces": digest}


def _record(kind: str, entries: list[Entry], unfinished: Merge | None = None) -> Request:
    return {"do": "record", "kind": kind, "entries": dump(entries), "unfinished": dump(unfinished)}
