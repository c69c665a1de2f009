#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_skew_check
short_description: Check versions against Kubernetes' version skew policy
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Judges API servers, controller managers, schedulers, kubelets, kube-proxy and kubeadm, and fails on any violation.
  - With O(apiservers) it judges the fleet that it is given, on the controller. Without, it reads the live cluster.
  - Versions may begin with C(v), and may carry a vendor's suffix such as C(+rke2r1).
options:
  target_version:
    description: Also count what moving the control plane to this version would break, and return the legal order.
    type: raw
  apiservers:
    description: The version of each API server, by host name.
    type: dict
  controller_managers:
    description: The version of each controller manager, by host name.
    type: dict
  schedulers:
    description: The version of each scheduler, by host name.
    type: dict
  nodes:
    description:
      - For each node name, the version of its C(kubelet), and optionally of its C(kube_proxy) and of the C(kubeadm)
        that is to join or upgrade it.
      - When the live cluster is read, these are laid over its nodes.
    type: dict
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: May the live cluster be upgraded to 1.34.3?
  mixedfleet.kubeadm.kube_skew_check:
    target_version: v1.34.3
  become: true

- name: Judge a fleet on paper
  mixedfleet.kubeadm.kube_skew_check:
    apiservers: {cp-1: v1.33.4, cp-2: v1.33.4}
    nodes:
      win-1: {kubelet: v1.31.4, kube_proxy: v1.31.4}
"""

RETURN = r"""
violations:
  description: Every breach of the policy.
  returned: when the versions could be read
  type: list
  elements: dict
  contains:
    rule:
      description: The rule that is broken.
      type: str
      sample: kubelet-too-new
    subject:
      description: The host or node that breaks it.
      type: str
    message:
      description: The cause and the remedy.
      type: str
steps:
  description:
    - What is not yet at the target, in the order in which it may be upgraded. Empty when there are violations.
    - Each step has C(component), C(subject), C(from) and C(to).
  returned: with O(target_version)
  type: list
  elements: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.fleet_versions import read_fleet
from ..module_utils.cluster.module import cluster_module, connect, run_module
from ..module_utils.release import skew_check


def check(module: AnsibleModule) -> dict[str, Any]:
    return skew_check.check(module.params, lambda: read_fleet(connect(module)))


def main() -> None:
    run_module(cluster_module(skew_check.ARGUMENTS), check)


if __name__ == "__main__":
    main()
