#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_cluster_settings_info
short_description: Try once to read a cluster's settings
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Reads what M(mixedfleet.kubeadm.kube_cluster_info) does, but no nodes or pods. It changes nothing.
  - It does not wait for an API server that is away, and neither that nor an unreachable host fails the task.
options:
  kubeconfig:
    description: An administrator's kubeconfig, on the host that the task runs on. By default kubeadm's C(admin.conf).
    type: path
  network_reads:
    description: The API objects to read for each pod network. The action plugin sets this; a task cannot.
    type: dict
    default: {}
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

import time
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.module import connect, run_module
from ..module_utils.cluster.survey import survey
from ..module_utils.errors import Refusal
from ..module_utils.records import dump

_PATIENCE = 5


def read(module: AnsibleModule) -> dict[str, Any]:
    client = connect(module, _PATIENCE)
    client.text_at_once("/api/v1/nodes", limit=1)
    try:
        found = survey(client, module.params["network_reads"], with_nodes=False)
    except Refusal as refusal:
        return {"failed": True, "msg": str(refusal), "reached": True}
    return {"changed": False, "reached": True, "survey": dump(found), "time": time.time()}


def main() -> None:
    arguments = {"kubeconfig": {"type": "path"}, "network_reads": {"type": "dict", "default": {}}}
    run_module(AnsibleModule(arguments, supports_check_mode=True), read)


if __name__ == "__main__":
    main()
