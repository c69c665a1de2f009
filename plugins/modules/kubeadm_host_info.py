#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_host_info
short_description: (Internal) Look at a Linux host and decide what it needs
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Reads the host once, compares it with its variables and the cluster, and fails with every problem that stands in
    the way of O(job). It changes nothing.
  - For a host that is to join, it makes sure that the mirrors have every file.
options:
  job:
    description: What is about to be done. With V(none), only a host of another cluster is refused.
    type: str
    choices: [cluster, join, upgrade, rollback, revival, renewal, reset, none]
    default: none
  cluster:
    description: The C(cluster) that M(mixedfleet.kubeadm.kube_cluster_info) returned, once there is one.
    type: dict
  upgrade_follows:
    description: Accept a C(kube_version) that is newer than the cluster, which will be upgraded before the host joins.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Look at the host
  mixedfleet.kubeadm.kubeadm_host_info:
    job: upgrade
    cluster: "{{ kube_cluster }}"
  become: true
  register: kube_host
"""

RETURN = r"""
steps:
  description: What the job would do to the host. The other keys are those of the class LinuxHost.
  returned: success
  type: list
  elements: dict
"""
