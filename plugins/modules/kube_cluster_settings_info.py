#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_cluster_settings_info
short_description: Try once to read a cluster's settings
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Gives what M(mixedfleet.kubeadm.kube_cluster_info) does, but no nodes. It changes nothing.
  - It does not wait for an API server that is away, and neither that nor an unreachable host fails the task.
options:
  kubeconfig:
    description: An administrator's kubeconfig, on the host that the task runs on. By default kubeadm's C(admin.conf).
    type: path
requirements:
  - kubectl
"""

EXAMPLES = r"""
- name: Ask the first control-plane host
  mixedfleet.kubeadm.kube_cluster_settings_info:
  delegate_to: "{{ groups.kube_control_plane[0] }}"
  become: true
  run_once: true
  register: attempt
"""

RETURN = r"""
reached:
  description: Whether the API server answered.
  returned: always
  type: bool
cluster:
  description: The snapshot, without nodes. Empty when there is a RV(problem).
  returned: always
  type: dict
problem:
  description: Why the settings could not be read.
  returned: always
  type: str
"""
