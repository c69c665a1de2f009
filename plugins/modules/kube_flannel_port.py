#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_flannel_port
short_description: Move a running Flannel to a VNI and port that Windows can use
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Sets VNI 4096 and UDP port 4789 in Flannel's ConfigMap, restarts Flannel on all Linux nodes at once, and removes
    its old VXLAN device. A VNI above 4096 stays.
  - Pod traffic between nodes stops until Flannel runs again. In check mode, RV(summary) says what would happen.
  - It refuses to begin while a node is not Ready, and finishes a change that was cut short.
options:
  timeout:
    description: Seconds to wait for every node to announce the new VNI.
    type: int
    default: 300
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Change Flannel's VNI and port
  mixedfleet.kubeadm.kube_flannel_port:
  delegate_to: cp-1
  become: true
  run_once: true
"""

RETURN = r"""
summary:
  description: The change and its outage, in words.
  returned: success
  type: str
nodes:
  description: The nodes on which Flannel restarts.
  returned: success
  type: list
  elements: str
"""

import json
from functools import partial
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster import flannel_change
from ..module_utils.cluster.module import cluster_module, connect, run_kubectl, run_module


def move(module: AnsibleModule) -> dict[str, Any]:
    client = connect(module)
    change = flannel_change.plan(client)
    if change.nodes and not module.check_mode:
        for warning in flannel_change.carry_out(client, partial(run_kubectl, module), change, module.params["timeout"]):
            module.warn(warning)
    texts = {side: json.dumps(getattr(change, side), indent=2) + "\n" for side in ("before", "after")}
    return {"changed": bool(change.nodes), "summary": change.summary, "nodes": change.nodes, "diff": texts}


def main() -> None:
    run_module(cluster_module({"timeout": {"type": "int", "default": 300}}), move)


if __name__ == "__main__":
    main()
