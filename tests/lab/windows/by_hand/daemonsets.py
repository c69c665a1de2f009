"""sig-windows-tools' Flannel and kube-proxy DaemonSets, with upstream's names, selectors, accounts and strategy.

The lab's images hold no files, so each gets its program and start script from a ConfigMap mounted at /image.
"""

from __future__ import annotations

import json
from pathlib import Path

from tests.lab.windows.programs.artifacts import program
from tests.lab.windows.programs.program import Json

FILES = Path(__file__).with_name("files")
FLANNEL_VERSION = "0.28.8"
NETWORK = "flannel.4096"
# Upstream delegates to Microsoft's sdnoverlay, for which the lab has no stand-in. That always uses HNS's second API.
DELEGATE = {"type": "win-overlay", "apiVersion": 2}
CNI_CONFIG = {"name": NETWORK, "cniVersion": "0.3.0", "type": "flannel", "delegate": DELEGATE}


def _config_map(namespace: str, name: str, data: dict[str, str]) -> Json:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": name}, "data": data}


def _image_files(namespace: str, name: str, executable: str, version: str) -> Json:
    script = (FILES / f"start-{name}.ps1").read_text()
    files = {"start.ps1": script, f"{executable}.exe": program(executable, version).decode()}
    return _config_map(namespace, f"lab-image-{name}", files)


def _from_pod(name: str, path: str) -> Json:
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}


def _daemon_set(metadata: Json, labels: Json, pod: Json, container: Json, mounts: dict[str, str]) -> Json:
    container |= {
        "imagePullPolicy": "Always",
        "command": ["PowerShell", "/c", "$env:CONTAINER_SANDBOX_MOUNT_POINT/image/start.ps1"],
        "volumeMounts": [{"name": name, "mountPath": path} for name, path in mounts.items()],
    }
    pod |= {
        "securityContext": {"windowsOptions": {"hostProcess": True, "runAsUserName": r"NT AUTHORITY\system"}},
        "hostNetwork": True,
        "tolerations": [{"operator": "Exists"}],
        "containers": [container],
        "volumes": [{"name": name, "configMap": {"name": name}} for name in mounts],
    }
    selector = {key: value for key, value in labels.items() if key != "tier"}
    spec = {"selector": {"matchLabels": selector}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": spec}


def flannel(api_host: str, api_port: str) -> list[Json]:
    labels = {"tier": "node", "app": "flannel"}
    wanted = {"kubernetes.io/os": "windows", "kubernetes.io/arch": "amd64"}
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]} for key, value in wanted.items()]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    variables = [
        {"name": "KUBERNETES_SERVICE_HOST", "value": api_host},
        {"name": "KUBERNETES_SERVICE_PORT", "value": api_port},
        _from_pod("POD_NAME", "metadata.name"),
        _from_pod("POD_NAMESPACE", "metadata.namespace"),
    ]
    daemon_set = _daemon_set(
        {"namespace": "kube-flannel", "name": "kube-flannel-ds-windows-amd64", "labels": labels},
        labels,
        {"serviceAccountName": "flannel", "affinity": affinity},
        {"name": "kube-flannel", "image": f"sigwindowstools/flannel:v{FLANNEL_VERSION}-hostprocess", "env": variables},
        {
            "kube-flannel-cfg": "/mounts/kube-flannel/",
            "kube-flannel-windows-cfg": "/mounts/kube-flannel-windows/",
            "lab-image-flannel": "/image",
        },
    )
    return [
        _config_map("kube-flannel", "kube-flannel-windows-cfg", {"cni-conf-containerd.json": json.dumps(CNI_CONFIG)}),
        _image_files("kube-flannel", "flannel", "flanneld", FLANNEL_VERSION),
        daemon_set,
    ]


def kube_proxy(version: str) -> list[Json]:
    variables = [{"name": "KUBE_NETWORK", "value": NETWORK}, _from_pod("NODE_NAME", "spec.nodeName")]
    daemon_set = _daemon_set(
        {"namespace": "kube-system", "name": "kube-proxy-windows", "labels": {"k8s-app": "kube-proxy"}},
        {"k8s-app": "kube-proxy-windows"},
        {"serviceAccountName": "kube-proxy", "nodeSelector": {"kubernetes.io/os": "windows"}},
        {"name": "kube-proxy", "image": f"sigwindowstools/kube-proxy:v{version}-flannel-hostprocess", "env": variables},
        {"kube-proxy": "/mounts/var/lib/kube-proxy", "lab-image-kube-proxy": "/image"},
    )
    return [_image_files("kube-system", "kube-proxy", "kube-proxy", version), daemon_set]
