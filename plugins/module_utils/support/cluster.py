"""Reads what the cluster knows of some hosts. No pod's specification is among it, since those hold passwords."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Iterator, Mapping, Sequence

from ..cluster.client import Client
from ..cluster.health import NetworkPods
from ..cluster.nodes import Node, Pod
from ..errors import Refusal
from ..records import dump
from .items import Item, absent, packed, report

_MOST_EVENTS = 500
_LOG_LINES = 2000


def read_hosts(client: Client, hosts: Sequence[Mapping[str, Any]], file_bytes: int) -> dict[str, list[Item]]:
    """A host has a `name`, the name of its `node`, and the `files` that it gave."""
    raw_nodes = {raw["metadata"]["name"]: raw for raw in client.items("/api/v1/nodes")}
    nodes = {name: Node.from_api(raw) for name, raw in raw_nodes.items()}
    events, network = _events_by_node(client), NetworkPods.read(client)
    # From here on, silence is a kubelet's.
    client.patience = 0
    found = {}
    for host in hosts:
        name = host["node"]
        items = [report("cluster/events.json", events[name][-_MOST_EVENTS:])]
        if name in nodes:
            raw_nodes[name]["metadata"].pop("managedFields", None)
            health = {"problems": network.problems(nodes[name]), "pods": dump(network.on(name))}
            items += [report("cluster/node.json", raw_nodes[name]), report("cluster/network-pods.json", health)]
            unseen = [pod for pod in network.on(name) if not any(pod.uid in file for file in host["files"])]
            items += _pod_logs(client, nodes[name], unseen, file_bytes)
        else:
            items.append(absent("cluster/node.json", f"the cluster has no Node named {name}"))
        found[host["name"]] = items
    return found


def _events_by_node(client: Client) -> dict[str, list[dict[str, Any]]]:
    """The Node's own events, and its kubelet's warnings about pods, such as a sandbox that has no network."""
    found: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for selector in ("involvedObject.kind=Node", "involvedObject.kind=Pod,type=Warning"):
        for raw in client.items("/api/v1/events", fieldSelector=selector):
            about = raw["involvedObject"]
            node = about.get("name") if about["kind"] == "Node" else raw.get("source", {}).get("host")
            event: dict[str, Any] = {key: raw[key] for key in ("type", "reason", "message", "count") if key in raw}
            event["time"] = raw.get("lastTimestamp") or raw.get("eventTime") or raw["metadata"]["creationTimestamp"]
            event["object"] = "/".join(about[key] for key in ("kind", "namespace", "name") if about.get(key))
            found[node].append(event)
    for events in found.values():
        events.sort(key=lambda event: str(event["time"]))
    return found


def _pod_logs(client: Client, node: Node, pods: Sequence[Pod], file_bytes: int) -> Iterator[Item]:
    """For a host that Ansible cannot reach, and for a network whose pods the hosts were not asked for."""
    for pod in pods:
        name, path = f"cluster/{pod.namespace}_{pod.name}", f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"
        if not node.ready:
            yield absent(name, "the Node is not Ready, so its kubelet was not asked for the log")
            continue
        try:
            for container in client.get(path)["spec"]["containers"]:
                log = client.text(f"{path}/log", container=container["name"], tailLines=_LOG_LINES)
                content = log.encode(errors="surrogateescape")
                skipped = max(0, len(content) - file_bytes)
                yield packed(f"{name}/{container['name']}.log", content[skipped:], skipped)
        except Refusal as refusal:
            yield absent(name, str(refusal).splitlines()[0])
