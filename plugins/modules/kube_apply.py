#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_apply
short_description: Apply objects to the cluster by server-side apply
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Compares each object with the live one and applies only those that differ, so a rerun writes nothing.
  - The field manager is C(mixedfleet.kubeadm). It takes over the fields that the definitions name.
options:
  definitions:
    description: Whole objects, in the order in which they are to be applied.
    type: list
    elements: dict
    default: []
  patches:
    description:
      - Parts of objects that exist and belong to others, each with its C(apiVersion), C(kind) and C(metadata).
      - They are sent as merge patches, before the definitions.
    type: list
    elements: dict
    default: []
  prune:
    description:
      - Families of objects that this collection made, of which those that are not among O(definitions) are deleted.
      - Each has the API path of a C(collection) that is in no namespace, and the C(prefix) of its names.
    type: list
    elements: dict
    default: []
  absent:
    description:
      - Objects to delete in this order, each with its C(apiVersion), C(kind) and C(metadata).
      - One that lacks the label C(app.kubernetes.io/managed-by=mixedfleet.kubeadm) stays.
    type: list
    elements: dict
    default: []
  try_pods:
    description: Submit one pod of each DaemonSet as a dry run, and fail if admission refuses it.
    type: bool
    default: false
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Apply a manifest
  mixedfleet.kubeadm.kube_apply:
    definitions: "{{ lookup('ansible.builtin.file', 'network.yml') | from_yaml_all | list }}"
"""

RETURN = r"""
objects:
  description: The objects that were changed.
  returned: success
  type: list
  elements: str
  sample: ["DaemonSet kube-windows/kube-proxy-windows"]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster import apply
from ..module_utils.cluster.module import cluster_module, connect, run_module
from ..module_utils.errors import refuse_if_any


def converge(module: AnsibleModule) -> dict[str, Any]:
    definitions, patches = module.params["definitions"], module.params["patches"]
    refuse_if_any(
        f"Object {number} lacks its apiVersion, kind or metadata.name. Add what is missing."
        for number, item in enumerate(definitions + patches + module.params["absent"], 1)
        if not (item.get("apiVersion") and item.get("kind") and (item.get("metadata") or {}).get("name"))
    )
    client = connect(module)
    to_patch = apply.differences(client, patches)
    refuse_if_any(f"{change.title} does not exist, so it cannot be patched." for change in to_patch if not change.live)
    ours = apply.read_ours(client, [family["collection"] for family in module.params["prune"]])
    to_apply = apply.differences(client, [apply.stamped(definition) for definition in definitions], ours)
    to_delete = apply.leftovers(ours, module.params["prune"], definitions)
    to_delete += apply.unwanted(client, module.params["absent"])
    if not module.check_mode:
        for change in to_patch:
            client.patch(change.path, change.wanted)
        to_apply = apply.apply(client, to_apply)
        to_delete = [change for change in to_delete if client.delete(change.path)]
        for definition in definitions:
            if module.params["try_pods"] and definition["kind"] == "DaemonSet":
                apply.try_pod(client, definition)
    changes = to_patch + to_apply + to_delete
    return {
        "changed": bool(changes),
        "objects": [change.title for change in changes],
        "diff": [change.diff() for change in changes if module._diff],
    }


def main() -> None:
    arguments = {
        "definitions": {"type": "list", "elements": "dict", "default": []},
        "patches": {"type": "list", "elements": "dict", "default": []},
        "prune": {"type": "list", "elements": "dict", "default": []},
        "absent": {"type": "list", "elements": "dict", "default": []},
        "try_pods": {"type": "bool", "default": False},
    }
    run_module(cluster_module(arguments), converge)


if __name__ == "__main__":
    main()
