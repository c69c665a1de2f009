"""What a host asks the cluster itself. Its own API server is asked directly, not through a load balancer."""

from __future__ import annotations

import time
from functools import lru_cache
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

from ...cluster.client import Client
from ...cluster.kubectl_proxy import KubectlProxy
from ...cluster.nodes import CRI_SOCKET, Pod
from ...errors import Refusal
from ...release.versions import Version
from ...waiting import wait_until
from .. import kubelet, paths
from ..shell import Shell, which
from . import containers
from .manifests import STATIC_PODS, manifest

_PATIENCE = 300
_HASH = "kubernetes.io/config.hash"

# Says from the pods' hashes what is still to come. It gets none while the API server is away, and may refuse.
Awaited = Callable[[Mapping[str, str]], str]
# What stands for a pod in place of its hash.
Mark = Callable[[Mapping[str, Any]], str]


def _hash(pod: Mapping[str, Any]) -> str:
    return str(pod["metadata"].get("annotations", {}).get(_HASH, ""))


def _container(pod: Mapping[str, Any]) -> str:
    return " ".join(status.get("containerID", "") for status in pod.get("status", {}).get("containerStatuses", []))


def local_client(
    *options: str,
    program: str = "kubectl",
    kubeconfig: Path = paths.ADMIN_KUBECONFIG,
    patience: float = 120,
) -> Client:
    command = [which(program) or program, f"--kubeconfig={kubeconfig}", *options]
    return Client(KubectlProxy(command, {"no_proxy": "*", "NO_PROXY": "*"}), patience)


def configured_version() -> Version:
    """The version that `kubeadm upgrade apply` last recorded in the cluster."""
    config_map = local_client().get("/api/v1/namespaces/kube-system/configmaps/kubeadm-config")
    return Version.parse(kubelet.scalar(config_map["data"]["ClusterConfiguration"], "kubernetesVersion"))


def restore_runtime_annotation(node_name: str, program: str = "kubectl") -> None:
    """Before 1.34, kubeadm keeps a node's runtime on its Node, and cannot upgrade one that was registered anew."""
    if paths.KUBELET_INSTANCE_CONFIG.exists() or not which(program):
        return
    client = local_client(program=program, kubeconfig=paths.KUBELET_KUBECONFIG)
    path = f"/api/v1/nodes/{node_name}"
    wait_until(lambda: client.find(path), 60)
    if CRI_SOCKET not in client.get(path)["metadata"].get("annotations", {}):
        annotation = {CRI_SOCKET: kubelet.runtime_endpoint() or paths.CONTAINERD_SOCKET}
        client.patch(path, {"metadata": {"annotations": annotation}})


def wait_until_answering(shell: Shell) -> None:
    try:
        local_client(f"--server={_own_server()}", patience=_PATIENCE).text("/readyz")
    except Refusal as refusal:
        raise Refusal(
            f"The API server here is not ready: {str(refusal).splitlines()[0]}\n"
            "It needs most of etcd's members, so leave out no control-plane host that works. Look at the containers' "
            f"logs in /var/log/pods, then run the same command again. The kubelet's log ends:\n{kubelet.log(shell)}"
        ) from None


def wait_until_running(shell: Shell, node_name: str, seconds: float) -> None:
    """Steady, by reports of the very containers that run now. A pod reads as ready until its kubelet says otherwise."""

    def why_not_reported(reported: Mapping[str, str]) -> str:
        for component in filter(manifest, STATIC_PODS):
            running = containers.running(component, node_name).values()
            if not any(one in reported.get(component, "") for one in running):
                return f"the kubelet reports no container of {component} that runs, going by {paths.CONTAINER_LOGS}."
        return ""

    wait_until_steady(shell, node_name, seconds, why_not_reported, _container)


def wait_until_steady(
    shell: Shell, node_name: str, seconds: float, awaited: Awaited = lambda hashes: "", mark: Mark = _hash
) -> None:
    trouble = lasting_trouble(node_name, seconds, awaited, mark)
    if trouble:
        raise Refusal(
            f"The control plane here has not settled in {_PATIENCE} s: {trouble}\n"
            f"Look at its containers' logs in /var/log/pods, then run the same command again. "
            f"The kubelet's log ends:\n{kubelet.log(shell)}"
        )


def lasting_trouble(node_name: str, seconds: float, awaited: Awaited, mark: Mark = _hash) -> str:
    """An API server can answer and then go away, since the kubelet replaces static pods at its own pace."""
    trouble, since = "", time.monotonic()
    client_of = lru_cache(maxsize=None)(lambda server: local_client(f"--server={server}", patience=0))

    def is_steady() -> bool:
        nonlocal trouble, since
        found = _trouble(client_of, node_name, awaited, mark)
        if found:
            trouble, since = found, time.monotonic()
        return not found and time.monotonic() - since >= seconds

    return "" if wait_until(is_steady, _PATIENCE, interval=1) else trouble


def pod_hashes(node_name: str) -> dict[str, str]:
    """By component. The kubelet makes a static pod's hash from its manifest, and takes it as the pod's UID."""
    return _marks(_own_pods(local_client(f"--server={_own_server()}"), node_name), node_name, _hash)


def unsettled(images: dict[str, str], pods: Sequence[Pod], node_name: str) -> str:
    """Why the static pods are not yet what their manifests say; empty when they are."""
    by_name = {pod.name: pod for pod in pods}
    for component, image in images.items():
        pod = by_name.get(f"{component}-{node_name}")
        if not pod or pod.image != image or not pod.ready:
            return f"{component} is not ready on {image}. {pod.trouble or '' if pod else ''}".strip()
    return ""


def _trouble(client_of: Callable[[str], Client], node_name: str, awaited: Awaited, mark: Mark) -> str:
    try:
        client = client_of(_own_server())
        client.text("/readyz")
        pods, trouble = _own_pods(client, node_name), ""
    except Refusal as refusal:
        pods, trouble = [], str(refusal).splitlines()[0]
    pending = awaited(_marks(pods, node_name, mark))
    found = {component: manifest(component) for component in STATIC_PODS}
    images = {component: pod.image for component, pod in found.items() if pod}
    return trouble or pending or unsettled(images, list(map(Pod.from_api, pods)), node_name)


def _own_server() -> str:
    server = manifest("kube-apiserver")
    if not server:
        raise Refusal(f"{paths.MANIFESTS} has no kube-apiserver.yaml.")
    address, port = server.address
    return f"https://[{address}]:{port}" if ":" in address else f"https://{address}:{port}"


def _own_pods(client: Client, node_name: str) -> list[dict[str, Any]]:
    return list(client.items("/api/v1/namespaces/kube-system/pods", fieldSelector=f"spec.nodeName={node_name}"))


def _marks(pods: Sequence[Mapping[str, Any]], node_name: str, mark: Mark) -> dict[str, str]:
    noted = {pod["metadata"]["name"]: mark(pod) for pod in pods}
    return {name: noted[f"{name}-{node_name}"] for name in STATIC_PODS if f"{name}-{node_name}" in noted}
