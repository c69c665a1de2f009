#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_status
short_description: (Internal) Report on every node of the fleet
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Reads the cluster's pods, adds what the hosts have said, prints a table, and writes C(status.json) and
    C(status.html) into C(kube_report_dir) on the controller. In check mode it only prints.
  - It changes nothing on a host or in the cluster, and so never reports a change.
  - It reads C(kube_fleet), C(kube_cluster) and C(kube_access), and each host's C(status_linux) or C(status_windows).
options:
  request:
    description: What the cluster is asked, as JSON. The action plugin sets this; a task cannot.
    type: str
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Report
  mixedfleet.kubeadm.kube_status:
  delegate_to: "{{ kube_fleet.control_plane[0] }}"
  become: true
  run_once: true
"""

RETURN = r"""
severity:
  description: That of the gravest finding, which is V(critical), V(warning) or V(notice), or else V(ok).
  returned: success
  type: str
findings:
  description: The kinds of the findings, the gravest first.
  returned: success
  type: list
  elements: str
  sample: [not-ready, reboot]
files:
  description: The files that were written.
  returned: success
  type: list
  elements: str
"""

import json
import time
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.module import cluster_module, connect, run_module
from ..module_utils.cluster.rollout.plan import Host
from ..module_utils.cluster.survey import survey
from ..module_utils.records import dump, load
from ..module_utils.status.cluster_status import NodeReading, read_cluster_status, read_node_statuses


def read(module: AnsibleModule) -> dict[str, Any]:
    """Readings go as text, since Ansible would visit each of a large cluster's values several times."""
    client, request = connect(module), json.loads(module.params["request"])
    seen = load(NodeReading, request["seen"]) if request.get("seen") else read_node_statuses(client, time.time())
    if "hosts" in request:
        status = read_cluster_status(client, seen, [load(Host, each) for each in request["hosts"]])
        return {"changed": False, "reading": json.dumps(dump(status))}
    found = survey(client, request["network_reads"], [status.node for status in seen.nodes])
    return {"changed": False, "survey": dump(found), "time": time.time(), "seen": json.dumps(dump(seen))}


def main() -> None:
    # No secret, but too long for the journal. Ansible masks it in the result, so it is never a bare list.
    run_module(cluster_module({"request": {"type": "str", "no_log": True}}), read)


if __name__ == "__main__":
    main()
