#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_certificates
short_description: Share a control plane's certificates with a host that joins it
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Runs on a control-plane host. It puts the certificates, encrypted, into the Secret C(kubeadm-certs), or deletes
    that Secret and the token that owns it. The key reaches kubeadm in a file in memory.
options:
  state:
    description: Whether the Secret is to be there.
    type: str
    choices: [present, absent]
    default: present
  key:
    description: The key to encrypt with, as 64 hexadecimal digits. Needed with O(state=present).
    type: str
  configuration:
    description: The ClusterConfiguration of the cluster. Needed with O(state=present).
    type: dict
"""

EXAMPLES = r"""
- name: Stop sharing the certificates
  mixedfleet.kubeadm.kubeadm_certificates:
    state: absent
  become: true
"""

RETURN = r"""
changes:
  description: What was done, or in check mode would be.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.linux.control_plane.shared_certificates import share, withdraw
from ..module_utils.linux.module import reported, run_on_host
from ..module_utils.linux.shell import Shell


def main() -> None:
    arguments = {
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        "key": {"type": "str", "no_log": True},
        "configuration": {"type": "dict"},
    }
    required = [("state", "present", ("key", "configuration"))]
    module = AnsibleModule(arguments, required_if=required, supports_check_mode=True)

    def converge(shell: Shell) -> dict[str, Any]:
        changes = withdraw(module.check_mode)
        if module.params["state"] == "present":
            changes = share(shell, module.params["configuration"], module.params["key"], module.check_mode)
        return reported(changes)

    run_on_host(module, converge)


if __name__ == "__main__":
    main()
