#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_plan
short_description: (Internal) Decide a backup or a restore of etcd
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Runs once, on the controller, from what the role C(etcd) has read of each host. It changes nothing.
options:
  job:
    description: What to decide.
    type: str
    required: true
    choices: [backup, restore]
"""

EXAMPLES = r"""
- name: Choose and verify the snapshot, or refuse
  mixedfleet.kubeadm.etcd_plan:
    job: restore
  run_once: true
"""

RETURN = r"""
steps:
  description: By host, its steps in the plan.
  returned: success
  type: dict
stops:
  description: The hosts whose control plane is stopped.
  returned: for V(restore)
  type: list
  elements: str
gives_files:
  description: Whether the other control-plane hosts get files from the one that restores.
  returned: for V(restore)
  type: bool
decision:
  description: The snapshot and the hosts' parts, for M(mixedfleet.kubeadm.etcd_host). It holds no secret.
  returned: for V(restore)
  type: dict
"""
