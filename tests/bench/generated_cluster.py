"""A seeded mixed cluster of any size, and what the API server answers for it."""

from __future__ import annotations

import base64
import json
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import parse_qsl, urlsplit

from plugins.module_utils.cluster.client import Request
from tests.bench import api_objects
from tests.bench.api_objects import Json
from tests.proxy_stand_in import failure

VERSION = "1.33.4"
CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane"
_LINUX = {"osImage": "Debian GNU/Linux 12 (bookworm)", "kernelVersion": "6.1.0-37-amd64"}
_WINDOWS = (
    {"osImage": "Windows Server 2022 Datacenter", "kernelVersion": "10.0.20348.4052"},
    {"osImage": "Windows Server 2025 Datacenter", "kernelVersion": "10.0.26100.4946"},
    {"osImage": "Windows Server 2022 Datacenter", "kernelVersion": "10.0.20348.3932"},
)
_AGENTS = {"kube-system": "kube-proxy", "kube-flannel": "kube-flannel-ds"}
_REPLICAS = (2, 3, 3, 5, 10, 20, 50, 100)


def compact(document: object) -> str:
    return json.dumps(document, separators=(",", ":"))


class GeneratedCluster:
    """Two in five workers run Windows. Half of the Deployments have a disruption budget."""

    def __init__(self, node_count: int, pod_count: int = 0, ca_certificate: str = "") -> None:
        self._random = random.Random(node_count)
        self.nodes: dict[str, Json] = {}
        self.budgets: list[Json] = []
        # Namespace, node and JSON. Text takes a fraction of the memory.
        self.pods: list[tuple[str, str, str]] = []
        self.config_maps = _config_maps(ca_certificate)
        self._add_nodes(node_count)
        self._add_system_pods()
        while len(self.pods) < pod_count:
            self._add_deployment(min(self._random.choice(_REPLICAS), pod_count - len(self.pods)))

    def names(self, prefix: str) -> list[str]:
        return [name for name in self.nodes if name.startswith(prefix)]

    def add_pod(self, pod: Json) -> None:
        self.pods.append((pod["metadata"]["namespace"], pod["spec"]["nodeName"], compact(pod)))

    def set_condition(self, name: str, kind: str, status: str, message: str) -> None:
        conditions = self.nodes[name]["status"]["conditions"]
        next(found for found in conditions if found["type"] == kind).update(status=status, message=message, reason="")

    def cordon(self, name: str, manager: str) -> None:
        self.nodes[name]["spec"]["unschedulable"] = True
        self.nodes[name]["metadata"]["managedFields"].append(
            api_objects.managed(manager, {"spec": {"unschedulable": 1}})
        )

    def _add_nodes(self, count: int) -> None:
        control_planes = 3 if count > 10 else 1
        windows = (count - control_planes) * 2 // 5 + (count <= 10)
        for prefix, size in (("cp", control_planes), ("linux", count - control_planes - windows), ("win", windows)):
            for number in range(1, size + 1):
                name, system = f"{prefix}-{number:0{len(str(size))}}", "windows" if prefix == "win" else "linux"
                labels = {"kubernetes.io/os": system}
                labels |= {"topology.kubernetes.io/zone": f"dc-{number % 3 + 1}"} if count > 10 else {}
                labels |= {CONTROL_PLANE_LABEL: ""} if prefix == "cp" else {}
                labels |= {"mixedfleet.kubeadm/kube-proxy": "daemonset"} if prefix == "win" else {}
                self.nodes[name] = api_objects.node(
                    name,
                    f"198.18.{len(self.nodes) // 250}.{len(self.nodes) % 250 + 1}",
                    labels,
                    operatingSystem=system,
                    kubeletVersion=f"v{VERSION}",
                    containerRuntimeVersion="containerd://2.3.4",
                    **(_WINDOWS[number % 3] if prefix == "win" else _LINUX),
                )
        self._workers = (self.names("linux"), self.names("win"))

    def _add_system_pods(self) -> None:
        for name in self.names("cp"):
            for part in ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"):
                image, labels = f"registry.k8s.io/{part}:v{VERSION}", {"component": part}
                self.add_pod(api_objects.pod("kube-system", f"{part}-{name}", name, f"Node/{name}", image, labels))
        for namespace, agent in _AGENTS.items():
            image = f"registry.k8s.io/{agent}:v{VERSION}"
            pattern = api_objects.pod(namespace, "@name", "@node", f"DaemonSet/{agent}", image, {"app": agent})
            self._add_copies(pattern, agent, list(self.nodes))

    def _add_deployment(self, replicas: int) -> None:
        name = f"service-{len(self.pods)}"
        namespace = f"team-{len(self.pods) // 1500}"
        volumes = [{"name": "tls", "secret": {"secretName": f"{name}-tls"}}] if self._random.random() < 0.2 else []
        volumes += [{"name": "cache", "emptyDir": {}}] if self._random.random() < 0.2 else []
        labels = {"app": name, "tier": "backend", "pod-template-hash": "7d9c6b5f48"}
        image = f"registry.example.com/{namespace}/{name}:1.0"
        pattern = api_objects.pod(namespace, "@name", "@node", f"ReplicaSet/{name}", image, labels, *volumes)
        pool = self._workers[self._random.random() < 0.4]
        self._add_copies(pattern, name, self._random.choices(pool, k=replicas))
        if replicas > 1 and self._random.random() < 0.5:
            spare = max(1, replicas // 4)
            status = {"currentHealthy": replicas, "desiredHealthy": replicas - spare, "expectedPods": replicas}
            self.budgets.append(
                {
                    "metadata": {"name": name, "namespace": namespace},
                    "spec": {"selector": {"matchLabels": {"app": name, "tier": "backend"}}},
                    "status": {**status, "disruptionsAllowed": spare},
                }
            )

    def _add_copies(self, pattern: Json, prefix: str, nodes: Sequence[str]) -> None:
        text, namespace = compact(pattern), pattern["metadata"]["namespace"]
        for number, node in enumerate(nodes):
            self.pods.append((namespace, node, text.replace("@name", f"{prefix}-{number:05x}").replace("@node", node)))

    def _items(self, path: str, selector: str) -> Sequence[str] | None:
        parts = path.split("/")
        if parts[-1] == "pods":
            namespace, node = parts[4] if "namespaces" in parts else "", selector.removeprefix("spec.nodeName=")
            return [text for own, host, text in self.pods if namespace in ("", own) and node in ("", host)]
        lists = {
            "nodes": self.nodes.values(),
            "poddisruptionbudgets": self.budgets,
            "daemonsets": _daemonsets(),
            "secrets": [],
            "services": [{"spec": {"clusterIP": "10.96.0.10"}}],
        }
        return list(map(compact, lists[parts[-1]])) if parts[-1] in lists else None

    def pages(self, address: str) -> Iterator[tuple[str, str]]:
        """Each page's `continue` token and text, for a GET of the address. Nothing for what does not exist."""
        path, query = urlsplit(address).path, dict(parse_qsl(urlsplit(address).query))
        items = self._items(path, query.get("fieldSelector", ""))
        if items is not None:
            size = int(query["limit"])
            for start in range(0, len(items) or 1, size):
                metadata = compact({"continue": str(start + size)} if start + size < len(items) else {})
                yield str(start or ""), f'{{"metadata":{metadata},"items":[{",".join(items[start : start + size])}]}}\n'
        elif path == "/version":
            yield "", compact({"gitVersion": f"v{VERSION}"})
        elif path == "/metrics":
            yield "", ""
        elif (name := path.rpartition("/configmaps/")[2]) in self.config_maps:
            yield "", compact({"metadata": {"resourceVersion": "1"}, "data": self.config_maps[name]})

    def send(self, request: Request) -> tuple[int, bytes]:
        """As the transport of a Client. It takes no writes."""
        if request.method != "GET":
            raise AssertionError(f"not a read: {request}")
        token = dict(parse_qsl(urlsplit(request.address).query)).get("continue", "")
        text = next((text for own, text in self.pages(request.address) if own == token), None)
        return failure("NotFound") if text is None else (200, text.encode())

    def server_time(self) -> float:
        return time.time()

    def watch(self, lists: Mapping[str, str], seconds: float) -> None:
        raise AssertionError(f"nothing changes here: {lists}")


def _daemonsets() -> list[Json]:
    container = {"securityContext": {"windowsOptions": {"hostProcess": True}}}
    template = {"spec": {"tolerations": [{"operator": "Exists"}], "containers": [container]}}
    return [
        {"metadata": {"name": agent, "namespace": namespace}, "spec": {"selector": {}, "template": template}}
        for namespace, agent in _AGENTS.items()
    ]


def _config_maps(ca_certificate: str) -> dict[str, dict[str, str]]:
    authority = base64.b64encode(ca_certificate.encode()).decode()
    published = {"server": "https://198.18.0.1:6443", "certificate-authority-data": authority}
    return {
        "kubeadm-config": {"ClusterConfiguration": compact({"kubernetesVersion": f"v{VERSION}"})},
        "kubelet-config": {"kubelet": "{}"},
        "cluster-info": {"kubeconfig": compact({"clusters": [{"cluster": published}]})},
    }
