"""CoreDNS's Deployment, which kubeadm writes along with a change of the control plane."""

from __future__ import annotations

import json
from typing import Any, Callable, Mapping

from ...errors import Refusal
from ...waiting import wait_until
from .. import files, paths
from ..state import ControlPlaneChange, State
from . import local_api

_DEPLOYMENT = "/apis/apps/v1/namespaces/kube-system/deployments/coredns"
_SAVED = "coredns.json"
_PATIENCE = 180


def replace(state: State, change: ControlPlaneChange, write: Callable[[], object]) -> None:
    """A cluster that has another DNS gets none. Pods that did not all run before are not waited for."""
    client = local_api.local_client()
    before = client.find(_DEPLOYMENT)
    if not before:
        return
    files.write(paths.CONTROL_PLANE_CHANGE / _SAVED, json.dumps(before["spec"]), 0o600)
    change.has_coredns = True
    state.save()
    write()
    if _is_rolled_out(before) and not wait_until(lambda: _is_rolled_out(client.get(_DEPLOYMENT)), _PATIENCE, 2):
        raise Refusal(
            f"CoreDNS's new pods are not ready after {_PATIENCE} s, and it gets its previous Deployment again. "
            "`kubectl -n kube-system get events` says why."
        )


def put_back() -> None:
    client, saved = local_api.local_client(), files.read(paths.CONTROL_PLANE_CHANGE / _SAVED)
    present = client.find(_DEPLOYMENT)
    if present and saved:
        client.replace(_DEPLOYMENT, {**present, "spec": json.loads(saved), "metadata": _unversioned(present)})


def _unversioned(deployment: Mapping[str, Any]) -> dict[str, Any]:
    """Its controller keeps writing its status."""
    return {key: value for key, value in deployment["metadata"].items() if key != "resourceVersion"}


def _is_rolled_out(deployment: Mapping[str, Any]) -> bool:
    status, wanted = deployment.get("status", {}), deployment["spec"]["replicas"]
    counts = {status.get(key, 0) for key in ("replicas", "updatedReplicas", "availableReplicas")}
    return counts == {wanted} and status.get("observedGeneration", 0) >= deployment["metadata"]["generation"]
