"""Finds the pods and templates that the policy would refuse. A test holds this to the API server's verdicts."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, Collection, Iterator, Mapping

from ... import names
from ...merging import merged
from ..client import Client
from ..scheduling import Toleration
from .paths import Patterns, steps_back
from .policy import POD_SECURITY_LABEL, RESOURCES
from .rules import ACCOUNT_FIELDS, HOSTNAME_LABEL, Rules, kept_path

Json = Mapping[str, Any]
_NAMING_A_NODE = (HOSTNAME_LABEL, "metadata.name")


@dataclass(frozen=True)
class Judge:
    """A `pod` is a pod's spec."""

    rules: Rules
    namespace: str
    # The pod is a DaemonSet's, or its template.
    is_daemon: bool = False
    # Only a pod that asks for Windows counts as one that gets there.
    lets_stray: bool = False

    def refuses(self, pod: Json) -> bool:
        return any(options.get("hostProcess") for options in _windows_options(pod)) or bool(self.forbidden_paths(pod))

    def forbidden_paths(self, pod: Json) -> set[str]:
        paths = {
            volume["name"]: volume["hostPath"]["path"] for volume in pod.get("volumes", []) if "hostPath" in volume
        }
        if not paths or _is_for_linux(pod):
            return set()
        is_for_windows, may_stray = self._is_for_windows(pod), self._may_stray(pod)
        escaped = {
            mount["name"]
            for container in _containers(pod)
            for mount in container.get("volumeMounts", [])
            if steps_back(mount.get("subPath", "") + mount.get("subPathExpr", ""))
        }

        def is_forbidden(path: str) -> bool:
            if kept_path(self.namespace, path) in self.rules.kept_paths:
                return is_for_windows and self.rules.patterns.is_ambiguous(path)
            return self.rules.patterns.forbid(path, is_for_windows=is_for_windows or may_stray)

        return {path for name, path in paths.items() if name in escaped or is_forbidden(path)}

    def _may_stray(self, pod: Json) -> bool:
        if self.lets_stray or self.is_daemon or _is_pinned(pod):
            return False
        tolerations = list(map(_toleration, pod.get("tolerations", [])))
        return all(any(toleration.covers(taint) for toleration in tolerations) for taint in self.rules.taints)

    def _is_for_windows(self, pod: Json) -> bool:
        requirements = [
            {"key": key, "operator": "In", "values": [value]} for key, value in pod.get("nodeSelector", {}).items()
        ]
        for term in _terms(pod):
            requirements += term.get("matchExpressions", []) + ([] if self.is_daemon else term.get("matchFields", []))
        return (
            pod.get("os", {}).get("name") == "windows"
            or any(options.get(field) for options in _windows_options(pod) for field in ACCOUNT_FIELDS)
            or any(map(_tolerates_windows, pod.get("tolerations", [])))
            or pod.get("nodeName") in self.rules.windows_nodes
            or any(map(self._asks_for_windows, requirements))
        )

    def _asks_for_windows(self, requirement: Json) -> bool:
        key, operator, values = requirement["key"], requirement["operator"], requirement.get("values", [])
        if key in names.OS_LABELS:
            return {"In": "windows", "NotIn": "linux"}.get(operator) in values
        if key in _NAMING_A_NODE:
            return operator == "In" and any(name in self.rules.windows_nodes for name in values)
        return key == names.WINDOWS_BUILD_LABEL and operator in ("In", "Exists")


@dataclass(frozen=True)
class Holders:
    """The objects that the rules would refuse, by the least that lets them go on. Those with no owner come first."""

    # By namespace. Only an exemption helps these.
    privileged: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # By namespace and path: Windows' own folders, and the paths of Linux pods that could land on Windows.
    by_path: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))


def holders(client: Client, rules: Rules, node_folders: Patterns, exempt: Collection[str]) -> Holders:
    """`node_folders` are the guarded ones without Windows' own."""
    found = Holders()
    for dummy, title, judge, pod in sorted(_refused(client, rules, exempt), key=lambda entry: entry[:2]):
        lenient = replace(judge, rules=replace(rules, patterns=node_folders), lets_stray=True)
        if lenient.refuses(pod):
            found.privileged[judge.namespace].append(title)
        for path in sorted(judge.forbidden_paths(pod) - lenient.forbidden_paths(pod)):
            found.by_path[judge.namespace, path].append(title)
    return found


def _refused(client: Client, rules: Rules, exempt: Collection[str]) -> Iterator[tuple[bool, str, Judge, Json]]:
    """Each with whether another object owns it, and its title."""
    privileged = client.items("/api/v1/namespaces", labelSelector=f"{POD_SECURITY_LABEL}=privileged")
    skipped = {*exempt, *(namespace["metadata"]["name"] for namespace in privileged)}
    classes = {item["metadata"]["name"]: item for item in client.items("/apis/node.k8s.io/v1/runtimeclasses")}
    for resource, item in _workloads(client):
        metadata, pod = item["metadata"], _pod_in(resource, item)
        owners = [owner["kind"] for owner in metadata.get("ownerReferences", [])]
        has_successor = resource == "pods" and bool(set(owners) - {"Node"})
        if "DaemonSet" in owners or (has_successor and pod.get("nodeName") not in rules.windows_nodes):
            # The scheduler may have written this, and the pod's successor may get another node.
            pod.pop("nodeName", None)
        # A pod is given its RuntimeClass's selector before the policy sees it.
        pod = _scheduled_by(classes.get(pod.get("runtimeClassName"), {}).get("scheduling", {}), pod)
        judge = Judge(rules, metadata["namespace"], is_daemon=resource == "daemonsets" or "DaemonSet" in owners)
        if judge.namespace not in skipped and judge.refuses(pod):
            yield bool(owners), f"{resource[:-1]}/{metadata['name']}", judge, pod


def _workloads(client: Client) -> Iterator[tuple[str, dict[str, Any]]]:
    for group, resources in RESOURCES.items():
        for resource in resources:
            for item in client.items(f"/apis/{group}/v1/{resource}" if group else f"/api/v1/{resource}"):
                yield resource, item


def _pod_in(resource: str, item: Json) -> dict[str, Any]:
    routes = {"pods": (), "podtemplates": ("template",), "cronjobs": ("spec", "jobTemplate", "spec", "template")}
    for key in routes.get(resource, ("spec", "template")):
        item = item[key]
    return dict(item["spec"])


def _tolerates_windows(toleration: Json) -> bool:
    is_for_our_taint = (toleration.get("key"), toleration.get("operator")) == ("os", "Exists")
    return is_for_our_taint or toleration.get("value") in ("windows", "Windows")


def _toleration(raw: Json) -> Toleration:
    operator = "Equal" if raw.get("operator", "Equal") == "Equal" else "Exists"
    return Toleration(raw.get("key", ""), operator, raw.get("value", ""), raw.get("effect", ""))


def _is_pinned(pod: Json) -> bool:
    """To nodes by name, or to the control plane."""

    def pins(term: Json) -> bool:
        return any(
            (found["key"] in _NAMING_A_NODE and found["operator"] == "In")
            or (found["key"] == names.CONTROL_PLANE_LABEL and found["operator"] in ("In", "Exists"))
            for found in term.get("matchExpressions", []) + term.get("matchFields", [])
        )

    is_selected = any(key in pod.get("nodeSelector", {}) for key in (HOSTNAME_LABEL, names.CONTROL_PLANE_LABEL))
    terms = _terms(pod)
    return bool(pod.get("nodeName")) or is_selected or (bool(terms) and all(map(pins, terms)))


def _scheduled_by(scheduling: Json, pod: dict[str, Any]) -> dict[str, Any]:
    if not scheduling:
        return pod
    tolerations = pod.get("tolerations", []) + scheduling.get("tolerations", [])
    return merged(pod, {"nodeSelector": scheduling.get("nodeSelector", {}), "tolerations": tolerations})


def _containers(pod: Json) -> list[Json]:
    return [found for kind in ("containers", "initContainers", "ephemeralContainers") for found in pod.get(kind, [])]


def _windows_options(pod: Json) -> list[Json]:
    contexts = [owner.get("securityContext", {}) for owner in (pod, *_containers(pod))]
    return [context["windowsOptions"] for context in contexts if "windowsOptions" in context]


def _terms(pod: Json) -> list[Json]:
    affinity = pod.get("affinity", {}).get("nodeAffinity", {})
    return list(affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {}).get("nodeSelectorTerms") or [])


def _is_for_linux(pod: Json) -> bool:
    def rules_out_windows(term: Json) -> bool:
        return any(
            found["key"] in names.OS_LABELS
            and found["operator"] in ("In", "NotIn")
            and ("windows" in found["values"]) == (found["operator"] == "NotIn")
            for found in term.get("matchExpressions", [])
        )

    systems = [pod.get("os", {}).get("name"), *map(pod.get("nodeSelector", {}).get, names.OS_LABELS)]
    terms = _terms(pod)
    return "linux" in systems or (bool(terms) and all(map(rules_out_windows, terms)))
