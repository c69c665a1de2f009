"""A fleet in memory, which goes through the product's plan in the order of playbooks/converge.yml."""

import copy
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.marks import CORDON
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import (
    CLUSTER_CONFIGURATION,
    KUBELET_CONFIGURATION,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.names import CONTROL_PLANE_LABEL
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.addons import admission, cluster_objects
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings import changes
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings.planning import (
    calico_settings,
    planned,
)
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings.steps import KINDS
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.hand_edits.check import judge_edits
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.plans import change, init
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.fleet import Fleet
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.host import (
    CLUSTER,
    CONTROL_PLANE,
    DRAIN,
    RESTART,
)
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.plan import make_plan
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.identity.serving import serving_plan
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.inventory.groups import Inventory
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import jobs as linux_jobs
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import join, prepare, switch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.site import read_site
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.situation import Situation
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import jobs as windows_jobs
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.networks.settings import AddonSettings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.plans import configure
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.plans import prepare as windows_prepare
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.plans import switch as windows_switch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.settings import WindowsOptions

from tests.oracle import settings as table
from tests.oracle.pairs import added
from tests.unit.oracle.cluster import ModelCluster
from tests.unit.oracle.hosts import LinuxHost, WindowsHost
from tests.unit.plugin_utils.windows.world import NOW, TOKEN

CP, WORKER, WINDOWS = "cp-1", "linux-1", "win-1"
_GROUPS = {CP: (table.LINUX, table.CONTROL_PLANE), WORKER: (table.LINUX, table.WORKERS), WINDOWS: (table.WINDOWS,)}
_FOR_A_NETWORK = {
    table.CALICO: {"kube_network_plugin": "calico"},
    table.THEIR_CALICO: {"kube_windows_calico_daemonset": True},
    table.OWN: {"kube_network_plugin": "cni", "kube_windows_cni_network": "own"},
}
_NO_TEMPLATES = SimpleNamespace(template=lambda value: value)


class Killed(Exception):
    pass


class ModelFleet:
    def __init__(self, network, folder):
        self._new_addresses = {}
        self.network, self.folder, self.cluster, self.variables = network, folder, None, {}
        self.hosts = {CP: LinuxHost(CP, "192.0.2.10"), WORKER: LinuxHost(WORKER, "192.0.2.11"), WINDOWS: WindowsHost()}
        self.runs, self.steps_taken, self._kill_at = 0, 0, None

    def copy(self):
        return copy.deepcopy(self)

    def reading(self):
        return {"cluster": self.cluster.reading(), **{name: host.reading() for name, host in self.hosts.items()}}

    def build(self, inventory):
        self._use(inventory)
        looks = {name: self._look_at_linux(name, None) for name in (CP, WORKER)}
        for name, look in looks.items():
            self._linux_job(name, look, None, prepare.prepare)
        self._linux_job(CP, looks[CP], None, partial(init.init, token=TOKEN))
        self.cluster = ModelCluster(self.hosts[CP].documents, self.variables[CP], self.network, self._tick)
        # Once before the pod network comes, with the first Ready Node, and once after.
        self._write_settings([kind for kind in KINDS if kind not in (table.FLANNEL, table.CALICO)])
        self._register(CP, looks[CP], {CONTROL_PLANE_LABEL: ""})
        self._write_settings(KINDS)
        cluster = self._read()
        look = self._look_at_linux(WORKER, cluster)
        self._linux_job(WORKER, look, cluster, partial(join.join, token=TOKEN, certificate_key=None))
        self._register(WORKER, look)
        self._apply_add_ons(self._add_ons(cluster, [WINDOWS]))
        cluster = self._read()
        look = self._look_at_windows(cluster)
        self._keep_windows(cluster)
        self._register(WINDOWS, look)
        self._admit({**looks, WINDOWS: look}, self._read())
        return self

    def plan(self, inventory):
        """What cluster.yml would do, as its lines, and what it has read."""
        self._use(inventory)
        cluster = self._read()
        looks = {name: self._look_at_linux(name, cluster) for name in (CP, WORKER)}
        looks[WINDOWS] = self._look_at_windows(cluster)
        add_ons, there = self._add_ons(cluster), {**self.cluster.add_ons, "admission": self.cluster.admission}
        differing = [title for title in {**there, **add_ons} if there.get(title) != add_ons.get(title)]
        fleet = Fleet(Inventory([CP], [WORKER], [WINDOWS], list(looks), []), cluster, looks)
        plan = make_plan(fleet, CLUSTER, None, differing)
        lines = [f"{name}: {step.summary}" for name, steps in plan.steps.items() for step in steps]
        lines += [*(step.summary for step in plan.cluster_steps), *(f"{name}: a turn" for name in plan.rolls)]
        return SimpleNamespace(lines=lines, plan=plan, cluster=cluster, looks=looks, add_ons=add_ons)

    def apply(self, inventory, kill_at=None):
        """Does only what the plan names. With `kill_at`, it ends after so many steps."""
        self.runs, self.steps_taken, self._kill_at = self.runs + 1, 0, kill_at
        found = self.plan(inventory)
        self._new_addresses = found.plan.new_addresses
        try:
            self._carry_out(found.plan, found.cluster, found.looks, found.add_ons)
        except Killed:
            for name in self.hosts:
                self._report(name)
        self._kill_at, self._new_addresses = None, {}
        return found.lines

    def _carry_out(self, plan, cluster, looks, add_ons):
        def with_part(part):
            return [name for name in looks if part in plan.parts.get(name, ())]

        if with_part("add_ons"):
            self._apply_add_ons(add_ons)
        for name in with_part("live"):
            self._stage(name, looks[name], cluster, is_rolled=name in plan.rolls)
        if plan.admits_names:
            self._admit(looks, cluster)
        if looks[CP].upgrade_interrupted:
            self._linux_job(CP, looks[CP], cluster, change.put_back)
        if looks[CP].costs(CONTROL_PLANE):
            self._linux_job(CP, looks[CP], cluster, partial(change.change, send=self.hosts[CP].send))
        cluster = self._read() if plan.reshapes_cluster else cluster
        self._write_settings([kind for kind in plan.settings if kind != KUBELET_CONFIGURATION])
        self._mend(with_part("repairs"), looks, cluster)
        for name in plan.rolls:
            self._take_turn(name, looks[name], cluster)
        for name in plan.relabelled:
            self._label(looks[name], is_rolled=True)
        self._write_settings([kind for kind in plan.settings if kind == KUBELET_CONFIGURATION])
        self._mend(with_part("linux") + with_part("windows"), looks, cluster)
        if plan.uncertified_nodes:
            self.cluster.list_names(self.cluster.approval.image, {}, plan.uncertified_nodes)
        if plan.verifies_kubelets:
            self._verify_kubelets()

    def _admit(self, looks, cluster):
        found = serving_plan(Fleet(Inventory([CP], [WORKER], [WINDOWS], list(looks), []), cluster, looks), CLUSTER)
        if found.withdraws_proof:
            self.cluster.approval = replace(self.cluster.approval, is_proven=False)
        if found.opens:
            self.cluster.list_names(found.image, found.names, found.in_the_way)

    def _verify_kubelets(self):
        self._tick()
        self.cluster.approval = replace(self.cluster.approval, is_proven=True)
        cluster = self._read()
        self._linux_job(CP, self._look_at_linux(CP, cluster), cluster, partial(change.change, send=self.hosts[CP].send))
        self._write_settings([CLUSTER_CONFIGURATION])

    def _mend(self, names, looks, cluster):
        """What the tasks of a join do for nodes that get no turn."""
        if WINDOWS in names and looks[WINDOWS].steps:
            self._keep_windows(cluster)
        for name in names:
            self._label(looks[name])

    def _use(self, inventory):
        own = {"kube_windows_cni_manifests": [f"{self.folder}/one.yml"]} if self.network == table.OWN else {}
        placed = table.in_folder(inventory, self.folder)
        for name, groups in _GROUPS.items():
            variables = {}
            for group in (table.ALL, *groups):
                variables = added(variables, placed.get(group, {}))
            usual = {"kube_version": table.VERSION, "group_names": list(groups), **own}
            self.variables[name] = usual | _FOR_A_NETWORK.get(self.network, {}) | variables

    def _tick(self):
        if self.steps_taken == self._kill_at:
            raise Killed
        self.steps_taken += 1

    def _send(self, name, batch):
        left = None if self._kill_at is None else self._kill_at - self.steps_taken
        is_cut = left is not None and left < len(batch.steps)
        self.hosts[name].carry_out(batch, killed_after=left if is_cut else None)
        if is_cut:
            raise Killed
        self.steps_taken += len(batch.steps)

    def _site(self, name, cluster):
        return read_site(self.variables[name], _NO_TEMPLATES, cluster)

    def _read(self):
        return planned(self.cluster.cluster(), {CP: self._site(CP, None)})

    def _look_at_linux(self, name, cluster):
        host, site = self.hosts[name], self._site(name, cluster)
        return linux_jobs.look(host.facts(site), site, CLUSTER, NOW, judge_edits=partial(judge_edits, host.send)).host

    def _linux_job(self, name, look, cluster, job):
        site = self._site(name, cluster)
        facts = self.hosts[name].facts(site)
        # kubeadm reads the ConfigMap itself.
        self.hosts[name].shared = self.cluster.document(KUBELET_CONFIGURATION) if self.cluster else {}
        self._send(name, job(Situation(facts, site, look)))

    def _windows(self, cluster):
        situation = self.hosts[WINDOWS].situation(cluster, **self.variables[WINDOWS])
        self.hosts[WINDOWS].shared = self.cluster.document(KUBELET_CONFIGURATION)
        return replace(situation, new_addresses=self._new_addresses)

    def _look_at_windows(self, cluster):
        return windows_jobs.look(self._windows(cluster), CLUSTER)[0]

    def _keep_windows(self, cluster):
        """Joins the host, or keeps its node in order."""
        for job in (windows_jobs.preparation, partial(windows_jobs.joining, token=TOKEN)):
            situation = self._windows(cluster)
            self._send(WINDOWS, job(situation, windows_jobs.wanted_for_join(situation)))
            if not situation.is_joined:
                self.hosts[WINDOWS].reboot()

    def _stage(self, name, look, cluster, *, is_rolled):
        if name != WINDOWS:
            self._linux_job(name, look, cluster, switch.stage)
        elif is_rolled:
            situation = self._windows(cluster)
            self._send(name, windows_switch.stage(situation, windows_jobs.wanted_for_upgrade(situation), look.route))
        else:
            situation = self._windows(cluster)
            self._send(name, windows_jobs.preparation(situation, windows_jobs.wanted_for_join(situation)))

    def _take_turn(self, name, look, cluster):
        node = self.cluster.nodes[name]
        if look.costs(DRAIN):
            node["spec"]["unschedulable"] = True
            node["metadata"]["annotations"][CORDON] = '{"format": 1, "job": "upgrade"}'
        if name == WINDOWS:
            self._switch_windows(look, cluster)
        elif look.costs(DRAIN, RESTART):
            self._linux_job(name, look, cluster, partial(switch.switch, rollout_id=str(self.runs)))
        self._report(name)
        self._tick()
        node["spec"]["unschedulable"] = False

    def _switch_windows(self, look, cluster):
        self.cluster.label(WINDOWS, look.next_labels, None, look.cri_socket)
        situation = self._windows(cluster)
        wanted = windows_jobs.wanted_for_upgrade(situation)
        if not configure.differences(situation, wanted):
            return self._keep_windows(cluster)
        preparation = windows_prepare.prepare(situation, wanted, windows_switch.needed_versions(wanted, look.route))
        self._send(WINDOWS, preparation + windows_switch.switch(situation, wanted, look.route, str(self.runs)))
        return self.hosts[WINDOWS].reboot() if look.needs_reboot else None

    def _register(self, name, look, labels=()):
        self.cluster.register(name, look.os, labels)
        self.cluster.nodes[name]["spec"]["providerID"] = look.kubelet.provider_id
        self._report(name)
        self._label(look)

    def _report(self, name):
        self.cluster.report(name, *self.hosts[name].status())

    def _label(self, look, *, is_rolled=False):
        labels = getattr(look, "next_labels", look.labels) if is_rolled else look.labels
        self.cluster.label(look.node_name, labels, look.taints, look.cri_socket)

    def _write_settings(self, kinds):
        cluster = self._read() if kinds else None
        for kind in kinds:
            found = changes.change(cluster, kind)
            if kind == table.CALICO and changes.differs(cluster, kind):
                self.cluster.carry_out(changes.Change(found.opening))
                wanted = calico_settings(cluster.planned[kind].document)
                self._tick()
                self.cluster.run_operator(wanted.quay_image_repo, wanted.calico_version)
            self.cluster.carry_out(found)

    def _add_ons(self, cluster, joining=()):
        variables = self.variables[WINDOWS]
        options = {WINDOWS: read_settings(WindowsOptions, variables)}
        stages = cluster_objects.stages(cluster, read_settings(AddonSettings, variables), options=options)
        mode = read_settings(admission.AdmissionSettings, variables).kube_windows_admission
        return {**self.cluster.with_stages(stages), "admission": mode}

    def _apply_add_ons(self, add_ons):
        self._tick()
        self.cluster.admission = add_ons.pop("admission")
        self.cluster.add_ons = add_ons
