"""Where the API keeps an object, from its apiVersion, kind and name."""

from __future__ import annotations

from typing import Any, Mapping
from urllib.parse import quote

from ..errors import Refusal
from .client import Client

# The add-ons' kinds, which need no discovery. By apiVersion and kind: the resource, and whether it is namespaced.
_BUILT_IN = {
    "v1": {
        "ConfigMap": ("configmaps", True),
        "Namespace": ("namespaces", False),
        "Secret": ("secrets", True),
        "Service": ("services", True),
        "ServiceAccount": ("serviceaccounts", True),
    },
    "apps/v1": {"DaemonSet": ("daemonsets", True)},
    "node.k8s.io/v1": {"RuntimeClass": ("runtimeclasses", False)},
    "rbac.authorization.k8s.io/v1": {
        "ClusterRole": ("clusterroles", False),
        "ClusterRoleBinding": ("clusterrolebindings", False),
    },
}


class Resources:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._known = dict(_BUILT_IN)

    def path_of(self, item: Mapping[str, Any]) -> str:
        version, kind, metadata = str(item["apiVersion"]), item["kind"], item["metadata"]
        root = f"/{'apis' if '/' in version else 'api'}/{version}"
        if kind not in self._known.get(version, {}):
            served = (self._client.find(root) or {}).get("resources") or []
            self._known[version] = {
                each["kind"]: (each["name"], each["namespaced"]) for each in served if "/" not in each["name"]
            }
        if kind not in self._known[version]:
            raise Refusal(
                f"{kind} {metadata['name']}: the cluster has no kind {kind} in {version}. "
                "Correct its apiVersion and kind, or install its CustomResourceDefinition first."
            )
        resource, is_namespaced = self._known[version][kind]
        if is_namespaced:
            root += f"/namespaces/{_segment(metadata.get('namespace') or self._client.default_namespace())}"
        return f"{root}/{resource}/{_segment(metadata['name'])}"


def _segment(name: object) -> str:
    if name in (".", "..") or "/" in str(name):
        raise Refusal(f"'{name}' cannot be the name of an object or a namespace. Correct it.")
    return quote(str(name), safe=":")
