#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_volume_check
short_description: (Internal) Find the volumes that would be lost with the whole cluster
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Lists the PersistentVolumes whose data is on the nodes' own disks. It changes nothing.
options:
  abandon:
    description: Those whose loss is accepted, as in C(kube_abandon_local_volumes).
    type: raw
    default: false
  by_node:
    description: The same by Node, for those whose hosts have a value of their own.
    type: dict
    default: {}
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Find what a reset would strand outside the namespace build
  mixedfleet.kubeadm.kube_volume_check:
    abandon: [build]
  register: volumes
"""

RETURN = r"""
losses:
  description: A line for each volume whose loss is accepted.
  returned: success
  type: list
  elements: str
problems:
  description: A line for each of the others, and then the remedy.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.module import cluster_module, connect, run_module
from ..module_utils.cluster.nodes import read_nodes
from ..module_utils.cluster.rollout.pods import volumes
from ..module_utils.cluster.rollout.pods.workloads import read_workloads
from ..module_utils.cluster.rollout.settings import RolloutSettings
from ..module_utils.settings import read_settings


def check(module: AnsibleModule) -> dict[str, Any]:
    def settings(node: str) -> RolloutSettings:
        given = module.params["by_node"].get(node, module.params["abandon"])
        return read_settings(RolloutSettings, {"kube_abandon_local_volumes": given})

    client = connect(module)
    nodes = read_nodes(client)
    local = volumes.local_volumes(client.items(volumes.PATH), nodes, read_workloads(client))
    losses, problems = volumes.stranded(local, {node.name: settings(node.name) for node in nodes})
    return {"changed": False, "losses": losses, "problems": problems}


def main() -> None:
    arguments = {"abandon": {"type": "raw", "default": False}, "by_node": {"type": "dict", "default": {}}}
    run_module(cluster_module(arguments), check)


if __name__ == "__main__":
    main()
