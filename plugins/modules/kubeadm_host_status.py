#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_host_status
short_description: Read a Linux host for the status report
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Reads the host's node name, certificates, free disk and pending reboot. It changes nothing, and returns no key.
  - A host that cannot be reached, or that takes longer than C(kube_status_timeout), does not fail the task.
"""

EXAMPLES = r"""
- name: Read the host
  mixedfleet.kubeadm.kubeadm_host_status:
  become: true
  register: status_linux
"""

RETURN = r"""
host:
  description: What M(mixedfleet.kubeadm.kube_status) needs of the host. Without a C(reading), C(unread) says why.
  returned: always
  type: dict
answered:
  description: False when Ansible could run nothing on the host.
  returned: always
  type: bool
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.linux.facts import Query
from ..module_utils.linux.module import run_on_host
from ..module_utils.linux.shell import Shell
from ..module_utils.linux.survey import survey
from ..module_utils.records import dump
from ..module_utils.status.linux_host import read_extras


def look(shell: Shell) -> dict[str, Any]:
    facts = survey(shell, Query()).public()
    if not facts.is_root:
        raise Refusal("Ansible is not root there. Let ansible_user use sudo, and leave ansible_become unset.")
    return {"changed": False, "facts": dump(facts), "extras": dump(read_extras(bool(facts.components)))}


def main() -> None:
    run_on_host(AnsibleModule({}, supports_check_mode=True), look)


if __name__ == "__main__":
    main()
