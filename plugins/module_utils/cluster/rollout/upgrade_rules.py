"""Whether the selected hosts may go to their versions, given the nodes that stay as they are."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Collection, Iterable, Iterator, Mapping

from ...names import CONTROL_PLANE_COMPONENTS
from ...release.skew import Fleet, NodeVersions, upgrade_violations, violations
from ...release.versions import Version
from ...wording import listed
from ..nodes import Node, Pod

_DEPRECATED_API = re.compile(r"^apiserver_requested_deprecated_apis\{(.*)\} 1$", re.MULTILINE)


@dataclass
class Verdict:
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Control-plane nodes whose kubelet must wait for an API server that is outside the run.
    deferred: list[str] = field(default_factory=list)


def judge_versions(fleet: Fleet, wanted: Mapping[str, Version], control_plane: Collection[str]) -> Verdict:
    """`wanted` holds the selected nodes only, and `control_plane` all of the cluster's."""
    goals = {version for name, version in wanted.items() if name in control_plane}
    if len(goals) > 1:
        tags = " and ".join(version.tag for version in sorted(goals))
        return Verdict([f"The control-plane hosts ask for {tags}. Give them all the same kube_version."])
    apiservers = dict(fleet.apiservers)
    for goal in goals:
        illegal = [v.message for v in upgrade_violations(fleet, goal) if v.rule in ("downgrade", "skipped-minor")]
        if illegal:
            return Verdict(illegal)
        all_selected = all(name in wanted for name in control_plane)
        apiservers.update({name: goal for name in apiservers if all_selected or name in wanted})

    verdict = Verdict()
    moved = Fleet(apiservers, fleet.nodes)
    after = dict(fleet.nodes)
    behind: dict[Version, list[str]] = {}
    for name, version in wanted.items():
        present = fleet.nodes[name].kubelet if name in fleet.nodes else version
        if version > moved.oldest_apiserver and name in control_plane:
            verdict.deferred.append(name)
        elif version > moved.oldest_apiserver and version != present:
            behind.setdefault(version, []).append(name)
        elif version.minors_ahead_of(present) < 0:
            verdict.problems.append(
                f"{name}: {version.tag} is an older minor than its kubelet ({present.tag}), and kubeadm cannot take "
                f"a node back. Choose {present.minor_line} or newer, or remove the node and join it again."
            )
        else:
            after[name] = NodeVersions(version)
    verdict.problems += _ahead_of_api_servers(behind, apiservers)
    _judge_skew(verdict, fleet, moved, replace(moved, nodes=after), wanted)
    return verdict


def _ahead_of_api_servers(nodes: Mapping[Version, list[str]], apiservers: Mapping[str, Version]) -> Iterator[str]:
    for version, names in nodes.items():
        older = listed(f"{name} ({running.tag})" for name, running in apiservers.items() if running < version)
        yield (
            f"{listed(names)}: kube_version {version} is newer than the API server on {older}, and a kubelet may "
            "never be. Upgrade the control plane first (--limit kube_control_plane), or leave kube_version unset."
        )


def _judge_skew(verdict: Verdict, before: Fleet, moved: Fleet, after: Fleet, wanted: Collection[str]) -> None:
    """The policy must hold between the control plane's move and the nodes', as well as at the end."""
    if moved.newest_apiserver.minors_ahead_of(before.newest_apiserver) > 0:
        lead = f"With the control plane at {moved.newest_apiserver.tag}, a node would be out of skew."
        verdict.problems += [f"{lead} {violation.message}" for violation in violations(moved)]
        return
    for violation in violations(after):
        # A breach that this run neither causes nor could mend must not keep others from being mended.
        (verdict.problems if violation.subject in wanted else verdict.warnings).append(violation.message)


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
