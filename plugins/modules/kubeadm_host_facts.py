#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_host_facts
short_description: (Internal) Read the raw facts of a Linux host
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - What M(mixedfleet.kubeadm.kubeadm_host_info) decides from. It changes nothing, and returns no private key.
options:
  api_server:
    description: An address, such as C(https://192.0.2.10:6443), that the host should try to connect to.
    type: str
    default: ""
  full:
    description: When false, only RV(control_plane) is found out, which is quicker.
    type: bool
    default: true
  containerd:
    description: Whether to return RV(containerd).
    type: bool
    default: false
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
has_foreign_config:
  description: Whether containerd has a C(config.toml) that this collection did not write.
  returned: when O(full=true)
  type: bool
containerd:
  description: That file and containerd's defaults, as JSON in gzip and base64. It may hold a registry's password.
  returned: when O(containerd=true)
  type: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.linux.facts import Query
from ..module_utils.linux.module import run_on_host
from ..module_utils.linux.shell import Shell
from ..module_utils.linux.state import State
from ..module_utils.linux.survey import foreign_config, foreign_text, is_finished_control_plane, survey
from ..module_utils.records import dump
from ..module_utils.support.items import report


def main() -> None:
    arguments = {
        "api_server": {"type": "str", "default": ""},
        "full": {"type": "bool", "default": True},
        "containerd": {"type": "bool", "default": False},
    }
    module = AnsibleModule(arguments, supports_check_mode=True)

    def look(shell: Shell) -> dict[str, Any]:
        found: dict[str, Any] = {"changed": False, "control_plane": is_finished_control_plane()}
        if module.params["full"]:
            facts = survey(shell, Query(module.params["api_server"])).public()
            found.update(facts=dump(facts), has_foreign_config=facts.is_root and bool(foreign_text(State.read())))
        if module.params["containerd"]:
            found.update(containerd=report("containerd", dump(foreign_config(shell)))["content"])
        return found

    run_on_host(module, look)


if __name__ == "__main__":
    main()
