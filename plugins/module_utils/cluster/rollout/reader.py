"""The live cluster as the rules see it. Each part is read when it is first asked for, and kept until `forget`."""

from __future__ import annotations

from typing import Any, Callable, Collection, Mapping, Sequence, TypeVar, cast

from ...release.versions import Version
from ..client import Client
from ..daemonsets import DaemonSet, read_daemonsets
from ..fleet_versions import server_version
from ..nodes import Pod, read_pods
from ..serving import requests
from .ledger import Ledger
from .marks import MarkedNode, read_marked_nodes
from .pods import attachments
from .pods.budgets import Budgets
from .pods.replicas import Replicas, read_replicas
from .pods.workloads import Workload, read_workloads, workloads_from

Part = TypeVar("Part")

# Beyond this many nodes or namespaces, one list of all pods is cheaper than a request for each.
_MOST_ASKED_SINGLY = 3
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"


class Reader:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._parts: dict[tuple[str, str], Any] = {}

    def forget(self, kind: str | None = None) -> None:
        """DaemonSets change too seldom to be read at every look."""
        kinds = {kind} if kind else {known for known, dummy in self._parts} - {"daemonsets"}
        self._parts = {key: part for key, part in self._parts.items() if key[0] not in kinds}

    def now(self) -> int:
        return int(self._client.server_time())

    def ledger(self) -> Ledger:
        return self._once("ledger", lambda: Ledger.read(self._client))

    def nodes(self) -> dict[str, MarkedNode]:
        self.ledger()
        return self._once("nodes", lambda: read_marked_nodes(self._client))

    def workloads_on(self, nodes: Collection[str]) -> Sequence[Workload]:
        if len(nodes) > _MOST_ASKED_SINGLY:
            wanted = set(nodes)
            return [pod for pod in self._workloads() if pod.node in wanted]
        return [pod for node in nodes for pod in workloads_from(self._pods_on(node))]

    def workloads_of(self, owners: Collection[str]) -> Sequence[Workload]:
        namespaces = sorted({owner.partition("/")[0] for owner in owners})
        singly = (pod for name in namespaces for pod in workloads_from(self._pods_in(name)))
        pods = self._workloads() if len(namespaces) > _MOST_ASKED_SINGLY else singly
        return [pod for pod in pods if pod.owner in owners or pod.rolled_by in owners]

    def replicas(self, controller: str, custom_version: str) -> Replicas:
        return self._once("replicas", lambda: read_replicas(self._client, controller, custom_version), controller)

    def attached_volumes(self, node: str) -> Sequence[attachments.Attached]:
        found = self._once("attachments", lambda: list(self._client.items(attachments.PATH)))
        return attachments.leaving(self.nodes()[node], found, self._pods_on, self._volume_of)

    def attachers_with_no_node(self) -> Sequence[Workload]:
        return list(attachments.attachers_with_no_node(self._pods_on("")))

    def budgets(self) -> Budgets:
        return self._once("budgets", lambda: Budgets.read(self._client))

    def daemonsets(self) -> Sequence[DaemonSet]:
        return self._once("daemonsets", lambda: read_daemonsets(self._client))

    def daemon_pods(self, nodes: Collection[str]) -> Sequence[Pod]:
        namespaces = sorted({found.namespace for found in self.daemonsets() if found.provides or found.ours})
        lists = map(self._pods_on, nodes) if len(nodes) <= len(namespaces) else map(self._pods_in, namespaces)
        pods = [Pod.from_api(raw) for raws in lists for raw in raws]
        return [pod for pod in pods if pod.owner_kind == "DaemonSet" and pod.node in nodes]

    def heartbeats(self, nodes: Collection[str]) -> Mapping[str, str]:
        query = {"fieldSelector": f"metadata.name={min(nodes)}"} if len(nodes) == 1 else {}
        leases = self._client.items(_LEASES, **query)
        return {lease["metadata"]["name"]: lease["spec"].get("renewTime", "") for lease in leases}

    def serving(self, nodes: Collection[str]) -> tuple[Sequence[requests.Request], Mapping[str, str]]:
        return requests.standing(self._client, nodes)

    def static_pods(self) -> Sequence[Pod]:
        return self._once("pods", lambda: read_pods(self._client, "kube-system", labelSelector="component"), "static")

    def server_version(self) -> Version:
        return self._once("version", lambda: server_version(self._client))

    def _volume_of(self, namespace: str, claim: str) -> str:
        found = self._client.find(f"/api/v1/namespaces/{namespace}/persistentvolumeclaims/{claim}")
        return str(found["spec"].get("volumeName", "")) if found else ""

    def _workloads(self) -> Sequence[Workload]:
        return self._once("pods", lambda: read_workloads(self._client))

    def _pods_on(self, node: str) -> Sequence[Mapping[str, Any]]:
        selector = f"spec.nodeName={node}"
        return self._once("pods", lambda: list(self._client.items("/api/v1/pods", fieldSelector=selector)), selector)

    def _pods_in(self, namespace: str) -> Sequence[Mapping[str, Any]]:
        path = f"/api/v1/namespaces/{namespace}/pods"
        return self._once("pods", lambda: list(self._client.items(path)), path)

    def _once(self, kind: str, read: Callable[[], Part], selection: str = "") -> Part:
        if (kind, selection) not in self._parts:
            self._parts[kind, selection] = read()
        return cast("Part", self._parts[kind, selection])
