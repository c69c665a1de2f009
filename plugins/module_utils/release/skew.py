"""Kubernetes' version skew policy, and kubeadm's own.

https://kubernetes.io/releases/version-skew-policy/
https://kubernetes.io/docs/setup/production-environment/tools/kubeadm/create-cluster-kubeadm/#version-skew-policy
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Dict, Iterator, Optional

from . import differences
from .versions import Version


@dataclass(frozen=True)
class Violation:
    rule: str
    subject: str
    message: str


@dataclass(frozen=True)
class NodeVersions:
    kubelet: Version
    kube_proxy: Optional[Version] = None
    # The kubeadm that is about to join or upgrade the node.
    kubeadm: Optional[Version] = None


@dataclass(frozen=True)
class Fleet:
    """Versions by host or node name."""

    apiservers: Dict[str, Version]
    nodes: Dict[str, NodeVersions] = field(default_factory=dict)
    controller_managers: Dict[str, Version] = field(default_factory=dict)
    schedulers: Dict[str, Version] = field(default_factory=dict)

    @property
    def oldest_apiserver(self) -> Version:
        return min(self.apiservers.values())

    @property
    def newest_apiserver(self) -> Version:
        return max(self.apiservers.values())


def allowed_lag(version: Version) -> int:
    """How many minors a kubelet or kube-proxy may trail by."""
    return 3 if version in differences.NODES_MAY_TRAIL_BY_THREE else 2


def violations(fleet: Fleet) -> list[Violation]:
    oldest, newest = fleet.oldest_apiserver, fleet.newest_apiserver
    found = list(_apiservers_apart(fleet, newest))
    for component, versions in (("controller-manager", fleet.controller_managers), ("scheduler", fleet.schedulers)):
        for host, version in versions.items():
            found += _outside_window(component, host, version, 1, oldest, newest)
    for name, node in fleet.nodes.items():
        found += _outside_window("kubelet", name, node.kubelet, allowed_lag(node.kubelet), oldest, newest)
        if node.kube_proxy:
            found += _outside_window("kube-proxy", name, node.kube_proxy, allowed_lag(node.kube_proxy), oldest, newest)
            found += _kube_proxy_apart(name, node.kubelet, node.kube_proxy)
        if node.kubeadm:
            found += _kubeadm_unfit(name, node.kubeadm, node.kubelet, newest)
    return found


def node_problems(fleet: Fleet, name: str, node: NodeVersions, *, is_asked_for: bool) -> Iterator[str]:
    """Why one host of either system may not run these versions. They were asked for, or are the cluster's own."""
    alone = Fleet(fleet.apiservers, {name: node})
    # The first is the cause; the others follow from it.
    for violation in [found for found in violations(alone) if found.subject == name][:1]:
        if is_asked_for:
            cause, usual = violation.message.partition(": ")[2], "a host joins at the cluster's version"
            yield f"kube_version is {node.kubelet}: {cause} Without kube_version, {usual}."
        else:
            yield f"The control plane is part-way to {node.kubelet}. Finish its upgrade (upgrade-cluster.yml) first."


def upgrade_violations(fleet: Fleet, target: Version) -> list[Violation]:
    """What is wrong now, and what moving the control plane to target would break."""
    found = violations(fleet)
    seen = {(violation.rule, violation.subject) for violation in found}
    found += _illegal_move(fleet, target)
    # kubeadm moves a host's controller manager and scheduler together with its API server.
    moved = Fleet(
        apiservers=dict.fromkeys(fleet.apiservers, target),
        nodes={name: replace(node, kubeadm=None) for name, node in fleet.nodes.items()},
    )
    for violation in violations(moved):
        if (violation.rule, violation.subject) not in seen:
            found.append(replace(violation, message=f"With the control plane at {target.tag}: {violation.message}"))
    return found


def upgrade_steps(fleet: Fleet, target: Version) -> list[dict[str, str]]:
    """The legal order: every API server, then their controllers, then the control plane's nodes, then the rest."""
    components = [("kube-apiserver", host, version) for host, version in fleet.apiservers.items()]
    components += [("kube-controller-manager", host, version) for host, version in fleet.controller_managers.items()]
    components += [("kube-scheduler", host, version) for host, version in fleet.schedulers.items()]
    for name, node in sorted(fleet.nodes.items(), key=lambda item: item[0] not in fleet.apiservers):
        components.append(("kubelet", name, node.kubelet))
        if node.kube_proxy:
            components.append(("kube-proxy", name, node.kube_proxy))
    return [
        {"component": component, "subject": subject, "from": version.tag, "to": target.tag}
        for component, subject, version in components
        if version < target
    ]


def _apiservers_apart(fleet: Fleet, newest: Version) -> Iterator[Violation]:
    for host, version in fleet.apiservers.items():
        if newest.minors_ahead_of(version) > 1:
            yield Violation(
                "apiserver-skew",
                host,
                f"{host}: its API server ({version.tag}) is more than one minor behind the newest ({newest.tag}). "
                f"Upgrade {host}, one minor at a time.",
            )


def _outside_window(
    component: str, subject: str, version: Version, lag: int, oldest: Version, newest: Version
) -> Iterator[Violation]:
    """A component may reach any API server, so the oldest is its ceiling and the newest sets its floor."""
    if version.minors_ahead_of(oldest) > 0:
        yield Violation(
            f"{component}-too-new",
            subject,
            f"{subject}: {component} {version.tag} is newer than the API server ({oldest.tag}), and may never be. "
            f"Upgrade the control plane first (upgrade-cluster.yml), or use {component} {oldest.minor_line}.",
        )
    if newest.minors_ahead_of(version) > lag:
        yield Violation(
            f"{component}-too-old",
            subject,
            f"{subject}: {component} {version.tag} is too far behind the API server ({newest.tag}); it may trail by "
            f"{lag} minor{'s' * (lag > 1)}. Bring it to {newest.major}.{newest.minor - lag} or newer first.",
        )


def _kube_proxy_apart(name: str, kubelet: Version, kube_proxy: Version) -> Iterator[Violation]:
    lag = allowed_lag(kube_proxy)
    if abs(kube_proxy.minors_ahead_of(kubelet)) > lag:
        yield Violation(
            "kube-proxy-kubelet-skew",
            name,
            f"{name}: kube-proxy {kube_proxy.tag} and kubelet {kubelet.tag} are more than {lag} minors apart. "
            "Upgrade the older of the two.",
        )


def _kubeadm_unfit(name: str, kubeadm: Version, kubelet: Version, cluster: Version) -> Iterator[Violation]:
    if kubeadm.minors_ahead_of(cluster) not in (0, 1):
        yield Violation(
            "kubeadm-skew",
            name,
            f"{name}: kubeadm {kubeadm.tag} works with a control plane of its own minor or the one before, "
            f"not {cluster.tag}. Use kubeadm {cluster.minor_line}.",
        )
    lag = 3 if kubeadm in differences.KUBEADM_TAKES_KUBELETS_THREE_BEHIND else 1
    if not 0 <= kubeadm.minors_ahead_of(kubelet) <= lag:
        yield Violation(
            "kubeadm-kubelet-skew",
            name,
            f"{name}: kubeadm {kubeadm.tag} cannot manage kubelet {kubelet.tag}. "
            f"Use a kubelet from {kubeadm.major}.{kubeadm.minor - lag} to {kubeadm.minor_line}.",
        )


def _illegal_move(fleet: Fleet, target: Version) -> Iterator[Violation]:
    for host, version in fleet.apiservers.items():
        if target < version:
            yield Violation(
                "downgrade",
                host,
                f"{host}: {target.tag} is older than its API server ({version.tag}), and a control plane cannot be "
                f"downgraded. Choose {version.tag} or newer.",
            )
        elif target.minors_ahead_of(version) > 1:
            between = [f"{version.major}.{minor}" for minor in range(version.minor + 1, target.minor)]
            hops = " -> ".join([version.minor_line, *between, target.minor_line])
            yield Violation(
                "skipped-minor",
                host,
                f"{host}: {version.tag} to {target.tag} skips a minor. Upgrade to {version.major}.{version.minor + 1} "
                f"first, and go on one minor at a time: {hops}.",
            )
