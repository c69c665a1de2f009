"""What only a joined Linux host can tell of kubeadm's documents."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...module_utils.cluster.config_maps import PLACES
from ...module_utils.cluster.snapshot import CLUSTER_CONFIGURATION
from ...module_utils.linux import paths
from ...module_utils.release.versions import Version
from ...module_utils.three_way import value_at
from ..executor.steps import Step
from ..linux import steps
from ..linux.programs import kubeadm
from ..linux.query import KUBELET_FILES
from ..linux.situation import Situation
from . import wanted
from .planning import beyond

_REJOIN = "That takes remove-node.yml for this host, and then cluster.yml."
_INIT, _JOIN = "InitConfiguration", "JoinConfiguration"


def validation(situation: Situation, program: object, version: Version) -> list[Step]:
    """Has kubeadm judge the documents that are to change."""
    site, host = situation.site, situation.host
    if not (site.is_control_plane and host.converges):
        return []
    cluster = situation.cluster
    changing = [kind for kind in PLACES if kind in cluster.planned and cluster.planned[kind].differences]
    init = {"localAPIEndpoint": {"advertiseAddress": host.address}, "nodeRegistration": {"criSocket": site.cri_socket}}
    documents = [
        *kubeadm.cluster_documents(replace(cluster, configuration=cluster.to_be(CLUSTER_CONFIGURATION)), version, init),
        *(cluster.to_be(kind) for kind in changing if kind != CLUSTER_CONFIGURATION),
    ]
    return [steps.kubeadm(program, "config", "validate", documents=documents)] if changing else []


def first_validation(situation: Situation) -> list[Step]:
    """A host that gets another minor leaves this to the kubeadm that it stages, which knows that minor's fields."""
    installed, target = situation.facts.programs.get("kubeadm"), situation.host.target_version
    if not (installed and installed.version and target) or target.minors_ahead_of(installed.version):
        return []
    return validation(situation, installed.path, installed.version)


def problems(situation: Situation) -> Iterator[str]:
    """Of the Init- and JoinConfiguration, what describes a node, and not just how it joins."""
    if not situation.host.converges:
        return
    files = "\n".join(situation.texts.get(path, "") for path in KUBELET_FILES)
    used = re.findall(r"(?:container-runtime-endpoint=|containerRuntimeEndpoint: *\"?)(unix://[^\s\"]+)", files)
    socket = _set(situation, _JOIN, "nodeRegistration.criSocket") or _set(
        situation, _INIT, "nodeRegistration.criSocket"
    )
    if socket and used and _socket(socket) not in map(_socket, used):
        yield _refusal("nodeRegistration.criSocket", socket, used[0])
    manifest = situation.text_of(paths.MANIFESTS / "kube-apiserver.yaml") or ""
    announced = re.search(r"kube-apiserver\.advertise-address\.endpoint: '?\[?([^\s\]]+)\]?:([0-9]+)", manifest)
    if not announced:
        return
    is_alone = sum(node.is_control_plane for node in situation.cluster.nodes.values()) == 1
    for key, there in zip(("advertiseAddress", "bindPort"), announced.groups(), strict=True):
        first = _set(situation, _INIT, f"localAPIEndpoint.{key}")
        later = _set(situation, _JOIN, f"controlPlane.localAPIEndpoint.{key}")
        # Nothing tells the host that made the cluster from those that joined it, so either document may be its own.
        unset = "6443" if key == "bindPort" else situation.host.address
        possible = [
            first or unset,
            *([] if is_alone and not later else [later or (first if key == "bindPort" else unset)]),
        ]
        if (first or later) and there not in possible:
            yield _refusal(f"localAPIEndpoint.{key}", later or first, there)


def warnings(situation: Situation) -> Iterator[str]:
    node = situation.cluster.nodes.get(situation.host.node_name) if situation.host.converges else None
    if node is None or node.is_control_plane:
        return
    site, cluster = situation.site, situation.cluster
    # With control-plane hosts, a worker's other variables are either theirs too, or meant for its own programs.
    sets = {kind: site.extra(kind) for kind in PLACES} if cluster.planned else wanted.documents(site, cluster)
    if not cluster.setting_problems and (ignored := beyond(cluster, sets)):
        yield (
            f"Its {', '.join(ignored)} has no effect, since only the hosts of kube_control_plane set the cluster's "
            "documents. For one host or group, use kubelet_config_extra_args."
        )
    taints = value_at(situation.site.extra(_JOIN), ("nodeRegistration", "taints"))
    keys = [value_at(taint, ("key",)) for taint in taints] if isinstance(taints, list) else []
    if lacking := [str(key) for key in keys if key not in (re.split("[=:]", taint)[0] for taint in node.taints)]:
        yield (
            f"Its Node lacks the taint {', '.join(lacking)}, since nodeRegistration.taints counts only at a join. "
            "Put it in node_taints."
        )


def _set(situation: Situation, kind: str, place: str) -> str:
    return str(value_at(situation.site.extra(kind), place.split(".")) or "")


def _socket(address: str) -> str:
    return address.removeprefix("unix://").removeprefix("/var")


def _refusal(name: str, value: Any, there: Any) -> str:
    return f"{name} cannot change on a node: kubeadm_extra_config has {value}, and the host {there}. {_REJOIN}"
