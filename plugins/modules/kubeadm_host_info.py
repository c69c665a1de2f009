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
    choices: [cluster, join, upgrade, reset, none]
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
node_name:
  description: The name that the host has or will have in the cluster.
  returned: success
  type: str
address:
  description: The node's address.
  returned: success
  type: str
joined:
  description: Whether it holds credentials of the cluster.
  returned: success
  type: bool
needs_join:
  description: Whether it must join, or be repaired.
  returned: success
  type: bool
version:
  description: The installed kubelet's version, if any.
  returned: success
  type: str
target_version:
  description: C(kube_version), or else the cluster's version.
  returned: success
  type: str
method:
  description: How the kubelet was installed, as V(apt), V(dnf) or V(binary).
  returned: success
  type: str
needs_roll:
  description: Whether it must be drained and switched.
  returned: success
  type: bool
route:
  description: The kubeadm versions that C(upgrade node) will run with.
  returned: success
  type: list
needs_control_plane_upgrade:
  description: Whether its static pods must be upgraded.
  returned: success
  type: bool
upgrade_interrupted:
  description: Whether an upgrade of its control plane was left unfinished.
  returned: success
  type: bool
identity:
  description: Who it says it is, with C(node_name), C(ca_hashes), C(addresses) and its kubelet's C(api_server).
  returned: success
  type: dict
steps:
  description: What the job would do, each with its C(summary), its C(cost) and, in diff mode, its C(files).
  returned: success
  type: list
  elements: dict
changes:
  description: Lines for a plan.
  returned: success
  type: list
"""
