#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_node_revoke
short_description: (Internal) Take away what the credentials of removed nodes can do
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - A node whose host was not reset keeps a valid certificate. This lists its name in the admission policy
    C(mixedfleet-removed-nodes) and deletes its pods at once, so that it cannot register, run a pod or read a Secret.
    M(mixedfleet.kubeadm.kube_node_release) lets it in again.
  - Every node loses the rights of kube-proxy as a service. The Nodes themselves are not deleted.
options:
  nodes:
    description: The nodes that leave.
    type: list
    elements: dict
    required: true
    suboptions:
      host:
        description: The host's name in the inventory.
        type: str
        required: true
      node_name:
        description: Its Node's name.
        type: str
        required: true
      contacted:
        description: Whether the host is reset.
        type: bool
        default: false
      joined:
        description: Whether it held that node's credentials before the reset.
        type: bool
        default: false
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Keep the lost win-4 out
  mixedfleet.kubeadm.kube_node_revoke:
    nodes:
      - {host: win-4, node_name: win-4}
"""

RETURN = r"""
changes:
  description: What was done, in a few words each.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.access.revocation import Leaving, revoke
from ..module_utils.cluster.module import cluster_module, connect, run_module

NODE = {
    "host": {"type": "str", "required": True},
    "node_name": {"type": "str", "required": True},
    "contacted": {"type": "bool", "default": False},
    "joined": {"type": "bool", "default": False},
}


def work(module: AnsibleModule) -> dict[str, Any]:
    outcome = revoke(connect(module), [Leaving(**node) for node in module.params["nodes"]], is_trial=module.check_mode)
    for warning in outcome.warnings:
        module.warn(warning)
    changes = outcome.changes
    return {"changed": bool(changes), "changes": changes, "diff": {"prepared": "\n".join(changes)}}


def main() -> None:
    run_module(cluster_module({"nodes": {"type": "list", "elements": "dict", "required": True, "options": NODE}}), work)


if __name__ == "__main__":
    main()
