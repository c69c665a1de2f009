#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_plan
short_description: (Internal) Decide what a job does with the whole fleet, and show it
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Runs on the controller, from C(kube_fleet), C(kube_cluster) and the C(kube_host) of the play's hosts.
options:
  job:
    description: Its name in the table of jobs.
    type: str
    default: cluster
  from_node:
    description: Only give the C(kube_host) of the task's host, from its Node, for a job that does not contact it.
    type: bool
    default: false
  add_ons:
    description: The objects for Windows nodes that differ.
    type: list
    elements: str
    default: []
  carried_out:
    description: This module's earlier result. With it, the module only says how the run ended.
    type: dict
  rolled:
    description: With O(carried_out), the hosts that had their turn, or new static pods.
    type: list
    elements: str
    default: []
  left:
    description: With O(carried_out), the hosts whose C(api_servers) and C(nodes) C(kube_stop_after) has left.
    type: dict
"""

EXAMPLES = r"""
- name: Plan
  mixedfleet.kubeadm.kube_plan:
    job: upgrade
  run_once: true
"""

RETURN = r"""
steps:
  description: By host, each step's C(summary) and C(cost). The other keys are those of the class Plan.
  returned: without O(carried_out)
  type: dict
"""
