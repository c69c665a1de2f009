#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_updates
short_description: (Internal) Find a Linux host's updates, and do what surrounds their installation
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - It is internal to the collection. The role C(linux_updates) calls it, and has M(ansible.builtin.apt) or
    M(ansible.builtin.dnf) install.
  - Those modules cannot list apt's updates, download them ahead, or use a proxy without its password on a command line.
options:
  state:
    description:
      - V(searched) asks the repositories. In check mode it does so in a temporary folder.
      - V(downloaded) fills the package manager's cache.
      - V(prepared) finishes an interrupted installation, and leaves out what is new since O(offer).
      - V(checked) fails unless all of O(offer) is installed, and the packages that had to stay have stayed.
    type: str
    required: true
    choices: [searched, downloaded, prepared, checked]
  family:
    description: The C(family) that M(mixedfleet.kubeadm.kubeadm_host_info) returned.
    type: str
    required: true
  offer:
    description: The RV(offer) of the call before.
    type: dict
  installation:
    description: For V(checked), the result of the module that installed, with RV(mending).
    type: dict
  cluster:
    description: The C(cluster) that M(mixedfleet.kubeadm.kube_cluster_info) returned. Its subnets get no proxy.
    type: dict
notes:
  - The task needs root. It waits up to ten minutes for another user of the package manager.
"""

EXAMPLES = r"""
- name: Search for updates
  mixedfleet.kubeadm.kubeadm_updates:
    state: searched
    family: "{{ kube_host.family }}"
  become: true
"""

RETURN = r"""
offer:
  description: What there is to install. Its keys are those of the class Offer.
  returned: for V(searched) and V(prepared)
  type: dict
rejected:
  description: The names and patterns in C(kube_linux_update_reject_list).
  returned: for V(searched)
  type: list
  elements: str
mending:
  description: What the package manager said when it finished an interrupted installation.
  returned: for V(prepared)
  type: str
environment:
  description: The variables with which the module that installs must run. They hold no secret.
  returned: for V(prepared)
  type: dict
"""
