#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_support
short_description: (Internal) Take one step towards a support archive
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - The role C(mixedfleet.kubeadm.support) shows the order of the steps. They read its variables and C(kube_fleet).
  - What is collected is scrubbed in the controller's memory. Use C(no_log) for V(secrets), V(host) and V(cluster).
  - A host or a cluster that cannot be read fails no step. The archive says what is missing.
  - In check mode nothing is contacted or written.
options:
  step:
    description: The step to take.
    type: str
    required: true
    choices:
      plan: Check the variables and choose the hosts. Run it once.
      secrets: Find the passwords and tokens in the inventory. Run it once, and register C(support_secrets).
      host: Read the task's host, Windows or Linux.
      cause: Ask SSH why it failed, which it withholds under C(no_log).
      cluster: Read the Nodes and their events. Run it once, delegated to a host that can reach the cluster.
      archive: Write the archive. Run it once.
  plan:
    description: What O(step=plan) returned.
    type: dict
  request:
    description: What the host is asked for. The action plugin fills it in.
    type: dict
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Read each chosen host
  mixedfleet.kubeadm.kube_support:
    step: host
    plan: "{{ support_plan.plan }}"
  when: inventory_hostname in support_plan.plan.hosts
  no_log: true
"""

RETURN = r"""
plan:
  description: The chosen C(hosts), and where their parts wait.
  returned: from O(step=plan)
  type: dict
secrets:
  description: The values that were found.
  returned: from O(step=secrets)
  type: list
  elements: str
reached:
  description: Whether the host or the cluster answered.
  returned: from O(step=host) and O(step=cluster)
  type: bool
path:
  description: The archive.
  returned: from O(step=archive), except in check mode
  type: str
missing:
  description: By host, what could not be collected and why.
  returned: from O(step=archive), except in check mode
  type: dict
lines:
  description: The outcome, for people.
  returned: from O(step=archive)
  type: list
  elements: str
"""

import socket
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.module import cluster_module, connect, run_module
from ..module_utils.linux.shell import Shell
from ..module_utils.support.cluster import read_hosts
from ..module_utils.support.items import ARGUMENTS
from ..module_utils.support.linux import Collector


def collect(module: AnsibleModule) -> dict[str, Any]:
    request = module.params["request"]
    if module.params["step"] == "cluster":
        return {"collected": read_hosts(connect(module), request["hosts"], request["file_bytes"])}
    return {"collected": list(Collector(request, Shell(module.run_command)).items()), "hostname": socket.gethostname()}


def main() -> None:
    run_module(cluster_module(ARGUMENTS), collect)


if __name__ == "__main__":
    main()
