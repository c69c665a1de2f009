"""The preflight rules that hold for a host of either system. Each system says which of them a job needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ...module_utils.cluster.snapshot import CLOCK_TOLERANCE, Cluster
from ...module_utils.node.registration import is_node_name
from ...module_utils.release import releases, skew
from ...module_utils.release.differences import KUBELET_NEEDS_CONTAINERD_2
from ...module_utils.release.versions import Version
from ..inventory.node_settings import NodeSettings
from ..runtime.proxies import Proxies

_SET_THE_CLOCK = {"linux": "timedatectl set-ntp true", "windows": "w32tm /resync"}


@dataclass(frozen=True)
class Candidate:
    """A host as both systems can describe it."""

    os: str
    node_name: str
    settings: NodeSettings
    # None while the cluster has yet to be built.
    cluster: Cluster | None
    is_of_another_cluster: bool = False
    # The one that its node is to have, if that is clear.
    address: str = ""
    # All that it holds, each with its adapter where that is known.
    addresses: Mapping[str, str] = field(default_factory=dict)
    # Why it cannot connect to the address that the cluster publishes.
    api_trouble: str = ""
    # Seconds by which its clock is ahead of the control plane's, or without a cluster, of the controller's.
    clock_offset: float = 0.0


@dataclass(frozen=True)
class Runtime:
    """The containerd that a kubelet will meet."""

    version: Version
    # False for one that is on the host already, and that the job leaves as it is.
    is_ours: bool = True
    remedy: str = f"Set containerd_version to {releases.DEFAULT_CONTAINERD}."


def other_cluster(host: Candidate) -> Iterator[str]:
    if host.is_of_another_cluster:
        yield (
            "It is joined to another cluster: its kubelet does not trust this cluster's CA. Remove it from that "
            "cluster first (remove-node.yml, with that cluster's inventory), or take it out of this inventory."
        )


def name(host: Candidate) -> Iterator[str]:
    if not is_node_name(host.node_name) or host.node_name.partition(".")[0] == "localhost":
        yield (
            f"'{host.node_name}' cannot name a node, which takes at most 63 letters, digits, '-' and '.', and not "
            "localhost. Set kube_override_hostname to such a name, or rename the computer."
        )
    wanted = host.settings.kube_override_hostname
    if wanted and wanted.lower() != host.node_name:
        yield (
            f"It is joined as {host.node_name}, and a node cannot be renamed to {wanted}. "
            "Put kube_override_hostname back, or remove the node (remove-node.yml) and join it again."
        )


def address(host: Candidate, within: str = "") -> Iterator[str]:
    """`within` names a range that the address had to be in."""
    if host.address and (host.address in host.addresses or not host.addresses):
        return
    held = ", ".join(f"{found} ({adapter})" if adapter else found for found, adapter in host.addresses.items())
    unclear = f"It has no one clear address{f' within {within}' if within else ''}"
    cause = f"ip is {host.settings.ip}, which it does not have" if host.settings.ip else unclear
    yield f"{cause}. Set ip to one of its addresses: {held or 'none'}."


def connection(host: Candidate) -> Iterator[str]:
    if host.cluster and host.api_trouble:
        yield (
            f"It cannot connect to {urlsplit(host.cluster.api_server).netloc}, the address that this cluster publishes "
            f"({host.api_trouble}). Open the route and the firewall, or give the cluster a controlPlaneEndpoint "
            "that every node can reach."
        )
    if wrong := clock_error(host.clock_offset):
        yield (
            f"Its clock is {wrong}{' of' * (host.clock_offset > 0)} the "
            f"{'control plane' if host.cluster else 'controller'}'s, so certificates would not be valid. "
            f"Correct the clock and the time zone ({_SET_THE_CLOCK[host.os]}), then run again."
        )


def clock_error(ahead: float) -> str:
    """Empty for a clock that is near enough."""
    amount = f"{abs(ahead) / 3600:.0f} h" if abs(ahead) >= 7200 else f"{abs(ahead) / 60:.0f} min"
    return f"{amount} {'ahead' if ahead > 0 else 'behind'}" if abs(ahead) > CLOCK_TOLERANCE else ""


def newcomer(host: Candidate, proxies: Proxies) -> Iterator[str]:
    """A host may take its own Node back. Another machine's may be NotReady only for now, and keeps its certificate."""
    yield from proxies.bypass_problems()
    node = host.cluster.nodes.get(host.node_name) if host.cluster else None
    if node and (node.os not in ("", host.os) or node.address not in ("", host.address, *host.addresses)):
        yield (
            f"The cluster already has a {node.os} node named {node.name}, at {node.address}, which is another machine. "
            "Set kube_override_hostname to another name, or delete that Node if its machine is gone."
        )


def disk_room(disk: str, free_bytes: int, reserved_bytes: int, remedy: str, wanted_gib: float = 0) -> Iterator[str]:
    """`reserved_bytes` are what the kubelet keeps free, and `wanted_gib` what the job is about to use."""
    free_gib, reserved_gib = free_bytes / 2**30, reserved_bytes / 2**30
    if free_gib < reserved_gib + wanted_gib:
        downloads = f", and downloads need {wanted_gib} more" if wanted_gib else ""
        yield (
            f"{disk} has {free_gib:.1f} GiB free, and needs {reserved_gib + wanted_gib:.1f}: the kubelet evicts "
            f"pods below {reserved_gib:.1f}{downloads}. Free some space{remedy}."
        )


def release(kubelet: Version, runtime: Runtime | None) -> Iterator[str]:
    if kubelet < releases.OLDEST:
        yield f"Kubernetes {kubelet} is too old for this collection. Use {releases.OLDEST.minor_line} or newer."
    # We install none that we cannot set up. A host's own is refused only where the kubelet would not start.
    is_judged = runtime and (runtime.is_ours or kubelet in KUBELET_NEEDS_CONTAINERD_2)
    if runtime and is_judged and runtime.version < releases.needed_containerd(kubelet):
        yield f"containerd {runtime.version} is too old for kubelet {kubelet}. {runtime.remedy}"


def release_warnings(kubelet: Version, runtime: Runtime | None) -> Iterator[str]:
    yield from releases.unknown_release(kubelet, runtime.version if runtime and runtime.is_ours else None)
    if runtime and runtime.version < releases.lowest_containerd(kubelet):
        yield f"containerd {runtime.version} is not listed for Kubernetes {kubelet.minor_line}. {runtime.remedy}"


def version_skew(host: Candidate, versions: skew.NodeVersions, *, has_own_api_server: bool = False) -> Iterator[str]:
    """A control-plane host's kubelet has its own API server, which may be the very one that was left behind."""
    if host.cluster is None:
        return
    apiservers = {"its own": host.cluster.version} if has_own_api_server else host.cluster.versions.apiservers
    about_it = f"{host.node_name}: "
    found = skew.judge(skew.FleetVersions(apiservers), joining={host.node_name: versions}).problems
    # The first is the cause; the others follow from it.
    cause = next((problem.removeprefix(about_it) for problem in found if problem.startswith(about_it)), None)
    if cause and host.settings.kube_version:
        usual = "a host joins at the cluster's version"
        yield f"kube_version is {versions.kubelet}: {cause} Without kube_version, {usual}."
    elif cause:
        yield f"The control plane is part-way to {versions.kubelet}. Finish its upgrade (upgrade-cluster.yml) first."
