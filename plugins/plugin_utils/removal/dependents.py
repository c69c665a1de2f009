"""Finds the nodes that would lose the API server with a control-plane host that leaves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from ...module_utils.cluster.snapshot import Cluster
from ...module_utils.wording import listed
from ..fleet.endpoint import Resolver, leads_only_to, resolve
from ..inventory.groups import Inventory
from .mix_ups import Leaver


def problems(
    leavers: Sequence[Leaver], cluster: Cluster, servers: Mapping[str, str], resolver: Resolver = resolve
) -> Iterator[str]:
    """`servers` gives, by node, where its kubelet reaches the cluster. That stays as it was when the endpoint moves."""
    resolver, staying = cache(resolver), _staying(leavers, cluster)
    for leaver in _control_plane(leavers, cluster):
        node, aliases = cluster.nodes[leaver.node_name], leaver.listing.aliases
        if leads_only_to(cluster.api_server, node, aliases, resolver):
            yield (
                f"{leaver.name}: nodes reach the cluster at {cluster.api_server}, which is this host's own address. "
                "Move the cluster to a stable endpoint first: see docs/joining.md."
            )
            continue
        dependent = [name for name in staying if leads_only_to(servers.get(name, ""), node, aliases, resolver)]
        windows = [name for name in dependent if cluster.nodes[name].os == "windows"]
        linux = [name for name in dependent if name not in windows]
        if windows:
            yield (
                f"{leaver.name}: the kubelets of {listed(windows)} still reach the cluster through it. "
                f"Move them to {cluster.api_server} with: upgrade-cluster.yml --limit kube_windows"
            )
        if linux:
            yield (
                f"{leaver.name}: the kubelets of {listed(linux)} still reach the cluster through it. On each, run: "
                f"sed -i 's|server: .*|server: {cluster.api_server}|' /etc/kubernetes/kubelet.conf "
                "&& systemctl restart kubelet"
            )


def lost_access(leaving: Sequence[str], inventory: Inventory, way: str) -> Iterator[str]:
    """`way` is the host through which the cluster was read, after those that stay had been tried."""
    if way in leaving and way in inventory.control_plane and not set(leaving).issuperset(inventory.control_plane):
        yield f"{way}: no control-plane host that stays can reach the cluster. Mend one first."


def warnings(leavers: Sequence[Leaver], cluster: Cluster, servers: Mapping[str, str]) -> Iterator[str]:
    going = [leaver.name for leaver in _control_plane(leavers, cluster)]
    unknown = [name for name in _staying(leavers, cluster) if name not in servers and cluster.nodes[name].ready]
    if going and unknown:
        yield (
            f"{listed(unknown)}: not in this run, or did not answer. If the cluster's endpoint has ever moved, see "
            f"first that the server in their kubelet.conf is not {listed(going)}."
        )


def _staying(leavers: Sequence[Leaver], cluster: Cluster) -> list[str]:
    return sorted(set(cluster.nodes).difference(leaver.node_name for leaver in leavers))


def _control_plane(leavers: Sequence[Leaver], cluster: Cluster) -> list[Leaver]:
    """None if the whole control plane leaves, which is refused for a better reason."""
    members = {name for name, node in cluster.nodes.items() if node.is_control_plane}
    stays = members.intersection(_staying(leavers, cluster))
    return [leaver for leaver in leavers if leaver.node_name in members] if stays else []
