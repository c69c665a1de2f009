"""Kubernetes' version skew policy, and kubeadm's own.

https://kubernetes.io/releases/version-skew-policy/
https://kubernetes.io/docs/setup/production-environment/tools/kubeadm/create-cluster-kubeadm/#version-skew-policy
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Collection, Dict, Iterator, Mapping, Optional

from ..wording import listed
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
class FleetVersions:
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


@dataclass
class Verdict:
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Control-plane nodes whose kubelet must wait for an API server that is outside the run.
    deferred: list[str] = field(default_factory=list)


def allowed_lag(version: Version) -> int:
    """How many minors a kubelet or kube-proxy may trail by."""
    return 3 if version in differences.NODES_MAY_TRAIL_BY_THREE else 2


def violations(fleet: FleetVersions) -> list[Violation]:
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


def judge(
    fleet: FleetVersions,
    wanted: Mapping[str, Version] | None = None,
    control_plane: Collection[str] = (),
    joining: Mapping[str, NodeVersions] | None = None,
) -> Verdict:
    """Whether the nodes in `wanted` may go to their versions and those in `joining` join, while the others stay.

    `control_plane` names all of the cluster's, selected or not. Its API servers move first, and hosts join last.
    """
    wanted = wanted or {}
    goals = {version for name, version in wanted.items() if name in control_plane}
    if len(goals) > 1:
        tags = " and ".join(version.tag for version in sorted(goals))
        return Verdict([f"The control-plane hosts ask for {tags}. Give them all the same kube_version."])
    apiservers = dict(fleet.apiservers)
    for goal in goals:
        illegal = [violation.message for violation in illegal_moves(fleet, goal)]
        if illegal:
            return Verdict(illegal)
        all_selected = all(name in wanted for name in control_plane)
        apiservers.update({name: goal for name in apiservers if all_selected or name in wanted})

    verdict, moved = Verdict(), FleetVersions(apiservers, fleet.nodes)
    after = replace(moved, nodes={**fleet.nodes, **_moved_nodes(verdict, moved, wanted, control_plane)})
    if moved.newest_apiserver.minors_ahead_of(fleet.newest_apiserver) > 0:
        # The policy must hold between the control plane's move and the nodes', as well as at the end.
        lead = f"With the control plane at {moved.newest_apiserver.tag}, a node would be out of skew."
        verdict.problems += [f"{lead} {violation.message}" for violation in violations(moved)]
    else:
        for violation in violations(after):
            # A breach that this run neither causes nor could mend must not keep others from being mended.
            (verdict.problems if violation.subject in wanted else verdict.warnings).append(violation.message)
    if joining:
        # No host joins a control plane that breaks the policy itself. kubeadm moves the controllers with an API server.
        met = fleet if apiservers == fleet.apiservers else moved
        found = [violation.message for violation in violations(replace(met, nodes=dict(joining)))]
        verdict.problems += [message for message in found if message not in verdict.problems]
        verdict.warnings = [message for message in verdict.warnings if message not in found]
    return verdict


def _moved_nodes(
    verdict: Verdict, fleet: FleetVersions, wanted: Mapping[str, Version], control_plane: Collection[str]
) -> dict[str, NodeVersions]:
    """Those that can go. The policy counts minors, but an upgrade takes no node past even an API server's patch."""
    going, oldest = {}, fleet.oldest_apiserver
    ahead: dict[Version, list[str]] = {}
    for name, version in wanted.items():
        present = fleet.nodes[name].kubelet if name in fleet.nodes else version
        if version > oldest and name in control_plane:
            verdict.deferred.append(name)
        elif version > oldest and version != present:
            ahead.setdefault(version, []).append(name)
        elif version.minors_ahead_of(present) < 0:
            verdict.problems.append(
                f"{name}: {version.tag} is an older minor than its kubelet ({present.tag}), and kubeadm cannot take "
                f"a node back. Choose {present.minor_line} or newer, or remove the node and join it again."
            )
        else:
            going[name] = NodeVersions(version)
    for version, names in ahead.items():
        older = listed(f"{name} ({running.tag})" for name, running in fleet.apiservers.items() if running < version)
        verdict.problems.append(
            f"{listed(names)}: kube_version {version} is newer than the API server on {older}, and a kubelet may "
            "never be. Upgrade the control plane first (--limit kube_control_plane), or leave kube_version unset."
        )
    return going


def upgrade_violations(fleet: FleetVersions, target: Version) -> list[Violation]:
    """What is wrong now, and what moving the control plane to target would break."""
    found = violations(fleet)
    seen = {(violation.rule, violation.subject) for violation in found}
    found += illegal_moves(fleet, target)
    # kubeadm moves a host's controller manager and scheduler together with its API server.
    moved = FleetVersions(
        apiservers=dict.fromkeys(fleet.apiservers, target),
        nodes={name: replace(node, kubeadm=None) for name, node in fleet.nodes.items()},
    )
    for violation in violations(moved):
        if (violation.rule, violation.subject) not in seen:
            found.append(replace(violation, message=f"With the control plane at {target.tag}: {violation.message}"))
    return found


def upgrade_steps(fleet: FleetVersions, target: Version) -> list[dict[str, str]]:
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


def _apiservers_apart(fleet: FleetVersions, newest: Version) -> Iterator[Violation]:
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


def illegal_moves(fleet: FleetVersions, target: Version) -> Iterator[Violation]:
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
