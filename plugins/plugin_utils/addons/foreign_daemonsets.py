"""Nodes that were built by hand, with the scripts of kubernetes-sigs/sig-windows-tools or the like."""

from __future__ import annotations

from typing import Any

from ...module_utils import names
from ...module_utils.cluster.daemonsets import KUBE_PROXY, DaemonSet
from ...module_utils.cluster.scheduling import Requirement
from ...module_utils.cluster.snapshot import Cluster

# Ours take the place of these. Any other network's DaemonSet goes on serving adopted nodes.
_REPLACED_WHERE = {KUBE_PROXY: names.KUBE_PROXY_LABEL, "flannel": names.NETWORK_LABEL}
_A_WINDOWS_NODE = {names.OS_LABEL: "windows", "kubernetes.io/arch": "amd64"}


def keep_off_our_nodes(cluster: Cluster) -> list[dict[str, Any]]:
    """Patches that keep hand-made Windows DaemonSets off our nodes, and leave their pods alone on all others."""
    return [
        _patch(daemonset, label)
        for daemonset in cluster.daemonsets
        if (label := _REPLACED_WHERE.get(daemonset.provides or ""))
        and not daemonset.ours
        and not daemonset.strays_onto_windows
        and daemonset.lands_on({**_A_WINDOWS_NODE, label: ""})
    ]


def _patch(daemonset: DaemonSet, label: str) -> dict[str, Any]:
    terms = [_term([*term, Requirement(label, "DoesNotExist")]) for term in daemonset.affinity or [[]]]
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": daemonset.name, "namespace": daemonset.namespace},
        # A rolling update would restart the pods on nodes that have not been drained.
        "spec": {
            "updateStrategy": {"type": "OnDelete", "rollingUpdate": None},
            "template": {"spec": {"affinity": affinity}},
        },
    }


def _term(requirements: list[Requirement]) -> dict[str, Any]:
    term: dict[str, Any] = {}
    for requirement in requirements:
        values = {"values": requirement.values} if requirement.values else {}
        kind = "matchFields" if requirement.key == "metadata.name" else "matchExpressions"
        term.setdefault(kind, []).append({"key": requirement.key, "operator": requirement.operator, **values})
    return term
