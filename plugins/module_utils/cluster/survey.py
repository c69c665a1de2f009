"""Reads what the Cluster snapshot is made of. The documents stay text: YAML is read on the controller."""

from __future__ import annotations

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, Callable, Dict, List, Mapping, Sequence, TypeVar

from .. import names
from ..errors import Refusal
from ..release.skew import Fleet
from .access import fence, proxy
from .client import ApiError, Client
from .daemonsets import KUBE_PROXY, OWN_NETWORK, DaemonSet, read_daemonsets
from .fleet_versions import fleet_from, server_version
from .health import NetworkPods
from .nodes import Node, read_nodes, read_pods
from .snapshot import Network
from .tokens import token_nodes

_DOCUMENTS = {
    "configuration": ("kube-system", "kubeadm-config", "ClusterConfiguration"),
    "kubelet_configuration": ("kube-system", "kubelet-config", "kubelet"),
    "cluster_info": ("kube-public", "cluster-info", "kubeconfig"),
}
# Beyond this many nodes, and this share of them, one list of all pods is cheaper than a request for each.
_MOST_NODES_ASKED_SINGLY = 5
_LARGEST_SHARE_ASKED_SINGLY = 0.02
_READS_AT_ONCE = 4
# By network plugin, then by name: the API paths to try in turn.
Reads = Mapping[str, Mapping[str, Sequence[str]]]
Found = TypeVar("Found")


@dataclass(frozen=True)
class Survey:
    documents: Dict[str, str]
    versions: Fleet
    dns_address: str
    network: Network
    daemonsets: List[DaemonSet]
    nodes: List[Node]
    node_problems: Dict[str, List[str]]
    troubled_nodes_with_workloads: List[str]
    removed_nodes: Dict[str, str]
    has_shared_proxy_token: bool
    token_nodes: List[str] = field(default_factory=list)


def survey(client: Client, network_reads: Reads | None = None, *, with_nodes: bool = True) -> Survey:
    # Alone, so that an API server that is away or refuses us is asked once only.
    version = server_version(client)
    with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
        texts = pool.map(lambda place: _document(client, *place), _DOCUMENTS.values())
        dns_address, listed_daemonsets = pool.submit(_dns_address, client), pool.submit(read_daemonsets, client)
        removed = pool.submit(_if_allowed, fence.removed_nodes, client, {})
        has_shared_token = pool.submit(_if_allowed, proxy.has_shared_token, client, True)
        nodes = read_nodes(client) if with_nodes else []
        documents, daemonsets = dict(zip(_DOCUMENTS, texts)), listed_daemonsets.result()
        network = pool.submit(read_network, client, daemonsets, network_reads or {})
        namespaces = {"kube-system", *(daemonset.namespace for daemonset in daemonsets if daemonset.provides)}
        pods = [pod for namespace in sorted(namespaces if nodes else ()) for pod in read_pods(client, namespace)]
    network_pods = NetworkPods(daemonsets, pods)
    problems = {node.name: network_pods.problems(node) for node in nodes}
    troubled = {name: found for name, found in problems.items() if found}
    return Survey(
        documents=documents,
        versions=fleet_from(nodes, pods, version),
        dns_address=dns_address.result(),
        network=network.result(),
        daemonsets=daemonsets,
        nodes=nodes,
        node_problems=troubled,
        troubled_nodes_with_workloads=_with_workloads(client, list(troubled), len(nodes)),
        removed_nodes=removed.result(),
        has_shared_proxy_token=has_shared_token.result(),
        token_nodes=_if_allowed(token_nodes, client, []),
    )


def _if_allowed(read: Callable[[Client], Found], client: Client, assumed: Found) -> Found:
    """A report needs no administrator. What is assumed makes a job leave things as they are."""
    try:
        return read(client)
    except ApiError as error:
        if error.reason != "Forbidden":
            raise
        return assumed


def _document(client: Client, namespace: str, name: str, key: str) -> str:
    config_map = client.find(f"/api/v1/namespaces/{namespace}/configmaps/{name}") or {}
    if key not in config_map.get("data", {}):
        raise Refusal(
            f"The cluster has no ConfigMap {namespace}/{name} with the key {key}, so kubeadm did not build it, "
            "or did not finish. Only kubeadm clusters are supported."
        )
    return str(config_map["data"][key])


def _dns_address(client: Client) -> str:
    services = client.items("/api/v1/namespaces/kube-system/services", labelSelector="k8s-app=kube-dns")
    addresses = [service["spec"].get("clusterIP") for service in services]
    return next((address for address in addresses if address not in (None, "None")), "")


def read_network(client: Client, daemonsets: Sequence[DaemonSet], reads: Reads) -> Network:
    if any(daemonset.provides == OWN_NETWORK for daemonset in daemonsets):
        return Network(OWN_NETWORK)
    for daemonset in daemonsets:
        if daemonset.provides is None or daemonset.provides == KUBE_PROXY or daemonset.for_windows:
            continue
        objects = {name: _first(client, daemonset, paths) for name, paths in reads.get(daemonset.provides, {}).items()}
        found = {name: item for name, item in objects.items() if item}
        return replace(_with_net_conf(client, daemonset), objects=found)
    return Network()


def _with_net_conf(client: Client, daemonset: DaemonSet) -> Network:
    for name in daemonset.config_maps:
        config_map = client.find(f"/api/v1/namespaces/{daemonset.namespace}/configmaps/{name}") or {}
        if "net-conf.json" in config_map.get("data", {}):
            place, annotations = f"{daemonset.namespace}/{name}", config_map["metadata"].get("annotations") or {}
            try:
                config = json.loads(config_map["data"]["net-conf.json"])
            except ValueError as error:
                raise Refusal(f"net-conf.json in ConfigMap {place} is not JSON ({error}). Correct it.") from None
            ours = {key: value for key, value in annotations.items() if key.startswith(names.PREFIX)}
            return Network(daemonset.provides, place, config, ours)
    return Network(daemonset.provides)


def _first(client: Client, daemonset: DaemonSet, paths: Sequence[str]) -> dict[str, Any] | None:
    found = (client.find(path.format(namespace=daemonset.namespace, name=daemonset.name)) for path in paths)
    document = next(filter(None, found), None)
    return document and _trimmed(document)


def _trimmed(document: dict[str, Any]) -> dict[str, Any]:
    """Every later task is handed the snapshot, so it holds no bookkeeping."""
    metadata = {key: value for key, value in document["metadata"].items() if key in ("name", "namespace")}
    items = {"items": list(map(_trimmed, document["items"]))} if document.get("items") else {}
    return {**{key: value for key, value in document.items() if key != "status"}, "metadata": metadata, **items}


def _with_workloads(client: Client, node_names: Sequence[str], node_count: int) -> list[str]:
    if len(node_names) > max(_MOST_NODES_ASKED_SINGLY, node_count * _LARGEST_SHARE_ASKED_SINGLY):
        pods = read_pods(client)
    else:
        pods = [pod for name in node_names for pod in read_pods(client, fieldSelector=f"spec.nodeName={name}")]
    return sorted({pod.node for pod in pods if pod.is_workload and not pod.deleting} & set(node_names))
