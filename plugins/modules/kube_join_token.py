#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_join_token
short_description: Create or delete a short-lived bootstrap token
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - The caller chooses the token, so it is never returned, and can be deleted even if a reply is lost.
  - Deleting also removes the tokens that interrupted runs left for the same nodes. Those of runs for other nodes stay.
options:
  token:
    description: Six lower-case letters or digits, a dot, and sixteen more. Needed with O(state=present).
    type: str
  nodes:
    description: The names of the nodes that the token is for.
    type: list
    elements: str
    required: true
  lifetime:
    description: Seconds after which the cluster deletes the token by itself.
    type: int
    default: 900
  state:
    description: Whether the token should exist.
    type: str
    choices: [present, absent]
    default: present
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Let win-1 join
  mixedfleet.kubeadm.kube_join_token:
    token: "{{ join_token }}"
    nodes: [win-1]

- name: Delete the token
  mixedfleet.kubeadm.kube_join_token:
    nodes: [win-1]
    state: absent
"""

RETURN = r"""
count:
  description: How many tokens were created or deleted.
  returned: success
  type: int
"""

from datetime import datetime, timezone
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster import tokens
from ..module_utils.cluster.client import ApiError
from ..module_utils.cluster.module import cluster_module, connect, run_module


def create(module: AnsibleModule) -> dict[str, Any]:
    client, params = connect(module), module.params
    secret = tokens.token_secret(params["token"], params["nodes"], datetime.now(timezone.utc), params["lifetime"])
    module.no_log_values.add(secret["stringData"]["token-secret"])
    if client.find(f"{tokens.SECRETS}/{secret['metadata']['name']}"):
        return {"changed": False, "count": 0}
    try:
        if not module.check_mode:
            client.create(tokens.SECRETS, secret)
    except ApiError as error:
        # The first attempt took effect, and its reply was lost.
        if error.reason != "AlreadyExists":
            raise
    return {"changed": True, "count": 1, "diff": {"prepared": f"+ a token for {', '.join(params['nodes'])}"}}


def delete(module: AnsibleModule) -> dict[str, Any]:
    client, params = connect(module), module.params
    own_name = tokens.secret_name(params["token"]) if params["token"] else None
    doomed = [
        secret["metadata"]["name"]
        for secret in client.items(tokens.SECRETS, **tokens.OUR_TOKENS)
        if secret["metadata"]["name"] == own_name or tokens.is_only_for(secret, params["nodes"])
    ]
    if not module.check_mode:
        for name in doomed:
            client.delete(f"{tokens.SECRETS}/{name}")
    return {"changed": bool(doomed), "count": len(doomed), "diff": {"prepared": f"- {len(doomed)} token(s)"}}


def main() -> None:
    module = cluster_module(
        {
            "token": {"type": "str", "no_log": True},
            "nodes": {"type": "list", "elements": "str", "required": True},
            "lifetime": {"type": "int", "default": 900},
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        },
        required_if=[("state", "present", ["token"])],
    )
    run_module(module, create if module.params["state"] == "present" else delete)


if __name__ == "__main__":
    main()
