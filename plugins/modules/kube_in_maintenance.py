#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_in_maintenance
short_description: (Internal) Leave the hosts that are in maintenance out of a job
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Runs on the controller, from C(kube_fleet) and C(kube_cluster). A host that C(--limit) or C(node) names stays in.
options:
  job:
    description: Its name in the table of jobs.
    type: str
    required: true
  step:
    description: The step to take.
    type: str
    required: true
    choices:
      find: Give the hosts that the job would join again, if a look showed them to be bare.
      leave_out: After that look, give the hosts that the job goes on with.
"""

EXAMPLES = r"""
- name: Find the hosts that are in maintenance
  mixedfleet.kubeadm.kube_in_maintenance:
    job: cluster
    step: find
  run_once: true
"""

RETURN = r"""
may_rejoin:
  description: The hosts to look at.
  returned: from O(step=find)
  type: list
  elements: str
fleet:
  description: For C(kube_fleet), its C(selected) hosts, and its C(access) with those in maintenance last.
  returned: from O(step=leave_out)
  type: dict
has_a_better_way:
  description: Whether the cluster was read through a host in maintenance, though there is another.
  returned: from O(step=leave_out)
  type: bool
"""
