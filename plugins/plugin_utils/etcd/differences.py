"""How the fleet differs from the cluster that a restore has brought back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from ipaddress import ip_address, ip_network

from ...module_utils.cluster.rollout.marks import CORDON, FAILED
from ...module_utils.release.versions import Version
from ...module_utils.wording import listed
from ..fleet.fleet import Fleet
from .decision import Decision, is_ahead


def report(restored: Fleet, decision: Decision, reimaged: Collection[str]) -> Iterator[str]:
    """`restored` has the snapshot's Nodes. `reimaged` are those of which another machine has reported since."""
    snapshot, restore = decision.snapshot, decision.restore
    yield f"The cluster is back at {restore.source}, at etcd's revision {restore.revision}."
    if keepers := listed(decision.keepers):
        yield f"What it replaced is in {restore.kept} on {keepers}. It holds Secrets: delete it once all works."
    alike = defaultdict(list)
    for name in restored.inventory.hosts:
        for difference in _of_host(restored, decision, name, reimaged):
            alike[difference].append(name)
    for name in (name for name in with_other_pod_range(restored) if name not in restored.inventory.control_plane):
        alike["joined anew since, with another pod range. Its Node is deleted, and it has to register again"].append(
            name
        )
    matched = {restored.node_name(name) for name in restored.inventory.hosts}
    for node in sorted(set(restored.cluster.nodes if restored.cluster else ()) - matched):
        alike["removed since, or not in the inventory. If its machine is gone, `kubectl delete node` it"].append(node)
    yield from (f"  {listed(names, len(names))}: {difference}." for difference, names in alike.items())
    workers = (host for name, host in restored.hosts.items() if name not in restored.inventory.control_plane)
    newest = max(
        (host.version for host in workers if host.version and host.joined and is_ahead(host, snapshot)), default=None
    )
    option = f" -e kube_version={newest}" if newest else ""
    yield f"Now run cluster.yml{option}." if alike else "No node differs from the snapshot."


def with_other_pod_range(restored: Fleet) -> dict[str, str]:
    """By host, the Nodes that were made anew since. Flannel's bridge keeps that range, and no pod would start."""
    cluster, found = restored.cluster, {}
    ranges = cluster.pod_cidr.split(",") if cluster and cluster.pod_cidr and cluster.network.plugin == "flannel" else []
    for name, host in restored.hosts.items():
        node = restored.node_of(name)
        if node and node.pod_cidr and host.joined and host.os == "linux":
            own, held = ip_network(node.pod_cidr), map(ip_address, host.identity.addresses)
            whole = [each for each in map(ip_network, ranges) if each.version == own.version]
            if any(address in each and address not in own for address in held for each in whole):
                found[name] = node.name
    return found


def _of_host(restored: Fleet, decision: Decision, name: str, reimaged: Collection[str]) -> Iterator[str]:
    host, node = restored.hosts.get(name), restored.node_of(name)
    if node and node.cordoned:
        is_a_runs = CORDON in node.annotations or FAILED in node.annotations
        yield "cordoned in the snapshot" + (" by a job, which status.yml names" if is_a_runs else ", and so again")
    if name == decision.host:
        return
    if not host:
        yield "not asked, or did not answer"
    elif name in decision.keepers:
        yield "out of the control plane, and waits to join it again"
    elif not host.joined:
        yield "re-imaged or reset since, and waits to join" if node else "no node, then or now"
    elif restored.is_of_another_cluster(name):
        yield "a node of another cluster"
    elif not node:
        yield "joined since, and has to register again"
    else:
        then = Version.parse_or_none(node.kubelet)
        if host.version and then and host.version != then:
            yield f"{'upgraded' if host.version > then else 'taken back'} since, from {then} to {host.version}"
        if node.name in reimaged:
            yield "re-imaged and joined again since"
