#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_object_wait
short_description: Wait until objects exist and hold given fields
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Waits for what an operator is to create, or reads a change back. It changes nothing.
  - A CustomResourceDefinition counts only once it is established.
options:
  objects:
    description: Parts of objects, each with its C(apiVersion), C(kind) and C(metadata).
    type: list
    elements: dict
    required: true
  timeout:
    description: Seconds to wait.
    type: int
    default: 300
  explained_by:
    description: The API path of an object whose C(Degraded) condition says why the wait failed.
    type: str
    default: ""
  remedy:
    description: A sentence to end the failure with.
    type: str
    default: ""
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Wait for Calico's DaemonSet
  mixedfleet.kubeadm.kube_object_wait:
    objects:
      - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: calico-node, namespace: calico-system}}
    explained_by: /apis/operator.tigera.io/v1/tigerastatuses/calico
"""

RETURN = r"""
msg:
  description: What is still missing, with the reason from O(explained_by) and O(remedy).
  returned: failure
  type: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster import apply
from ..module_utils.cluster.client import Client
from ..module_utils.cluster.module import cluster_module, connect, run_module
from ..module_utils.cluster.nodes import condition
from ..module_utils.cluster.resources import Resources
from ..module_utils.errors import Refusal


def shortfalls(client: Client, objects: list[dict[str, Any]]) -> list[str]:
    changes = apply.differences(client, objects)
    if changes:
        return [f"{change.title} {'is not as asked' if change.live else 'does not exist'}" for change in changes]
    kinds = [item["metadata"]["name"] for item in objects if item["kind"] == "CustomResourceDefinition"]
    live = {name: client.get(f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}") for name in kinds}
    return [f"{name} is not served" for name in kinds if condition(live[name], "Established").get("status") != "True"]


def wait(module: AnsibleModule) -> dict[str, Any]:
    client, timeout = connect(module), module.params["timeout"]
    objects = module.params["objects"]
    paths = list(map(Resources(client).path_of, objects))
    for dummy in client.changes(timeout):
        lacking = shortfalls(client, objects)
        if not lacking:
            return {"changed": False}
        for path in paths:
            client.watch_object(path)
    path = module.params["explained_by"]
    reason = condition(client.find(path) or {}, "Degraded").get("message") if path else None
    states = "; ".join(lacking)
    raise Refusal(f"After {timeout} s, {states}{f': {reason}' if reason else ''}. {module.params['remedy']}".strip())


def main() -> None:
    arguments = {
        "objects": {"type": "list", "elements": "dict", "required": True},
        "timeout": {"type": "int", "default": 300},
        "explained_by": {"type": "str", "default": ""},
        "remedy": {"type": "str", "default": ""},
    }
    run_module(cluster_module(arguments), wait)


if __name__ == "__main__":
    main()
