"""How many pods a workload's controller wants now. Pods alone cannot tell a scale-down from a missing pod."""

from __future__ import annotations

import json
from typing import Any, Mapping, NamedTuple, Optional

from ...client import ApiError, Client
from ...nodes import condition

_BUILT_IN = {
    "Deployment": "/apis/apps/v1/namespaces/{}/deployments/{}",
    "ReplicaSet": "/apis/apps/v1/namespaces/{}/replicasets/{}",
    "StatefulSet": "/apis/apps/v1/namespaces/{}/statefulsets/{}",
    "ReplicationController": "/api/v1/namespaces/{}/replicationcontrollers/{}",
}


class Replicas(NamedTuple):
    # None where the controller does not say.
    wanted: Optional[int] = None
    is_deleted: bool = False
    # Why it cannot create pods, in its own words, and since when.
    trouble: str = ""
    troubled_since: str = ""


def read_replicas(client: Client, controller: str, custom_version: str) -> Replicas:
    namespace, kind, name = controller.split("/")
    if custom_version:
        return _of_custom_resource(client, f"/apis/{custom_version}", namespace, kind, name)
    if kind not in _BUILT_IN:
        return Replicas()
    try:
        raw = client.find(_BUILT_IN[kind].format(namespace, name))
    except ApiError as error:
        if error.reason != "Forbidden":
            raise
        return Replicas()
    if raw is None or _is_going(raw):
        return Replicas(is_deleted=True)
    failure = condition(raw, "ReplicaFailure")
    return Replicas(raw["spec"]["replicas"], False, failure.get("message", ""), failure.get("lastTransitionTime", ""))


def _of_custom_resource(client: Client, root: str, namespace: str, kind: str, name: str) -> Replicas:
    """Its API may be served by one of the pods that are being moved, so silence is no outage of the cluster's."""
    try:
        served = json.loads(client.text_at_once(root))["resources"]
        resource = next((each for each in served if each["kind"] == kind and "/" not in each["name"]), None)
        if resource is None:
            return Replicas(is_deleted=True)
        path = f"{root}{f'/namespaces/{namespace}' * resource['namespaced']}/{resource['name']}/{name}"
        if _is_going(json.loads(client.text_at_once(path))):
            return Replicas(is_deleted=True)
        if all(each["name"] != f"{resource['name']}/scale" for each in served):
            return Replicas()
        return Replicas(json.loads(client.text_at_once(f"{path}/scale")).get("spec", {}).get("replicas", 0))
    except ApiError as error:
        return Replicas(is_deleted=error.code == 404)


def _is_going(raw: Mapping[str, Any]) -> bool:
    return "deletionTimestamp" in raw["metadata"]
