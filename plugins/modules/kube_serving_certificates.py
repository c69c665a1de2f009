#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_serving_certificates
short_description: (Internal) Keep the approver of the kubelets' serving certificates, and the names that it is held to
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - It changes nothing in check mode, where the plan shows the steps.
options:
  step:
    description: The step to take.
    type: str
    required: true
    choices:
      admit: Before any kubelet changes, install the approver and its policy, and list O(names) in both.
      close: After the kubelets' turns, approve what waits, and see that the approver runs or goes with the last node.
  names:
    description: By node, its names and addresses. The action plugin fills it in.
    type: dict
    default: {}
  image:
    description: The approver's. The action plugin fills it in if there is something to install or to list.
    type: str
  dropped:
    description: The nodes that are to be listed no more.
    type: list
    elements: str
    default: []
  proves:
    description: For V(close), ask every kubelet whether it has its certificate, and note it if all do.
    type: bool
    default: false
  withdraws_proof:
    description: For V(admit), take that note back. The action plugin fills it in.
    type: bool
    default: false
  timeout:
    description: Seconds that the approver has to start. The action plugin fills it in from C(kube_gate_timeout).
    type: int
    default: 300
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Let the hosts' serving certificates be approved
  mixedfleet.kubeadm.kube_serving_certificates:
    step: admit
"""

RETURN = r"""
changes:
  description: What was done, in a few words each.
  returned: success
  type: list
  elements: str
is_proven:
  description: Whether the API servers can now verify every kubelet.
  returned: success
  type: bool
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.daemonsets import read_daemonsets
from ..module_utils.cluster.module import cluster_module, connect, run_module
from ..module_utils.cluster.serving import approver, installation


def work(module: AnsibleModule) -> dict[str, Any]:
    params, changes, lacking, is_proven = module.params, [], {}, False
    if params["step"] == "admit" and not module.check_mode:
        client = connect(module)
        changes = installation.withdraw_proof(client) if params["withdraws_proof"] else []
        if params["image"]:
            changes += installation.admit(client, params["image"], params["names"], params["dropped"])
        # A new cluster may have no pod network for the approver yet, and its logs are needed to give it one.
        changes += installation.approve_all(client)
    elif not module.check_mode:
        client = connect(module)
        changes = installation.drop(client, params["dropped"])
        image = approver.installed_image(read_daemonsets(client))
        if image is not None:
            changes += installation.approve_all(client)
            installation.await_approver(client, image, params["timeout"])
            lacking = installation.prove(client) if params["proves"] else {}
            is_proven = params["proves"] and not lacking
    notices = [
        f"{node}: {cause}, so the API servers do not verify the kubelets yet. Mend that, and run again."
        for node, cause in lacking.items()
    ]
    return {"changed": bool(changes) or is_proven, "changes": changes, "is_proven": is_proven, "notices": notices}


def main() -> None:
    arguments = {
        "step": {"type": "str", "required": True, "choices": ["admit", "close"]},
        "names": {"type": "dict", "default": {}},
        "image": {"type": "str"},
        "dropped": {"type": "list", "elements": "str", "default": []},
        "proves": {"type": "bool", "default": False},
        "withdraws_proof": {"type": "bool", "default": False},
        "timeout": {"type": "int", "default": 300},
    }
    run_module(cluster_module(arguments), work)


if __name__ == "__main__":
    main()
