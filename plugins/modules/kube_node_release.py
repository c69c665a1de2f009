#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_node_release
short_description: Let hosts join again under the names of their old Nodes
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - The Node of a host that was reset or re-imaged reads Ready for a while, and kubeadm refuses to join under its name.
  - This marks such a Node as not Ready and deletes its stale CNI and kube-proxy pods. The Node itself stays, with its
    labels, taints, cordon and pod range.
  - A name that a removal has kept out is let in again.
options:
  nodes:
    description: Names whose hosts are known to hold no working credentials. Or names that were removed.
    type: list
    elements: str
    required: true
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Let the re-imaged win-1 join again
  mixedfleet.kubeadm.kube_node_release:
    nodes: [win-1]
"""

RETURN = r"""
released:
  description: The names for which something was changed.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.access import fence
from ..module_utils.cluster.client import STRATEGIC_PATCH
from ..module_utils.cluster.health import NetworkPods
from ..module_utils.cluster.module import cluster_module, connect, run_module
from ..module_utils.cluster.nodes import Node, delete_pod, raw_nodes
from ..module_utils.names import OLD_MEMBER_ANNOTATION
from ..module_utils.wording import listed

NOT_READY = {"type": "Ready", "status": "Unknown", "reason": "Rejoining", "message": "The host is joining again."}


def release(module: AnsibleModule) -> dict[str, Any]:
    client = connect(module)
    named = set(module.params["nodes"])
    nodes = list(map(Node.from_api, raw_nodes(client, named).values()))
    pods = NetworkPods.read(client, only=[node.name for node in nodes]) if nodes else NetworkPods([], [])
    lifted = fence.lift(client, named, is_trial=module.check_mode)
    if lifted:
        module.warn(
            f"{listed(lifted)}: removed without a reset, and now let in again. So is the certificate from before the "
            "removal, until it expires. If that is on another machine, wipe that one."
        )
    stale = [node.name for node in nodes if node.ready or pods.on(node.name)]
    for name in [] if module.check_mode else stale:
        client.patch(f"/api/v1/nodes/{name}/status", {"status": {"conditions": [NOT_READY]}}, STRATEGIC_PATCH)
        for pod in pods.on(name):
            delete_pod(client, pod, grace_period=0)
    marked = [node.name for node in nodes if OLD_MEMBER_ANNOTATION in node.annotations]
    for name in [] if module.check_mode else marked:
        client.patch(f"/api/v1/nodes/{name}", {"metadata": {"annotations": {OLD_MEMBER_ANNOTATION: None}}})
    lifted = sorted({*lifted, *marked})
    lines = [f"let {name} in again" for name in lifted] + [f"mark the old Node {name} as not Ready" for name in stale]
    return {"changed": bool(lines), "released": sorted({*lifted, *stale}), "diff": {"prepared": "\n".join(lines)}}


def main() -> None:
    run_module(cluster_module({"nodes": {"type": "list", "elements": "str", "required": True}}), release)


if __name__ == "__main__":
    main()
