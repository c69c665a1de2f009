#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_cluster_info
short_description: Read a kubeadm cluster once, for later tasks to decide from
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Reads the versions, addresses, CA, pod network, nodes and DaemonSets of a cluster. It changes nothing.
  - Run it on a control-plane host, or on the controller with O(kubeconfig).
options:
  attempt:
    description: When true, neither an unreachable host nor an unreadable cluster fails the task. C(msg) says why.
    type: bool
    default: false
  for_status:
    description: An O(attempt) for the status report, which needs more of each Node, within C(kube_status_timeout).
    type: bool
    default: false
  settings_of:
    description: The control-plane hosts, if the snapshot is also to say what their variables make of its settings.
    type: list
    elements: str
    default: []
  network_reads:
    description: The API objects to read for each pod network. The action plugin fills it in.
    type: dict
    default: {}
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Read the cluster
  mixedfleet.kubeadm.kube_cluster_info:
  delegate_to: "{{ groups.kube_control_plane[0] }}"
  become: true
  run_once: true
  register: reading
"""

RETURN = r"""
reached:
  description: True. Without RV(cluster), other questions than kubeadm's ConfigMaps may still be answered there.
  returned: with O(attempt), unless the host or the API server is away
  type: bool
cluster:
  description: The snapshot, which other modules take as their C(cluster) argument. It holds no secret.
  returned: success
  type: dict
  contains:
    version:
      description: The version that kubeadm last created or upgraded the control plane with.
      type: str
      sample: 1.34.3
    api_server:
      description: The address that the cluster publishes to joining nodes.
      type: str
      sample: https://192.0.2.10:6443
    nodes:
      description: Each Node by name, with C(os), C(kubelet), C(ready), C(cordoned), C(labels) and C(taints).
      type: dict
    node_problems:
      description: Why a node does not work, for each one that does not.
      type: dict
"""

import time
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.module import cluster_module, connect, run_module
from ..module_utils.cluster.survey import survey
from ..module_utils.records import dump


def read(module: AnsibleModule) -> dict[str, Any]:
    # The action plugin of the same name makes the snapshot from these.
    return {
        "changed": False,
        "survey": dump(survey(connect(module), module.params["network_reads"])),
        "time": time.time(),
    }


def main() -> None:
    arguments = {
        "attempt": {"type": "bool", "default": False},
        "for_status": {"type": "bool", "default": False},
        "settings_of": {"type": "list", "elements": "str", "default": []},
        "network_reads": {"type": "dict", "default": {}},
    }
    run_module(cluster_module(arguments), read)


if __name__ == "__main__":
    main()
