#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_removal_check
short_description: (Internal) Check that the hosts which leave are the ones meant
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Internal to the role C(removal). It reads C(kube_fleet), C(kube_cluster) and each host's C(kube_host), and changes
    nothing.
options:
  step:
    description: What to check.
    type: str
    required: true
    choices:
      remove: Choose the hosts for remove-node.yml.
      reset: Choose the hosts for reset.yml.
      hosts: Fail for a host of another cluster, and for one that is another node than the inventory means.
      volumes: Fail for a local volume that would be lost with the cluster. Delegate it to C(kube_access.host).
  choice:
    description: For V(hosts), what the first step returned.
    type: dict
"""

EXAMPLES = r"""
- name: Check the inspected hosts
  mixedfleet.kubeadm.kube_removal_check:
    step: hosts
    choice: "{{ removal_choice }}"
  run_once: true
"""

RETURN = r"""
hosts:
  description: The inventory names of the hosts that leave.
  returned: from V(remove) and V(reset)
  type: list
  elements: str
nodes:
  description: By host, its entry for M(mixedfleet.kubeadm.kube_node_revoke).
  returned: from V(hosts)
  type: dict
problems:
  description: For each control-plane host through which the cluster is reached, why it cannot leave yet.
  returned: from V(hosts)
  type: list
  elements: str
"""
