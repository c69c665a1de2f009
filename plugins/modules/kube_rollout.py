#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_rollout
short_description: Take one step of a rollout over the play's hosts
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - The cluster's side of the role C(mixedfleet.kubeadm.rolling), which shows the order of the steps. Run it once
    for the whole play, delegated to a host that can reach the cluster.
  - It reads each host's C(kube_host) and C(rolling_settings) facts. A step that has to wait says what for.
  - In check mode only V(plan) and V(roll_call) do anything.
options:
  step:
    description: The step to take.
    type: str
    required: true
    choices:
      plan: Decide the waves, or find the reasons to refuse. Changes nothing.
      roll_call: Fail if any host of the play has failed or was unreachable.
      lock: Keep other runs away while kubeadm upgrades an API server.
      unlock: Let them go on.
      claim: Check the cluster, wait for room, and claim the next wave.
      drain: Probe the wave as it is, cordon it and evict its pods.
      await_api: Wait until the API server answers.
      gate: Wait for a fresh heartbeat at the wanted version, for ready CNI and kube-proxy pods, and for the probe.
      gate_after_rollback: The same, for the nodes that were rolled back.
      uncordon: Put the nodes that passed back in service, and mark those that are beyond help.
      delete: Delete the drained Nodes.
      release: Wait for the evicted pods' replacements and give up the claims. Fails if the run has to stop.
  job:
    description:
      - For V(plan), a noun for the job. V(upgrade) also judges versions, and V(removal) makes a single wave.
    type: str
    default: upgrade
  probe:
    description:
      - For V(plan), the nodes that the probe gates, unless C(kube_probe_gate) is off.
      - With V(every), a node is not touched unless it passes before.
    type: str
    choices: [none, canaries, every]
    default: canaries
  state:
    description: The RV(state) that the step before returned.
    type: dict
  pools:
    description: For V(claim), the pools to take nodes from. An unfinished node is taken whatever its pool.
    type: list
    elements: str
    choices: [control-plane, linux, windows]
    default: [control-plane, linux, windows]
  controller:
    description: What only the controller knows. The action plugin fills it in.
    type: dict
extends_documentation_fragment:
  - mixedfleet.kubeadm.cluster_access
"""

EXAMPLES = r"""
- name: Drain the wave that was claimed
  mixedfleet.kubeadm.kube_rollout:
    step: drain
    state: "{{ kube_rollout.state }}"
  delegate_to: "{{ kube_access.host }}"
  become: true
  run_once: true
  register: kube_rollout
"""

RETURN = r"""
state:
  description: For the next step. Its shape is private.
  returned: success
  type: dict
plan:
  description:
    - C(lines) for people, C(problems) that forbid the run, and lists of hosts in C(api_servers), C(waves) and
      C(involved).
  returned: from O(step=plan)
  type: dict
wave:
  description:
    - The wave in hand, with its C(title), its C(hosts), their C(rollout_ids), the hosts that are C(drained),
      C(rejected) or C(in_service), and how many waves are C(left), itself included.
    - C(follows_canary) names a canary that has just passed, if more of its pool is to come.
  returned: success
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.module import cluster_module, connect, run_module
from ..module_utils.cluster.rollout.plan import Host
from ..module_utils.cluster.rollout.planning import plan_rollout
from ..module_utils.cluster.rollout.session import Session, UnknownRuns, advance
from ..module_utils.cluster.rollout.state import Caller, Rollout
from ..module_utils.cluster.rollout.steps import ARGUMENTS, STEPS
from ..module_utils.records import dump, load


def take_step(module: AnsibleModule) -> dict[str, Any]:
    params, client = module.params, connect(module)
    session = Session(client, load(Rollout, params["state"]), load(Caller, params["controller"]))
    result: dict[str, Any] = {}
    try:
        if params["step"] == "plan":
            result["plan"] = plan_rollout(session, [load(Host, host) for host in params["controller"]["hosts"]])
        else:
            # A step has to see an outage for itself, so as not to blame a node for it.
            client.patience = 0
            result["waiting"] = advance(session, STEPS[params["step"]], params["api_timeout"])
    except UnknownRuns as unknown:
        result["unknown_runs"] = unknown.runs
    return {**result, "changed": session.changed, "state": dump(session.rollout), "notices": session.warnings}


def main() -> None:
    run_module(cluster_module(ARGUMENTS), take_step)


if __name__ == "__main__":
    main()
