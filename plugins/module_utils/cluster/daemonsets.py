"""DaemonSets: which nodes they land on, and which of them make up the pod network."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Dict, Iterable, List, Mapping, Optional

from .. import names
from .client import Client
from .scheduling import Requirement, Toleration

KUBE_PROXY = "kube-proxy"
# The network of the user's own manifests. Its DaemonSets say so in an annotation.
OWN_NETWORK = "cni"
PROVIDES_ANNOTATION = names.PREFIX + "provides"
THIS_DAEMONSET = "/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}"

# What the well-known DaemonSets are called, less any of the suffixes, and what each provides.
_SUFFIXES = re.compile(r"(-(ds|windows|win|linux|amd64|arm64|arm|ppc64le|s390x|riscv64))+$")
_WELL_KNOWN = {
    KUBE_PROXY: KUBE_PROXY,
    "kube-flannel": "flannel",
    "flannel": "flannel",
    "calico-node": "calico",
    "canal": "canal",
    "canal-node": "canal",
    "cilium": "cilium",
    "weave-net": "weave",
    "kube-router": "kube-router",
    "kube-ovn-cni": "kube-ovn",
    "antrea-agent": "antrea",
    "kindnet": "kindnet",
}


@dataclass(frozen=True)
class DaemonSet:
    namespace: str
    name: str
    ours: bool = False
    pod_selector: Dict[str, str] = field(default_factory=dict)
    node_selector: Dict[str, str] = field(default_factory=dict)
    # Required node affinity: a node must meet every requirement of at least one term.
    affinity: Optional[List[List[Requirement]]] = None
    tolerations: List[Toleration] = field(default_factory=list)
    config_maps: List[str] = field(default_factory=list)
    for_windows: bool = False
    declares: Optional[str] = None
    # By container.
    images: Dict[str, str] = field(default_factory=dict)
    # Whether we installed it. Flannel's has its own manifest's labels, and so is not `ours`.
    applied: bool = False

    @classmethod
    def from_api(cls, raw: Mapping[str, Any]) -> DaemonSet:
        metadata, pod = raw["metadata"], raw["spec"]["template"]["spec"]
        required = pod.get("affinity", {}).get("nodeAffinity", {}).get("requiredDuringSchedulingIgnoredDuringExecution")
        containers = [*(pod.get("initContainers") or []), *pod.get("containers", [])]
        return cls(
            namespace=metadata["namespace"],
            name=metadata["name"],
            ours=(metadata.get("labels") or {}).get(names.MANAGED_BY_LABEL) == names.COLLECTION,
            pod_selector=raw["spec"]["selector"].get("matchLabels") or {},
            node_selector=pod.get("nodeSelector") or {},
            affinity=[_requirements(term) for term in required["nodeSelectorTerms"]] if required else None,
            tolerations=[
                Toleration(**{key: value for key, value in item.items() if key != "tolerationSeconds"})
                for item in pod.get("tolerations") or []
            ],
            config_maps=[volume["configMap"]["name"] for volume in pod.get("volumes") or [] if "configMap" in volume],
            for_windows=_is_for_windows(pod),
            declares=(metadata.get("annotations") or {}).get(PROVIDES_ANNOTATION),
            images={item["name"]: item["image"] for item in containers if "image" in item},
            applied=names.APPLIED_ANNOTATION in (metadata.get("annotations") or {}),
        )

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def provides(self) -> str | None:
        """kube-proxy, the name of a network plugin, or None for any other DaemonSet."""
        return self.declares or _WELL_KNOWN.get(_SUFFIXES.sub("", self.name))

    def lands_on(self, labels: Mapping[str, str], taints: Iterable[str] = (), node_name: str = "") -> bool:
        known = {**labels, names.LEGACY_OS_LABEL: labels.get(names.OS_LABEL, ""), "metadata.name": node_name}
        if any(known.get(key) != value for key, value in self.node_selector.items()):
            return False
        if self.affinity is not None and not any(
            term and all(requirement.holds_for(known) for requirement in term) for term in self.affinity
        ):
            return False
        # The DaemonSet controller adds tolerations for the taints that describe a node's condition.
        blocking = [t for t in taints if not t.startswith("node.kubernetes.io/") and ":PreferNoSchedule" not in t]
        return all(any(toleration.covers(taint) for toleration in self.tolerations) for taint in blocking)

    @property
    def strays_onto_windows(self) -> bool:
        """Whether it would run on a Windows node without having been written for one."""
        on_linux = self.lands_on({names.OS_LABEL: "linux", "kubernetes.io/arch": "amd64"})
        on_windows = self.lands_on({names.OS_LABEL: "windows", "kubernetes.io/arch": "amd64"})
        return on_linux and on_windows and not self.for_windows


def _is_for_windows(pod: Mapping[str, Any]) -> bool:
    selector = pod.get("nodeSelector") or {}
    systems = (pod.get("os", {}).get("name"), selector.get(names.OS_LABEL), selector.get(names.LEGACY_OS_LABEL))
    owners = (pod, *pod.get("containers", ()))
    options = [(owner.get("securityContext") or {}).get("windowsOptions") or {} for owner in owners]
    # Tools that fill in every field write empty options into Linux pods.
    return "windows" in systems or any(any(each.values()) for each in options)


def _requirements(term: Mapping[str, Any]) -> list[Requirement]:
    items = (term.get("matchExpressions") or []) + (term.get("matchFields") or [])
    return list(map(Requirement.from_api, items))


def read_daemonsets(client: Client) -> list[DaemonSet]:
    return [DaemonSet.from_api(raw) for raw in client.items("/apis/apps/v1/daemonsets")]
