from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar

from ..module_utils.cluster.module import ACCESS_ARGUMENTS
from ..module_utils.cluster.probe.settings import ProbeSettings
from ..module_utils.cluster.rollout.removal import REMOVAL
from ..module_utils.cluster.rollout.settings import RolloutSettings
from ..module_utils.cluster.rollout.state import DRAINED, PASSED, REJECTED, ROLLED_BACK, SPARED, Rollout, Wait
from ..module_utils.cluster.rollout.steps import ARGUMENTS
from ..module_utils.cluster.rollout.waves import CONTROL_PLANE
from ..module_utils.cluster.snapshot import Cluster
from ..module_utils.errors import Refusal
from ..module_utils.records import dump, load
from ..module_utils.wording import listed
from ..plugin_utils.fleet.endpoint import dependence
from ..plugin_utils.fleet.probe_setup import probe_setup
from ..plugin_utils.playbook.stepped_action import SteppingAction
from ..plugin_utils.playbook.terminal import has_terminal

# The facts in which the role leaves a host's failure, by the step that judges it.
_FAILURE_FACTS = {"gate": "rolling_failure", "gate_after_rollback": "rolling_rollback_failure"}


class ActionModule(SteppingAction):
    ARGUMENTS: ClassVar[dict[str, dict[str, Any]]] = {**ACCESS_ARGUMENTS, **ARGUMENTS}
    MODULE = "kube_rollout"

    def work(self) -> dict[str, Any]:
        step = self.arguments["step"]
        if step in ("plan", "roll_call"):
            self._call_the_roll()
        if step == "plan":
            return self._plan()
        if not self.arguments["state"]:
            raise Refusal(f"The step {step} needs the state that the step before it returned. Begin with plan.")
        rollout = load(Rollout, self.arguments["state"])
        has_work = step in ("lock", "unlock") or bool(rollout.pending if step == "claim" else rollout.turns)
        has_work = has_work or (step == "delete" and bool(rollout.deleted))
        if step == "roll_call" or self.check_mode or not has_work:
            return {"changed": False, **_progress(rollout)}
        return self._see_through(rollout, self._host_reports(rollout))

    def _call_the_roll(self) -> None:
        missing = self._dropped()
        if missing:
            leave_out = ",".join(f"!{host}" for host in missing)
            raise Refusal(
                f"{listed(missing)}: failed or could not be reached, as shown above, so no node was touched. "
                f"Mend that and run again, or leave it out with --limit '{leave_out}'."
            )

    def _dropped(self) -> list[str]:
        present = set(self.variables["ansible_play_hosts"])
        return [host for host in self.variables["ansible_play_hosts_all"] if host not in present]

    def _plan(self) -> dict[str, Any]:
        hosts = []
        for name in self.variables["ansible_play_hosts"]:
            facts = self.variables["hostvars"][name]
            hosts.append({**facts["kube_host"], "name": name, "settings": facts["rolling_settings"]})
        rollout = Rollout(self.arguments["job"], settings=self.settings(RolloutSettings))
        if rollout.job != REMOVAL:
            by_node = {host["node_name"]: load(ProbeSettings, host["settings"]) for host in hosts}
            rollout.probe_scope = self.arguments["probe"]
            rollout.probe_setup = probe_setup(self.variables, self._templar, by_node)
        result = self._see_through(rollout, {"hosts": hosts})
        pending = result.get("state", {}).get("pending", [])
        if any(target["settings"]["kube_canary_confirm"] for target in pending) and not self._can_confirm():
            result["plan"]["problems"].append(
                "kube_canary_confirm is set, but there is no terminal to ask on. Use kube_canary_pause instead."
            )
        if "plan" in result and rollout.job != REMOVAL:
            result["plan"]["lines"] += self._endpoint_lines()
        return result

    def _endpoint_lines(self) -> list[str]:
        snapshot = self.variables.get("kube_cluster", {})
        has_windows = snapshot.get("endpoint_node") and any(n["os"] == "windows" for n in snapshot["nodes"].values())
        return dependence(load(Cluster, snapshot)) if has_windows else []

    def _can_confirm(self) -> bool:
        return self.check_mode or has_terminal()

    def _host_reports(self, rollout: Rollout) -> dict[str, Any]:
        """What became of the wave's hosts since the last step."""
        facts = {turn.target.host: self.variables["hostvars"][turn.target.host] for turn in rollout.turns}
        dropped = set(self._dropped())
        lost = [host for host, found in facts.items() if host in dropped or found.get("rolling_contact_lost")]
        reports: dict[str, Any] = {"lost": lost}
        fact = _FAILURE_FACTS.get(self.arguments["step"])
        if fact:
            rollbacks = {host: found["kube_rollback"] for host, found in facts.items() if "kube_rollback" in found}
            reports["failures"] = {host: str(found[fact]) for host, found in facts.items() if fact in found}
            reports["restored"] = {host: found.get("version") or None for host, found in rollbacks.items()}
            reports["logs"] = {host: _text(found.get("log")) for host, found in rollbacks.items()}
        return reports

    def _see_through(self, rollout: Rollout, reports: dict[str, Any]) -> dict[str, Any]:
        rollout.wait = Wait()
        answer = self.see_through(dump(rollout), {"pools": self.arguments["pools"], **reports})
        if answer.get("failed"):
            return answer
        plan = {"plan": answer["plan"]} if "plan" in answer else {}
        # Every host keeps the state, and a probe's results are large.
        rollout = replace(load(Rollout, answer["state"]), wait=Wait())
        return {"changed": answer["changed"], **plan, **_progress(rollout)}


def _text(log: Any) -> str:
    return log if isinstance(log, str) else "\n".join(log or ())


def _progress(rollout: Rollout) -> dict[str, Any]:
    def hosts(*statuses: str) -> list[str]:
        return [turn.target.host for turn in rollout.with_status(*statuses)]

    everyone = [turn.target.host for turn in rollout.turns]
    last = rollout.done[-1] if rollout.done and rollout.is_canary and not rollout.turns else None
    follows_canary = last and last.pool != CONTROL_PLANE and any(t.pool == last.pool for t in rollout.pending)
    wave = {
        "title": f"wave {rollout.wave_number}: {listed(everyone)}",
        "hosts": everyone,
        "rollout_ids": {turn.target.host: turn.rollout_id for turn in rollout.turns},
        "drained": hosts(DRAINED),
        "rejected": hosts(REJECTED),
        "in_service": hosts(PASSED, ROLLED_BACK, SPARED),
        "left": rollout.waves_left,
        "follows_canary": last.host if last and follows_canary else "",
    }
    return {"state": dump(rollout), "wave": wave}
