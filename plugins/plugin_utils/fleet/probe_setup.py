"""Gathers what a probe needs to know from the inventory and the cluster's snapshot."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils.cluster.probe.settings import ProbeSettings
from ...module_utils.cluster.probe.state import Setup


def probe_setup(
    variables: Mapping[str, Any], of_host: Callable[[str], ProbeSettings], by_node: Mapping[str, ProbeSettings]
) -> Setup:
    """A peer takes the image of a selected node of its system, or of such a host, or the one that is set for all."""
    cluster, fleet = variables.get("kube_cluster") or {}, variables.get("kube_fleet") or {}
    repository, nodes = cluster.get("image_repository", ""), cluster.get("nodes", {})
    examples = {
        "linux": [*fleet.get("linux_workers", ()), *fleet.get("control_plane", ()), "localhost"][0],
        "windows": [*fleet.get("windows", ()), "localhost"][0],
    }
    system_images = {system: of_host(host).probe_image(repository) for system, host in examples.items()}
    systems = {node: nodes[node]["os"] for node in by_node if node in nodes}
    images = {node: settings.probe_image(repository) for node, settings in by_node.items()}
    system_images.update({system: images[node] for node, system in systems.items()})
    own_images = {node: image for node, image in images.items() if image != system_images.get(systems.get(node, ""))}
    longest = ProbeSettings(
        kube_probe_timeout=max(each.kube_probe_timeout for each in by_node.values()),
        kube_probe_pull_timeout=max(each.kube_probe_pull_timeout for each in by_node.values()),
    )
    domain = cluster.get("configuration", {}).get("networking", {}).get("dnsDomain") or Setup.dns_domain
    return Setup(uuid.uuid4().hex[:8], longest, own_images, system_images, domain)
