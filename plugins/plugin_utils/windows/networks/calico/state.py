"""How Calico is set up in a cluster."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .....module_utils.cluster.daemonsets import THIS_DAEMONSET
from .....module_utils.cluster.snapshot import Network

OPERATOR_API = "operator.tigera.io/v1"
# Calico stores its resources in the first group, unless it was installed with CRDs of the second.
STORED_API, PUBLIC_API = "crd.projectcalico.org/v1", "projectcalico.org/v3"
WINDOWS_DAEMONSET = "calico-node-windows"
ENDPOINT_MAP = {"namespace": "tigera-operator", "name": "kubernetes-services-endpoint"}
VXLAN_PORT, LOWEST_VNI = 4789, 4096

READS = {
    "daemonset": (THIS_DAEMONSET,),
    "config": ("/api/v1/namespaces/{namespace}/configmaps/calico-config",),
    "installation": (f"/apis/{OPERATOR_API}/installations/default",),
    "api_servers": (f"/apis/{OPERATOR_API}/apiservers",),
    "endpoint": ("/api/v1/namespaces/tigera-operator/configmaps/kubernetes-services-endpoint",),
    "dns": ("/api/v1/namespaces/kube-system/services/kube-dns",),
    "pools": (f"/apis/{STORED_API}/ippools", f"/apis/{PUBLIC_API}/ippools"),
    "felix": (f"/apis/{STORED_API}/felixconfigurations", f"/apis/{PUBLIC_API}/felixconfigurations"),
    "ipam": (f"/apis/{STORED_API}/ipamconfigs", f"/apis/{PUBLIC_API}/ipamconfigurations"),
}


@dataclass(frozen=True)
class Pool:
    name: str
    cidr: str
    # In the operator's words: VXLAN, VXLANCrossSubnet, IPIP, IPIPCrossSubnet or None.
    encapsulation: str


def _encapsulation(spec: Mapping[str, Any]) -> str:
    for kind in ("IPIP", "VXLAN"):
        mode = spec.get(f"{kind.lower()}Mode") or "Never"
        if mode != "Never":
            return kind if mode == "Always" else kind + mode
    return "None"


class State:
    def __init__(self, network: Network) -> None:
        self._objects = network.objects
        self.installation: dict[str, Any] = self.read("installation").get("spec", {})
        self.by_operator = "installation" in network.objects
        self.felix, self.ipam = self._default("felix"), self._default("ipam")
        self.namespace: str = self.read("daemonset").get("metadata", {}).get("namespace", "")
        self.pod: dict[str, Any] = self.read("daemonset").get("spec", {}).get("template", {}).get("spec", {})

    def read(self, name: str) -> dict[str, Any]:
        return dict(self._objects.get(name, {}))

    def _default(self, name: str) -> dict[str, Any]:
        items = self.read(name).get("items") or []
        return next((item.get("spec", {}) for item in items if item["metadata"]["name"] == "default"), {})

    @property
    def calico_network(self) -> dict[str, Any]:
        return dict(self.installation.get("calicoNetwork") or {})

    @property
    def address_detection(self) -> dict[str, Any]:
        return dict(self.calico_network.get("nodeAddressAutodetectionV4") or {"firstFound": True})

    def container(self, name: str) -> dict[str, Any]:
        """One of the Linux DaemonSet's."""
        containers = [*self.pod.get("containers", []), *self.pod.get("initContainers", [])]
        return next((found for found in containers if found["name"] == name), {})

    def variable(self, name: str, default: str = "") -> str:
        for entry in self.container("calico-node").get("env", []):
            if entry["name"] == name:
                key = entry.get("valueFrom", {}).get("configMapKeyRef", {}).get("key")
                return str(entry.get("value") or self.read("config").get("data", {}).get(key, default))
        return default

    @property
    def pools(self) -> list[Pool]:
        """The IPv4 pools that give pods addresses. The Installation's word counts first: the operator enforces it."""
        live = [
            Pool(item["metadata"]["name"], item["spec"]["cidr"], _encapsulation(item["spec"]))
            for item in self.read("pools").get("items") or []
            if not item["spec"].get("disabled") and "Workload" in (item["spec"].get("allowedUses") or ["Workload"])
        ]
        names = {pool.cidr: pool.name for pool in live}
        asked = [
            Pool(
                pool.get("name") or names.get(pool["cidr"], "default"), pool["cidr"], pool.get("encapsulation", "IPIP")
            )
            for pool in self.calico_network.get("ipPools") or []
            if not pool.get("disableNewAllocations") and "Workload" in (pool.get("allowedUses") or ["Workload"])
        ]
        return [pool for pool in {pool.cidr: pool for pool in (*live, *asked)}.values() if ":" not in pool.cidr]

    @property
    def backend(self) -> str:
        """The Linux nodes' CALICO_NETWORKING_BACKEND: bird, vxlan or none."""
        if not self.by_operator:
            in_config = self.read("config").get("data", {}).get("calico_backend", "bird")
            return self.variable("CALICO_NETWORKING_BACKEND", in_config)
        if self.installation.get("cni", {}).get("type", "Calico") != "Calico":
            return "none"
        return "vxlan" if self.calico_network.get("bgp") == "Disabled" else "bird"

    @property
    def is_overlay(self) -> bool:
        return any(pool.encapsulation == "VXLAN" for pool in self.pools)

    @property
    def has_own_ipam(self) -> bool:
        if self.by_operator:
            return bool(self.installation.get("cni", {}).get("ipam", {}).get("type", "Calico") == "Calico")
        return "host-local" not in self.read("config").get("data", {}).get("cni_network_config", "")

    def felix_setting(self, name: str, default: object) -> str:
        """Felix prefers its environment to its resource."""
        return self.variable(f"FELIX_{name.upper()}", str(self.felix.get(name, default))).lower()

    @property
    def ipam_object(self) -> dict[str, Any]:
        is_public = self.read("ipam").get("apiVersion") == PUBLIC_API
        api, kind = (PUBLIC_API, "IPAMConfiguration") if is_public else (STORED_API, "IPAMConfig")
        return {"apiVersion": api, "kind": kind, "metadata": {"name": "default"}}

    @property
    def serves_public_api(self) -> bool:
        return self.ipam_object["apiVersion"] == PUBLIC_API or bool(self.read("api_servers").get("items"))
