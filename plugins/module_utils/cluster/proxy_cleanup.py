"""Runs `kube-proxy --cleanup` on nodes. Between iptables and ipvs, kube-proxy itself leaves the old mode's rules."""

from __future__ import annotations

from typing import Sequence

from .. import names
from .client import Client
from .daemonsets import THIS_DAEMONSET, DaemonSet
from .nodes import delete_pod, read_pods

_LABEL = names.PREFIX + "proxy-cleanup"


def clean(client: Client, daemonset: DaemonSet, nodes: Sequence[str], seconds: float) -> list[str]:
    """It removes the rules of every mode, so kube-proxy must restart there next, even if it fails. Gives warnings."""
    namespace = daemonset.namespace
    spec = client.get(THIS_DAEMONSET.format(namespace=namespace, name=daemonset.name))["spec"]["template"]["spec"]
    own = next(item for item in spec["containers"] if item["name"] == "kube-proxy")
    kept = {
        key: own[key] for key in ("name", "image", "imagePullPolicy", "securityContext", "volumeMounts") if key in own
    }
    containers = [
        {**kept, "command": [own["command"][0], "--cleanup"], "terminationMessagePolicy": "FallbackToLogsOnError"}
    ]
    metadata = {"generateName": "mixedfleet-proxy-cleanup-", "labels": {_LABEL: "true"}}
    made = {
        client.create(
            f"/api/v1/namespaces/{namespace}/pods",
            {
                "metadata": metadata,
                "spec": {**spec, "containers": containers, "nodeName": node, "restartPolicy": "Never"},
            },
        )["metadata"]["uid"]
        for node in nodes
    }
    for dummy in client.changes(seconds):
        pods = read_pods(client, namespace, labelSelector=_LABEL)
        left = [pod for pod in pods if pod.uid in made and pod.phase != "Succeeded"]
        if all(pod.phase == "Failed" for pod in left):
            break
    # Also those of a run that was killed.
    for pod in pods:
        delete_pod(client, pod)
    return [
        f"{pod.node}: `kube-proxy --cleanup` may have left rules ({pod.trouble or 'it did not end'}). A restart of the "
        "host removes them."
        for pod in left
    ]
