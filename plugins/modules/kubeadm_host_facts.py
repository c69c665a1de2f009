#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_host_facts
short_description: Read the raw facts of a Linux host
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - It needs no setting, changes nothing, and returns no private key.
options:
  api_server:
    description: An address, such as C(https://192.0.2.10:6443), that the host should try to connect to.
    type: str
    default: ""
  full:
    description: When false, only RV(control_plane) is found out, which is quicker.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Ask whether the host runs a control plane
  mixedfleet.kubeadm.kubeadm_host_facts:
    full: false
  become: true
"""

RETURN = r"""
control_plane:
  description: Whether the host is a finished member of a control plane.
  returned: success
  type: bool
facts:
  description: The system, its Kubernetes programs and its certificates.
  returned: when O(full=true)
  type: dict
"""

import os
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.linux import kubelet, paths
from ..module_utils.linux.facts import Query
from ..module_utils.linux.module import run_on_host
from ..module_utils.linux.shell import Shell
from ..module_utils.linux.state import JOINING_CONTROL_PLANE, RESETTING, State, init_is_unfinished
from ..module_utils.linux.survey import survey
from ..module_utils.records import dump


def is_finished_control_plane() -> bool:
    if not os.access(paths.ADMIN_KUBECONFIG, os.R_OK) or not paths.KUBELET_KUBECONFIG.exists():
        return False
    building = State.read().building
    is_half_made = building in (JOINING_CONTROL_PLANE, RESETTING)
    return not is_half_made and not init_is_unfinished(building, kubelet.has_own_certificate())


def main() -> None:
    arguments = {"api_server": {"type": "str", "default": ""}, "full": {"type": "bool", "default": True}}
    module = AnsibleModule(arguments, supports_check_mode=True)

    def look(shell: Shell) -> dict[str, Any]:
        query = Query(module.params["api_server"])
        facts = {"facts": dump(survey(shell, query).public())} if module.params["full"] else {}
        return {"changed": False, "control_plane": is_finished_control_plane(), **facts}

    run_on_host(module, look)


if __name__ == "__main__":
    main()
