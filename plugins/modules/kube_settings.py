#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_settings
short_description: (Internal) Bring kubeadm's ConfigMaps and the add-ons to what the inventory sets
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Reads the cluster anew, and merges the variables of the control-plane hosts into it.
  - An add-on whose pods do not work with the change gets back what it had, but for Calico.
options:
  kinds:
    description: The kinds of kubeadm's documents, and the names of the add-ons, in their order.
    type: list
    elements: str
    default: []
  undo:
    description: Take back what the plan in C(kube_cluster) changes in the ClusterConfiguration.
    type: bool
    default: false
  before_upgrade:
    description: Of kube-proxy's changes, make only those that its next release may depend on.
    type: bool
    default: false
  timeout:
    description: Seconds that each pod has to work. The action plugin fills it in from C(kube_gate_timeout).
    type: int
    default: 300
  request:
    description: The steps, as JSON. The action plugin fills it in.
    type: str
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Write kubelet-config
  mixedfleet.kubeadm.kube_settings:
    kinds: [KubeletConfiguration]
"""

RETURN = r"""
msg:
  description: Which pod does not work and why, and whether the change was taken back.
  returned: failure
  type: str
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.module import cluster_module, connect, run_module
from ..module_utils.cluster.setting_steps import carry_out


def converge(module: AnsibleModule) -> dict[str, Any]:
    request = json.loads(module.params["request"] or "{}")
    if module.check_mode:
        return {"changed": bool(request)}
    steps, on_failure = request.get("steps", []), request.get("on_failure", [])
    return carry_out(connect(module), steps, on_failure, module.params["timeout"])


def main() -> None:
    arguments = {
        "kinds": {"type": "list", "elements": "str", "default": []},
        "undo": {"type": "bool", "default": False},
        "before_upgrade": {"type": "bool", "default": False},
        "timeout": {"type": "int", "default": 300},
        "request": {"type": "str", "no_log": True},
    }
    run_module(cluster_module(arguments), converge)


if __name__ == "__main__":
    main()
