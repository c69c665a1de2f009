#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_inventory_info
short_description: Sort the inventory's hosts into a fleet
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Finds the control-plane hosts, Linux workers and Windows hosts, and fails when a needed group is empty.
  - It finds the connection settings that cannot work and an unreadable C(kube_version), and warns of a variable or
    group whose name is nearly one of the collection's.
  - A job of AWX or ansible-runner may be a slice, so there a group of Windows hosts that exists may be empty.
  - It runs on the controller and connects to nothing.
options:
  needs:
    description:
      - What the playbook cannot do without.
      - V(hosts) is a selected host of the fleet. With V(hosts_unless_sliced), a job of AWX that has no limit may have
        none. With V(hosts_or_localhost), the controller will do. With V(hosts_if_listed), it will do only if the
        inventory has no host of the fleet.
      - V(windows) is a selected Windows host. V(control_plane) is a control-plane host in the inventory.
        V(cluster) is such a host, or the variable C(kube_kubeconfig).
      - With V(no_connections), the playbook works through the cluster alone, and connection settings are not judged.
      - With V(plan), M(mixedfleet.kubeadm.kube_plan) follows, and warns of the Linux hosts' mistyped variables.
      - With V(only_control_plane), a control-plane host must be selected, and the workers are not judged.
      - With V(only_linux), a Linux host must be selected, and the Windows hosts are not judged.
      - With V(node), only the hosts that the variable C(node) names are selected.
    type: list
    elements: str
    choices:
      [hosts, hosts_unless_sliced, hosts_or_localhost, hosts_if_listed, windows, control_plane, cluster, no_connections,
       plan, node, only_control_plane, only_linux]
    default: []
  groups_only:
    description: Check nothing, and return only RV(regroup). Those groups' variables count once the hosts are in them.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Sort the inventory
  mixedfleet.kubeadm.kube_inventory_info:
    needs: [windows, cluster]
  run_once: true
  register: kube_fleet
"""

RETURN = r"""
control_plane:
  description: The control-plane hosts of the whole inventory.
  returned: success
  type: list
  elements: str
linux_workers:
  description: The Linux workers of the whole inventory that are not control-plane hosts.
  returned: success
  type: list
  elements: str
windows:
  description: The Windows hosts of the whole inventory.
  returned: success
  type: list
  elements: str
selected:
  description: The hosts of those three lists that are in this run.
  returned: success
  type: list
  elements: str
access:
  description: The ways to reach the cluster, in order, each with C(host), C(become) and C(kubeconfig).
  returned: success
  type: list
  elements: dict
problems:
  description: For each selected host whose own variables cannot work, the causes and remedies.
  returned: success
  type: dict
regroup:
  description: For each host, the groups that it belongs in but is not listed in.
  returned: with O(groups_only)
  type: dict
"""
