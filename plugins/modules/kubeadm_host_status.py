#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_host_status
short_description: Read a Linux host for the status report
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Reads the host's node name, certificates, free disk and pending reboot, and finds the steps that cluster.yml
    would take on it. It changes nothing, and returns no key.
  - A host that cannot be reached, or that takes longer than C(kube_status_timeout), does not fail the task.
"""

EXAMPLES = r"""
- name: Read the host
  mixedfleet.kubeadm.kubeadm_host_status:
  become: true
  register: status_linux
"""

RETURN = r"""
host:
  description: What the status report needs of the host. Without a C(reading), C(unread) says why.
  returned: always
  type: dict
answered:
  description: False when Ansible could run nothing on the host.
  returned: always
  type: bool
"""
