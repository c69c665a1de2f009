"""What stands in an upgrade's way besides versions: an unhealthy control plane, and APIs that it would remove."""

from __future__ import annotations

import re
from typing import Iterable

from ...names import CONTROL_PLANE_COMPONENTS
from ...release.versions import Version
from ..nodes import Node, Pod

_DEPRECATED_API = re.compile(r"^apiserver_requested_deprecated_apis\{(.*)\} 1$", re.MULTILINE)


def control_plane_troubles(nodes: Iterable[Node], system_pods: Iterable[Pod]) -> dict[str, list[str]]:
    """Why each control-plane node that is unhealthy is so."""
    static = {(pod.node, pod.labels.get("component")): pod for pod in system_pods if pod.owner_kind == "Node"}
    troubles = {}
    for node in nodes:
        if not node.is_control_plane:
            continue
        found = [] if node.ready else [f"the Node is not Ready ({node.ready_message})"]
        for component in (*CONTROL_PLANE_COMPONENTS, "etcd") if node.ready else ():
            pod = static.get((node.name, component))
            if pod is None and component != "etcd":
                found.append(f"it runs no {component}")
            elif pod and not pod.ready:
                found.append(f"{component} is not ready" + (f" ({pod.trouble})" if pod.trouble else ""))
        if found:
            troubles[node.name] = found
    return troubles


def removed_apis_in_use(metrics: str, target: Version) -> list[str]:
    found = set()
    for match in _DEPRECATED_API.finditer(metrics):
        labels = dict(re.findall(r'(\w+)="([^"]*)"', match[1]))
        removed = Version.parse_or_none(labels.get("removed_release", "") + ".0")
        if removed and removed <= target:
            api = "/".join(filter(None, (labels.get("group"), labels.get("version"))))
            found.add(
                f"A client has used {labels.get('resource')} in {api} since the API server started, and Kubernetes "
                f"{removed.minor_line} removes it. The audit log names the client (annotation k8s.io/removed-release)."
            )
    return sorted(found)
