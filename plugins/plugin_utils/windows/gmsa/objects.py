"""The cluster's side of gMSA, in the form that upstream's webhook reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ....module_utils.errors import Refusal
from ..host_process import RBAC, metadata
from .accounts import SHAPE, Gmsa

_GROUP, _KIND, _PLURAL = "windows.k8s.io", "GMSACredentialSpec", "gmsacredentialspecs"
# The API server demands this of every kind in a k8s.io group.
_APPROVAL = {
    "api-approved.kubernetes.io": "https://github.com/kubernetes/enhancements/tree/master/keps/sig-windows/689-windows-gmsa"
}
_ROLE_PREFIX = "mixedfleet:gmsa:"
# What an entry becomes, as kube_apply's `prune` takes it.
FAMILIES = [
    {"collection": f"/apis/{RBAC}/v1/clusterrolebindings", "prefix": _ROLE_PREFIX},
    {"collection": f"/apis/{RBAC}/v1/clusterroles", "prefix": _ROLE_PREFIX},
    {"collection": f"/apis/{_GROUP}/v1/{_PLURAL}", "prefix": ""},
]


def of_the_fleet(by_host: Mapping[str, Sequence[Gmsa]]) -> list[Gmsa]:
    first: dict[str, tuple[str, Gmsa]] = {}
    for host, accounts in by_host.items():
        for gmsa in accounts:
            other_host, other = first.setdefault(gmsa.name, (host, gmsa))
            if other != gmsa:
                raise Refusal(
                    f"{host}: kube_windows_gmsa gives '{gmsa.name}' other values than it has for {other_host}, and the "
                    "cluster holds one object of that name. Make them the same, or rename one."
                )
    return [gmsa for dummy, gmsa in first.values()]


def definitions(accounts: Sequence[Gmsa]) -> list[dict[str, Any]]:
    return [_kind(), *(item for gmsa in accounts for item in _objects(gmsa))] if accounts else []


def _kind() -> dict[str, Any]:
    served = {"served": True, "schema": {"openAPIV3Schema": _schema({"credspec": SHAPE})}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata(f"{_PLURAL}.{_GROUP}", namespaced=False) | {"annotations": _APPROVAL},
        "spec": {
            "group": _GROUP,
            "scope": "Cluster",
            "names": {"kind": _KIND, "plural": _PLURAL},
            # A cluster that had the kind before may hold objects of the old version.
            "versions": [
                {"name": "v1alpha1", "storage": False, "deprecated": True, **served},
                {"name": "v1", "storage": True, **served},
            ],
        },
    }


def _schema(shape: Any) -> dict[str, Any]:
    if isinstance(shape, dict):
        return {"type": "object", "properties": {name: _schema(inner) for name, inner in shape.items()}}
    return {"type": "array", "items": _schema(shape[0])} if isinstance(shape, list) else {"type": "string"}


def _objects(gmsa: Gmsa) -> list[dict[str, Any]]:
    role = metadata(_ROLE_PREFIX + gmsa.name, namespaced=False)
    rule = {"apiGroups": [_GROUP], "resources": [_PLURAL], "resourceNames": [gmsa.name], "verbs": ["use"]}
    return [
        {
            "apiVersion": f"{_GROUP}/v1",
            "kind": _KIND,
            "metadata": metadata(gmsa.name, namespaced=False),
            "credspec": gmsa.credspec,
        },
        {"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": role, "rules": [rule]},
        # Unlike a RoleBinding, this can be made before the namespaces exist, and drops a subject that is taken out.
        {
            "apiVersion": f"{RBAC}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": role,
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role["name"]},
            "subjects": [
                {"kind": "ServiceAccount", "namespace": namespace, "name": name}
                for namespace, name in gmsa.service_accounts
            ],
        },
    ]
