"""The rights of kube-proxy as a Windows service, which has no pod and so uses its kubelet's certificate."""

from __future__ import annotations

from typing import Any, Collection

from ... import names
from .. import apply
from ..client import Client
from ..nodes import read_nodes
from ..rollout.ledger import Ledger

_RBAC = "rbac.authorization.k8s.io"
_BINDINGS = f"/apis/{_RBAC}/v1/clusterrolebindings"
_PREFIX = "mixedfleet:kube-proxy:"
# The first release gave every such node the token of this Secret. A node keeps it until its next drain.
SHARED_TOKEN = "kube-proxy-service"
_SHARED_TOKEN_PATH = f"/api/v1/namespaces/{names.WINDOWS_NAMESPACE}/secrets/{SHARED_TOKEN}"


def has_shared_token(client: Client) -> bool:
    return client.find(_SHARED_TOKEN_PATH) is not None


def grant(client: Client, nodes: Collection[str], *, is_trial: bool) -> list[str]:
    """One binding for each node, so that runs side by side never write the same object."""
    changes = apply.differences(client, list(map(_binding, nodes)))
    return [f"apply {change.title}" for change in (changes if is_trial else apply.apply(client, changes))]


def revoke(client: Client, nodes: Collection[str], *, is_trial: bool) -> list[str]:
    granted = sorted(_granted(client).intersection(nodes)) if nodes else []
    for name in [] if is_trial else granted:
        client.delete(f"{_BINDINGS}/{_PREFIX}{name}")
    return [f"delete ClusterRoleBinding {_PREFIX}{name}" for name in granted]


def sharing_nodes(client: Client) -> set[str]:
    """The nodes that use the shared token, or that a rollout may yet roll back to it."""
    # In this order, a turn that begins or is rolled back meanwhile is seen in one reading or the other.
    claimed = set(Ledger.read(client).claims)
    nodes, granted = read_nodes(client), _granted(client)
    claimed.update(Ledger.read(client).claims)
    as_service = {node.name for node in nodes if node.labels.get(names.KUBE_PROXY_LABEL) == "service"}
    return (as_service - granted) | {node.name for node in nodes if node.os == "windows" and node.name in claimed}


def retire_shared_token(client: Client, leaving: Collection[str] = (), *, is_trial: bool) -> list[str]:
    if not has_shared_token(client) or sharing_nodes(client).difference(leaving):
        return []
    if not is_trial:
        client.delete(_SHARED_TOKEN_PATH)
    return [f"delete Secret {names.WINDOWS_NAMESPACE}/{SHARED_TOKEN}, which no node uses any more"]


def _granted(client: Client) -> set[str]:
    found = (item["metadata"]["name"] for item in client.items(_BINDINGS, labelSelector=names.OURS_SELECTOR))
    return {name[len(_PREFIX) :] for name in found if name.startswith(_PREFIX)}


def _binding(node: str) -> dict[str, Any]:
    return {
        "apiVersion": f"{_RBAC}/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": _PREFIX + node, "labels": {names.MANAGED_BY_LABEL: names.COLLECTION}},
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "system:node-proxier"},
        "subjects": [{"apiGroup": _RBAC, "kind": "User", "name": names.NODE_USER + node}],
    }
