#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_proxy_access
short_description: Give kube-proxy as a Windows service its rights
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - A service has no pod and so no token. It uses its node's kubelet certificate, which the kubelet renews. This binds
    that one node to C(system:node-proxier). Run it before the node joins or is upgraded.
  - It deletes the Secret C(kube-windows/kube-proxy-service), whose token such nodes once shared, when none uses it.
options:
  granted:
    description: The nodes whose kube-proxy is a service, or is about to be.
    type: list
    elements: str
    default: []
  revoked:
    description: The nodes that lose those rights.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Let win-1 run kube-proxy as a service
  mixedfleet.kubeadm.kube_proxy_access:
    granted: [win-1]
"""

RETURN = r"""
changes:
  description: What was done, in a few words each.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.access import proxy
from ..module_utils.cluster.module import cluster_module, connect, run_module

NODES = {"type": "list", "elements": "str", "default": []}


def work(module: AnsibleModule) -> dict[str, Any]:
    client, is_trial = connect(module), module.check_mode
    changes = [
        *proxy.grant(client, module.params["granted"], is_trial=is_trial),
        *proxy.revoke(client, module.params["revoked"], is_trial=is_trial),
        *proxy.retire_shared_token(client, is_trial=is_trial),
    ]
    return {"changed": bool(changes), "changes": changes, "diff": {"prepared": "\n".join(changes)}}


def main() -> None:
    run_module(cluster_module({"granted": NODES, "revoked": NODES}), work)


if __name__ == "__main__":
    main()
