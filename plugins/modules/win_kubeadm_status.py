#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: win_kubeadm_status
short_description: Read a Windows host for the status report
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Reads the host's build, certificate, free disk, pending reboot, HNS endpoints and BitLocker state in one remote
    process, and compares the host with its variables. It changes nothing.
  - A host that cannot be reached, or that takes longer than C(kube_status_timeout), does not fail the task.
options:
  cluster:
    description:
      - The C(cluster) that M(mixedfleet.kubeadm.kube_cluster_info) returns; by default C(kube_cluster). Without either,
        the host is compared with nothing.
    type: dict
"""

EXAMPLES = r"""
- name: Read the host
  mixedfleet.kubeadm.win_kubeadm_status:
  register: status_windows
"""

RETURN = r"""
host:
  description: What M(mixedfleet.kubeadm.kube_status) needs of the host. Without a C(reading), C(unread) says why.
  returned: always
  type: dict
answered:
  description: False when Ansible could run nothing on the host.
  returned: always
  type: bool
"""
