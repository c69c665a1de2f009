from __future__ import annotations

import time
from dataclasses import replace
from typing import Any

from ansible.utils.vars import load_extra_vars

from ..module_utils.cluster.node_events import BEGAN, ENDED, NodeEvent, NodeVersions
from ..module_utils.cluster.probe.settings import ProbeSettings
from ..module_utils.cluster.rollout import state
from ..module_utils.cluster.rollout.plan import Host as RolloutHost
from ..module_utils.cluster.rollout.removal import REMOVAL
from ..module_utils.cluster.rollout.settings import RolloutSettings
from ..module_utils.cluster.rollout.state import Rollout, Window
from ..module_utils.cluster.rollout.window import left_over
from ..module_utils.cluster.snapshot import Cluster
from ..module_utils.errors import Refusal, refuse_if_any
from ..module_utils.records import dump, load
from ..module_utils.wording import listed
from ..plugin_utils.fleet.command import command_name
from ..plugin_utils.fleet.endpoint import dependence
from ..plugin_utils.fleet.host import CONTROL_PLANE, Host
from ..plugin_utils.fleet.jobs import JOBS
from ..plugin_utils.fleet.maintenance import MaintenanceSettings
from ..plugin_utils.fleet.probe_setup import probe_setup
from ..plugin_utils.fleet.turns import at_a_stop, with_novelties, with_turn
from ..plugin_utils.playbook import traces
from ..plugin_utils.playbook.extra_vars import cut_values
from ..plugin_utils.playbook.stepped_action import SteppingAction
from ..plugin_utils.playbook.terminal import has_terminal
from ..plugin_utils.record.events import Planned
from ..plugin_utils.record.recorder import note

_FIRST_PHASES = {
    "pull": state.AHEAD,
    "lock": state.LOCK,
    "unlock": state.UNLOCK,
    "begin": state.CLAIM,
    "forget": state.FORGET,
}
# What to use in place of each question.
_PAUSES = {"kube_canary_confirm": "kube_canary_pause", "upgrade_node_confirm": "upgrade_node_pause_seconds"}


class ActionModule(SteppingAction):
    MODULE = "kube_rollout"

    def work(self) -> dict[str, Any]:
        step = self.arguments["step"]
        if step in ("plan", "roll_call"):
            self._call_the_roll()
        if step == "plan":
            return self._plan()
        if step == "sweep":
            return self._sweep()
        if not self.arguments["state"]:
            raise Refusal(f"The step {step} needs the state that the step before it returned. Begin with plan.")
        rollout = load(Rollout, self.arguments["state"])
        if rollout.window and step in ("lock", "begin"):
            rollout.window = self._latest(rollout.window)
        if self.check_mode or not self._has_work(rollout):
            return {"changed": False, **_progress(rollout)}
        rollout = replace(rollout, phase=_FIRST_PHASES.get(step, rollout.phase), errand="", errand_hosts=[])
        if step == "unlock" and not left_over(rollout):
            self._note_control_plane(ENDED)
        result = self._see_through(rollout, self._host_reports(rollout))
        if step == "lock" and not result.get("failed") and not result["outcome"]["left"]:
            self._note_control_plane(BEGAN)
        return result

    def _sweep(self) -> dict[str, Any]:
        answer = {} if self.check_mode else self.see_through(dump(traces.SWEEP), {})
        if answer.get("failed"):
            self.warn(f"The taints and pulls that an earlier run has left could not be taken away: {answer['msg']}")
        return {"changed": bool(answer.get("changed"))}

    def _note_control_plane(self, kind: str) -> None:
        """A host's control plane has its turn under the lock. An upgrade succeeds only if the new API server runs."""
        host = load(Host, self._templar.template(self.variables["kube_host"]))
        is_new = kind == ENDED and host.needs_control_plane_upgrade
        versions = NodeVersions(api_server=str(host.target_version) if is_new else None)
        note(NodeEvent(host.node_name, kind, cost=CONTROL_PLANE, versions=versions))

    def _latest(self, own: Window) -> Window:
        """The control plane's hosts go one at a time, and Ansible tells each only of its own step."""
        theirs = (self.variables["hostvars"][host]["kube_rollout"] for host in own.api_servers.values())
        windows = [own, *(load(Window, found["state"]["window"]) for found in theirs if "state" in found)]
        return max(windows, key=lambda window: (len(window.spans), window.is_closed))

    def _has_work(self, rollout: Rollout) -> bool:
        step = self.arguments["step"]
        if step == "forget" and left_over(rollout):
            return False
        if step == "forget" and (rollout.turns or rollout.pending):
            raise Refusal("One of your tasks has ended the play before the last wave. Run the same command again.")
        if step == "begin":
            return not rollout.errand and rollout.has_work
        return bool(rollout.errand) if step == "resume" else step != "roll_call"

    def _call_the_roll(self) -> None:
        missing = self._dropped()
        if missing:
            leave_out = ",".join(f"!{host}" for host in missing)
            if self.variables.get("rolling_is_on_the_way"):
                raise Refusal(
                    f"{listed(missing)}: failed or could not be reached, as shown above, so the run goes no further. "
                    "Mend that, and run the same command again."
                )
            raise Refusal(
                f"{listed(missing)}: failed or could not be reached, as shown above, so no node was touched. "
                f"Mend that and run again, or leave it out with --limit '{leave_out}'."
            )

    def _dropped(self) -> list[str]:
        present = set(self.variables["ansible_play_hosts"])
        return [host for host in self.variables["ansible_play_hosts_all"] if host not in present]

    def _plan(self) -> dict[str, Any]:
        stopping = self.variables.get("rolling_leg", {}).get("stops")
        hosts = [self._host(name) for name in self.variables["ansible_play_hosts"] if not stopping or name in stopping]
        hosts = list(map(at_a_stop, hosts)) if stopping else hosts
        job = JOBS[self.arguments["job"]]
        rollout = Rollout(job.title, settings=self.settings(RolloutSettings))
        rollout.left_to, hosts = job.left_to, [replace(host, finishes=job.finishes_turns) for host in hosts]
        rollout.is_remedy = job.is_remedy
        if job.remembers:
            limit = self.variables.get("ansible_limit")
            rollout.command = command_name(self.arguments["job"], limit, load_extra_vars(self._loader))
        if self.variables.get("rolling_is_on_the_way"):
            rollout.place = state.AT_A_STOP if stopping else state.AFTER_THE_STOPS
            rollout.window = load(Rollout, self.arguments["state"]).window
        if rollout.job == state.MAINTENANCE:
            rollout.maintenance, rollout.reason = self._maintenance()
        if rollout.job == state.UPGRADE:
            hosts = with_novelties(hosts)
        if rollout.job != REMOVAL:
            by_node = {host.node_name: load(ProbeSettings, dump(host.settings)) for host in hosts}
            rollout.probe_scope = state.NO_NODE if rollout.maintenance == state.START else job.probe
            rollout.probe_setup = probe_setup(
                self.variables, lambda host: self.settings_like(host, ProbeSettings), by_node
            )
        result = self._see_through(rollout, {"hosts": dump(hosts), **self._time_left(rollout)})
        if result.get("failed"):
            return result
        plan, problems = result["plan"], [*result["plan"].pop("problems"), *self.arguments["refusals"]]
        questions = [] if rollout.maintenance else _questions(rollout.job, hosts, plan)
        if questions and not (self.check_mode or has_terminal()):
            problems += [
                f"{name} is set, but there is no terminal to ask on. Use {_PAUSES[name]} instead." for name in questions
            ]
        lines = [*plan["lines"], *([] if rollout.job == REMOVAL else self._endpoint_lines())]
        self.announce(Planned(lines, due=plan["involved"] if rollout.place == state.AT_THE_START else None))
        refuse_if_any(problems)
        endpoint = self.variables.get("kube_cluster", {}).get("endpoint_node")
        if rollout.maintenance == state.START and endpoint in [host.node_name for host in hosts]:
            self.warn(f"{endpoint}: the cluster's endpoint is its own address. While it is off, nodes lose the API.")
        return {**result, "changed": self.check_mode and bool(plan["involved"])}

    def _maintenance(self) -> tuple[str, str]:
        refuse_if_any(cut_values("node", "kube_maintenance_reason"))
        given = self.settings(MaintenanceSettings)
        if not given.kube_maintenance:
            raise Refusal("kube_maintenance is not set. Run with -e kube_maintenance=start or -e kube_maintenance=end.")
        return given.kube_maintenance, given.kube_maintenance_reason

    def _time_left(self, rollout: Rollout) -> dict[str, Any]:
        """The rules go by the API server's clock, which may not be the operator's."""
        ends = self.variables.get("fleet_plan", {}).get("window_ends")
        if ends is None or rollout.window or rollout.job == REMOVAL:
            return {}
        return {"seconds_left": ends - time.time(), "forks": self.variables["ansible_forks"]}

    def _host(self, name: str) -> RolloutHost:
        facts = self.variables["hostvars"][name]
        found = load(RolloutHost, {**facts["kube_host"], "name": name, "settings": facts["rolling_settings"]})
        found = replace(found, is_named=name in self.variables["kube_fleet"].get("named", ()))
        if JOBS[self.arguments["job"]].remembers and name in self.variables["groups"].get("etcd", ()):
            # Such a job may restart the host, and kubespray can put etcd's members on workers. Each then goes alone.
            found = replace(found, novelties=[*found.novelties, f"etcd on {name}"])
        return with_turn(found, load(Host, facts["kube_host"]))

    def _endpoint_lines(self) -> list[str]:
        snapshot = self.variables.get("kube_cluster", {})
        has_windows = snapshot.get("endpoint_node") and any(n["os"] == "windows" for n in snapshot["nodes"].values())
        return dependence(load(Cluster, snapshot)) if has_windows else []

    def _host_reports(self, rollout: Rollout) -> dict[str, Any]:
        """What became of the hosts since the last step."""
        facts = {turn.target.host: self.variables["hostvars"][turn.target.host] for turn in rollout.turns}
        absent = {*facts, *(target.host for target in rollout.pending)} - set(self.variables["ansible_play_hosts"])
        fact = "rolling_rollback_failure" if rollout.phase == state.SECOND_GATE else "rolling_failure"
        rollbacks = {host: found["kube_rollback"] for host, found in facts.items() if "kube_rollback" in found}
        return {
            "lost": sorted(absent.union(host for host, found in facts.items() if found.get("rolling_contact_lost"))),
            "failures": {host: str(found[fact]) for host, found in facts.items() if fact in found},
            "restored": {host: found.get("version") or None for host, found in rollbacks.items()},
            "node": self.variables["kube_host"]["node_name"],
            "is_on_the_way": bool(self.variables.get("rolling_is_on_the_way")),
            "logs": {host: _text(found.get("log")) for host, found in rollbacks.items()},
        }

    def _see_through(self, rollout: Rollout, reports: dict[str, Any]) -> dict[str, Any]:
        if rollout.moves_pods:
            traces.note(traces.CHANGING)
        answer = self.see_through(dump(rollout), reports)
        after = load(Rollout, answer.pop("state")) if "state" in answer else rollout
        if (rollout.moves_pods or after.moves_pods) and "plan" not in answer:
            traces.note(traces.SOME if after.moves_pods else traces.NONE)
        progress = _progress(after)
        if answer.get("failed"):
            # Ansible prints a failure whole, and the state is long.
            return {**{key: value for key, value in answer.items() if key != "notices"}, "outcome": progress["outcome"]}
        return {"changed": answer["changed"], **({"plan": answer["plan"]} if "plan" in answer else {}), **progress}


def _questions(job: str, hosts: list[RolloutHost], plan: dict[str, Any]) -> list[str]:
    """The variables that will have the run ask on its way."""
    rolled, disturbed = {name for wave in plan["waves"] for name in wave}, set(plan["disturbed"])
    asked = {"kube_canary_confirm": rolled, "upgrade_node_confirm": disturbed if job == state.UPGRADE else set()}
    return [name for name in _PAUSES if any(getattr(h.settings, name) for h in hosts if h.name in asked[name])]


def _text(log: Any) -> str:
    return log if isinstance(log, str) else "\n".join(log or ())


def _task_file(errand: str, settings: RolloutSettings) -> str:
    users = {
        state.BEFORE_DRAIN: settings.kube_before_drain_tasks,
        state.AFTER_UNCORDON: settings.kube_after_uncordon_tasks,
    }
    return users.get(errand, f"{errand}.yml")


def _progress(rollout: Rollout) -> dict[str, Any]:
    def ended(status: str) -> list[str]:
        return [host for host, outcome in rollout.outcomes.items() if outcome == status]

    settings = {target.host: target.settings for target in (*rollout.done, *(turn.target for turn in rollout.turns))}
    hooks = bool(rollout.settings.kube_before_drain_tasks) + bool(rollout.settings.kube_after_uncordon_tasks)
    hooks += rollout.settings.holds_nodes_back
    errand = {
        "tasks": {host: _task_file(rollout.errand, settings[host]) for host in rollout.errand_hosts},
        "rollout_ids": {turn.target.host: turn.rollout_id for turn in rollout.turns},
        "may_be_off": rollout.maintenance == state.START,
        "foreseen": max(1, rollout.waves_left) * (1 + hooks) if rollout.errand else 0,
    }
    outcome = {"done": ended(state.PASSED), "rolled_back": ended(state.ROLLED_BACK), "left": left_over(rollout)}
    return {"state": dump(rollout), "errand": errand, "outcome": outcome}
