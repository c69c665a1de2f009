#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_manifest_facts
short_description: Read a control plane's manifests, and those that kubeadm would write
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - The half of M(mixedfleet.kubeadm.kubeadm_host_info) that runs kubeadm's dry runs before an upgrade. It is not for
    tasks to call. It leaves nothing on the host, and waits for no other run.
options:
  borrowed:
    description: Releases of kubeadm to download into a temporary folder, if the host lacks them.
    type: list
    elements: str
    default: []
  echo:
    description: JSON, with the text of each patch file for one more dry run.
    type: str
extends_documentation_fragment:
  - mixedfleet.kubeadm.linux_host
"""

EXAMPLES = r"""
- name: Refuse an upgrade that would drop edits to the manifests
  mixedfleet.kubeadm.kubeadm_host_info:
    job: upgrade
    cluster: "{{ kube_cluster }}"
  become: true
"""

RETURN = r"""
content:
  description: The manifests as compressed JSON, so that verbose output shows no password that they hold.
  returned: success
  type: str
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.linux.job import JOB_ARGUMENTS, Job, run_job
from ..module_utils.linux.manifest_preview import preview
from ..module_utils.linux.state import State
from ..module_utils.records import dump
from ..module_utils.release.versions import Version
from ..module_utils.support.items import report


def main() -> None:
    arguments = {
        "borrowed": {"type": "list", "elements": "str", "default": []},
        "echo": {"type": "str", "no_log": True},
    }
    module = AnsibleModule({**JOB_ARGUMENTS, **arguments}, supports_check_mode=True)

    def look(job: Job, state: State) -> dict[str, Any]:
        borrowed = list(map(Version.parse, module.params["borrowed"]))
        found = preview(job, state, borrowed, json.loads(module.params["echo"] or "{}"))
        return {"changed": False, "content": report("preview", dump(found))["content"]}

    run_job(module, look, only_reads=True)


if __name__ == "__main__":
    main()
