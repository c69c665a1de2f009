#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_claims
short_description: (Internal) Keep a rollout's claims while a host works for a long time
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - The role C(mixedfleet.kubeadm.rolling) calls it before it claims anything, so that a step on a host can outlast
    C(kube_claim_timeout).
  - Delegate it to a host that can reach the cluster. It does nothing in check mode.
options:
  state:
    description: What to see to.
    type: str
    required: true
    choices:
      kept: Renew this run's claims through this host, from a process on the controller that ends with the run.
      held: Fail unless this run still holds O(node). Use it before a step that would harm a node in service.
  node:
    description: For V(held), the name of the Node.
    type: str
  controller:
    description: What only the controller knows. The action plugin fills it in.
    type: dict
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Keep this run's claims alive
  mixedfleet.kubeadm.kube_claims:
    state: kept
    kubeconfig: "{{ kube_access.kubeconfig }}"
  delegate_to: "{{ kube_access.host }}"
  become: "{{ kube_access.become }}"
  run_once: true
"""

RETURN = r"""
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.module import cluster_module, connect, run_module
from ..module_utils.cluster.rollout.ledger import renew_claims, require_claim


def renew(module: AnsibleModule) -> dict[str, Any]:
    run, seconds = module.params["controller"]["run"], module.params["controller"]["seconds"]
    if module.params["state"] == "held":
        require_claim(connect(module), run, seconds, module.params["node"])
    else:
        renew_claims(connect(module), run, seconds)
    return {"changed": False}


def main() -> None:
    arguments = {
        "state": {"type": "str", "required": True, "choices": ["kept", "held"]},
        "node": {"type": "str"},
        "controller": {"type": "dict"},
    }
    run_module(cluster_module(arguments), renew)


if __name__ == "__main__":
    main()
