from __future__ import annotations

import time
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..module_utils.errors import Refusal, refuse_if_any
from ..module_utils.records import dump, load
from ..plugin_utils.fleet import log
from ..plugin_utils.fleet.deadline import WindowSettings, stamp
from ..plugin_utils.fleet.fleet import Fleet
from ..plugin_utils.fleet.host import CLUSTER, LIVE, Host
from ..plugin_utils.fleet.jobs import JOBS
from ..plugin_utils.fleet.plan import Plan, make_plan
from ..plugin_utils.fleet.plan_groups import new_groups, stop_group
from ..plugin_utils.fleet.refusals import NewCluster
from ..plugin_utils.fleet.variables import fleet_in
from ..plugin_utils.kubespray.unapplied import find_unapplied, near_misses
from ..plugin_utils.kubespray.variables import of_task
from ..plugin_utils.linux.settings import ControlPlaneSettings, LinuxSettings
from ..plugin_utils.linux.site import section
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.playbook.extra_vars import cut_values
from ..plugin_utils.record import events


class ActionModule(Action):
    NAMES_HOST = False
    _requires_connection = False

    def work(self) -> dict[str, Any]:
        if self.arguments["carried_out"]:
            return self._close(self.arguments["carried_out"])
        if self.arguments["from_node"]:
            return dict(dump(fleet_in(self.variables).host_from_node(self.host_name)))
        fleet, job = self._fleet(), self.arguments["job"]
        row = JOBS[job]
        if row.converges:
            self._judge_kubesprays_variables(fleet)
        new = self._new_cluster() if row.converges and not fleet.cluster else None
        plan = make_plan(fleet, job, new, self.arguments["add_ons"], check_mode=self.check_mode)
        window_ends = self._end_of_window(fleet, plan) if row.has_waves else None
        if job == CLUSTER and (strays := fleet.unlisted_nodes):
            self.warn(f"The inventory has no host for these nodes, which are left alone: {', '.join(strays)}.")
        for notice in plan.notices:
            self.warn(notice)
        lines = list(log.plan_lines(fleet, plan, row))
        lines += [f"No wave starts that would end after {stamp(window_ends)}."] if window_ends and plan.rolls else []
        has_work = bool(plan.steps or plan.cluster_steps or plan.rolls)
        steps = dict.fromkeys(plan.rolls, ()) | plan.steps
        self.announce(events.planned(fleet, steps, lines, has_work=has_work))
        diff = self._diff(plan) if self.check_mode else []
        return {
            **dump(plan),
            # The waves may yet be refused, so their plan reports them. But Ansible shows no diff without a change.
            "changed": bool(diff) or (self.check_mode and has_work and not plan.rolls),
            "has_work": has_work,
            "has_outage": any("outage" in parts for parts in plan.parts.values()),
            "groups": new_groups(self.variables["groups"], job, plan.parts, self.host_name),
            "stop_group": stop_group(self.variables["groups"], job),
            "window_ends": window_ends,
            "question": log.question(fleet, plan, row),
            "made": time.time(),
            "diff": diff,
        }

    @cached_property
    def _hostvars(self) -> dict[str, Any]:
        return {name: self.variables["hostvars"][name] for name in self.variables["ansible_play_hosts"]}

    def _end_of_window(self, fleet: Fleet, plan: Plan) -> float | None:
        """The earliest that any host has. A time that is past still lets a killed run's command finish its nodes."""
        refuse_if_any(cut_values("kube_stop_after"))
        is_set_here = "kube_stop_after" in self.variables
        setters = [name for name, own in self._hostvars.items() if is_set_here or "kube_stop_after" in own]
        given = [self.settings(WindowSettings)]
        given += [self.settings_on(name, WindowSettings) for name in setters]
        started = self.variables["kube_fleet"]["started"]
        ends = min((each.kube_stop_after.moment(started) for each in given if each.kube_stop_after), default=None)
        has_unfinished = any(fleet.unfinished_job(name) or fleet.hosts[name].upgrade_interrupted for name in plan.rolls)
        if ends is not None and ends < started and plan.rolls and not has_unfinished:
            raise Refusal(
                f"kube_stop_after is {stamp(ends)}, which is past: it is {stamp(started)} on this machine. Give a "
                "later time, with its date if it is more than 12 hours away, or a duration such as 90m."
            )
        return ends

    def _fleet(self) -> Fleet:
        variables = self.variables
        hosts = {name: load(Host, own["kube_host"]) for name, own in self._hostvars.items()}
        fleet, in_play = fleet_in(variables, hosts), set(variables["ansible_play_hosts_all"])
        selected = [name for name in fleet.inventory.selected if name in in_play]
        return replace(fleet, inventory=replace(fleet.inventory, selected=selected))

    def _judge_kubesprays_variables(self, fleet: Fleet) -> None:
        is_external = not fleet.cluster and self._wants_external_etcd()
        variables = of_task(self)
        found = find_unapplied(fleet, variables, gets_external_etcd=is_external)
        for notice in (*near_misses(fleet, variables), *found.notices()):
            self.warn(notice)
        refuse_if_any(found.problems())

    def _wants_external_etcd(self) -> bool:
        return any(section(each, "etcd", "external") for each in self.settings(LinuxSettings).kubeadm_extra_config)

    def _new_cluster(self) -> NewCluster:
        extra = self.settings(LinuxSettings).kubeadm_extra_config
        return NewCluster(self.settings(ControlPlaneSettings), "node-cidr-mask-size" in str(extra))

    def _diff(self, plan: Plan) -> list[dict[str, str]]:
        """Check mode tries the live steps, which then show their own."""
        return [file.diff() for step in plan.cluster_steps for file in step.files if self._task.diff] + [
            file.diff(name)
            for name, steps in plan.steps.items()
            for step in steps
            if step.cost != LIVE
            for file in step.files
        ]

    def _close(self, planned: dict[str, Any]) -> dict[str, Any]:
        failed = set(self.variables["ansible_play_hosts_all"]).difference(self.variables["ansible_play_hosts"])
        failed &= set(self.variables["kube_fleet"]["selected"])
        seconds, rolled = time.time() - planned["made"], self.arguments["rolled"]
        job = JOBS[self.arguments["job"]]
        plan, left = load(Plan, planned), None
        if self.arguments["left"]:
            plan, line = log.cut_short(plan, **self.arguments["left"])
            left = sorted({*planned["steps"], *planned["rolls"]}.difference(plan.steps, plan.rolls))
            self.say(line)
        self.conclude(log.closing_line(plan, seconds, job, rolled=rolled, failed=failed), left)
        return {"changed": False}
