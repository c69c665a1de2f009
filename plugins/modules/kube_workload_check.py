#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_workload_check
short_description: Check whether workloads will run on Windows nodes
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Judges the pod templates of manifest files, or of the live cluster. It changes nothing.
  - It finds what the API server rejects, what fails or is silently ignored on a Windows node, and pods that could land
    on the wrong system or Windows build, or can land nowhere.
  - It fails on a finding whose effect is V(rejected) or V(fails), and on a file that it cannot read.
  - Files need no cluster and no kubectl. With a cluster, they are also compared with its nodes and RuntimeClasses.
options:
  src:
    description:
      - A manifest file or a folder of them, on the controller. Without it, the live cluster's workloads are checked.
      - In a folder, the files that end in C(.yaml), C(.yml) or C(.json) are read, at any depth, except hidden ones.
      - A relative path is looked for as M(ansible.builtin.copy) does, and then in the current folder.
    type: path
  use_cluster:
    description:
      - Whether the files of O(src) are compared with a cluster.
      - By default they are if O(kubeconfig) is set, or if the task can read C(/etc/kubernetes/admin.conf) on its host.
    type: bool
  namespaces:
    description: Check only these namespaces of the live cluster. It cannot be combined with O(src).
    type: list
    elements: str
    default: []
  show:
    description: Print RV(report) and RV(summary) as lines of the log. A failure then only names the objects.
    type: bool
    default: false
  trials:
    description: What to ask the admission policy, in dry runs. The action plugin fills it in.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Check a folder of manifests, with no cluster
  mixedfleet.kubeadm.kube_workload_check:
    src: deploy/
  delegate_to: localhost

- name: Compare them with a cluster's nodes too
  mixedfleet.kubeadm.kube_workload_check:
    src: deploy/
    kubeconfig: ~/.kube/config
  delegate_to: localhost

- name: Check what is deployed in one namespace
  mixedfleet.kubeadm.kube_workload_check:
    namespaces: [shop]
  delegate_to: "{{ groups.kube_control_plane[0] }}"
  become: true
  run_once: true
"""

RETURN = r"""
findings:
  description: At most one for each field of each pod template.
  returned: unless the cluster cannot be read
  type: list
  elements: dict
  contains:
    object:
      description: The kind and name of the object that holds the template.
      type: str
      sample: Deployment/web
    namespace:
      description: Its namespace, if it names one.
      type: str
    source:
      description: Its file. Empty for the live cluster.
      type: str
    field:
      description: The path from the top of the object.
      type: str
      sample: spec.template.spec.containers[0].securityContext.runAsUser
    effect:
      description:
        - V(rejected) by the API server.
        - V(fails) on the node, or can land on none.
        - V(ignored) silently.
        - V(unsteered), so it could land on the wrong system or Windows build.
      type: str
    message:
      description: The cause and the fix.
      type: str
notes:
  description: What is worth knowing but may do no harm, in the form of RV(findings) and with the effect V(note).
  returned: when anything was judged
  type: list
  elements: dict
checked:
  description: How many pod templates were judged.
  returned: when anything was judged
  type: int
for_windows:
  description: How many of them are meant for Windows.
  returned: when anything was judged
  type: int
summary:
  description: The counts in a sentence.
  returned: when anything was judged
  type: str
report:
  description: The findings and notes as lines of text.
  returned: with RV(findings)
  type: list
  elements: str
unreadable:
  description: For each file that was not checked, the cause and the remedy.
  returned: with O(src)
  type: list
  elements: str
"""

import os
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.module import ADMIN_KUBECONFIG, cluster_module, connect, run_module
from ..module_utils.records import dump
from ..module_utils.workloads.check import check
from ..module_utils.workloads.live import read_fleet, read_templates


def work(module: AnsibleModule) -> dict[str, Any]:
    params = module.params
    if params["src"] is None:
        client = connect(module)
        return check(read_templates(client, params["namespaces"]), read_fleet(client))
    # The action plugin of the same name judges the files.
    has_cluster = params["use_cluster"] or params["kubeconfig"] or os.access(ADMIN_KUBECONFIG, os.R_OK)
    return {"changed": False, "fleet": dump(read_fleet(connect(module), params["trials"])) if has_cluster else None}


def main() -> None:
    arguments = {
        "src": {"type": "path"},
        "namespaces": {"type": "list", "elements": "str", "default": []},
        "use_cluster": {"type": "bool"},
        "show": {"type": "bool", "default": False},
        "trials": {"type": "list", "elements": "str", "default": []},
    }
    run_module(cluster_module(arguments), work)


if __name__ == "__main__":
    main()
