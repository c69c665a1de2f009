"""A Linux kubelet follows the inventory: set, changed by hand, never set and dropped."""

import random
from copy import deepcopy
from dataclasses import replace

import pytest
import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import KUBELET_CONFIGURATION
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.kubelet import UNIT
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.three_way import merge
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.hand_edits.check import judge_edits
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import differences, jobs
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.kubelet import differences as kubelet
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import join, prepare, switch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.site import read_site
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.situation import Situation

from tests.unit.plugin_utils.linux.host import CONFIG, FLAGS, KUBEADMS_DEFAULTS, Host
from tests.unit.plugin_utils.linux.test_site import TEMPLAR
from tests.unit.plugin_utils.linux.test_situation import NODE, VALID, site

OTHER_ADDRESS, CHECKPOINT = "192.0.2.8", f"{paths.KUBELET}/cpu_manager_state"
STORED = {**KUBEADMS_DEFAULTS, "rotateCertificates": True, "syncFrequency": "0s", "memorySwap": {}}
PINNED = {"kubelet_config_extra_args": {"cpuManagerPolicy": "static"}, "kube_cpu_reserved": "1"}


def patch(body, kind="strategic"):
    return {"target": "kubeletconfiguration", "type": kind, "patch": body}


def joining_with(**flags):
    listed = [{"name": name.replace("_", "-"), "value": value} for name, value in flags.items()]
    return [{"kind": "JoinConfiguration", "nodeRegistration": {"kubeletExtraArgs": listed}}]


CHOICES = {
    "shared": [{"maxPods": 200}, {"syncFrequency": "30s", "evictionHard": {"nodefs.available": "5%"}}],
    "kubeadm_patches": [
        [patch({"maxPods": 90, "healthzPort": None})],
        [{"target": "etcd", "patch": {"a": 1}}, patch({"memorySwap": {"swapBehavior": "NoSwap"}}, "merge")],
        [patch([{"op": "add", "path": "/evictionHard", "value": {"imagefs.available": "1Gi"}}], "json")],
    ],
    "kubelet_max_pods": [50, 60],
    "system_reserved": [True],
    "kube_memory_reserved": ["1Gi"],
    "eviction_hard": [{"memory.available": "200Mi"}, {"nodefs.available": "7%"}],
    "kube_feature_gates": [["A=true"], ["A=false", "B=true"]],
    "kubelet_config_extra_args": [
        {"maxPods": 70, "failSwapOn": False},
        {"evictionHard": None},
        {"syncFrequency": "2m"},
    ],
    "kubelet_custom_flags": [["--v=4"], ["--v 2 --rotate-server-certificates", "--max-pods=33"]],
    "kubeadm_extra_config": [joining_with(v="1"), joining_with(cloud_provider="external", max_pods="44")],
    "kubeadm_patches_dir": ["/etc/own-patches"],
    "ip": [NODE.address, OTHER_ADDRESS],
    "node_labels": [{"rack": "a"}, {"rack": "b", "tier": "c"}],
    "node_taints": [["slow=yes:NoSchedule"]],
}


@pytest.fixture(autouse=True)
def _only_the_kubelet(monkeypatch):
    monkeypatch.setattr(jobs, "credentials_of", lambda *_arguments: VALID)
    monkeypatch.setattr(differences, "SOURCES", [kubelet.differences])


class Fleet:
    """A worker, and the ConfigMap kubelet-config. The variable `shared` is what the inventory sets in that."""

    def __init__(self, **variables):
        self.host, self.stored, self.record, self.facts = Host(), STORED, [], {}
        self.version, self.nodes = "1.33.4", [NODE]
        self.publish(variables)
        self.join(variables)

    def join(self, variables):
        self.host = Host()
        for job in (prepare.prepare, lambda situation: join.join(situation, "abcdef.0123456789abcdef", None)):
            self.host.carry_out(job(self.host.situation(self.site(variables))))

    def site(self, variables):
        cluster = replace(
            site(*self.nodes, version=self.version).cluster,
            kubelet_configuration=self.stored,
            record={KUBELET_CONFIGURATION: self.record},
            planned={KUBELET_CONFIGURATION: merge(self.stored, variables.get("shared", {}), self.record, STORED)},
        )
        return read_site(variables, TEMPLAR, cluster)

    def publish(self, variables):
        planned = self.site(variables).cluster.planned[KUBELET_CONFIGURATION]
        self.stored, self.record = planned.document, planned.record

    def read(self, where):
        found = {"addresses": [NODE.address, OTHER_ADDRESS], "memory_mib": 8192, **self.facts}
        return replace(self.host.facts(where), kubelet_config=self.host.files.get(CONFIG, ""), **found)

    def look(self, **variables):
        where = self.site(variables)
        return jobs.look(self.read(where), where, "cluster", 0, with_files=True)

    def plan(self, **variables):
        return [(step.summary, step.cost) for step in self.look(**variables).host.steps]

    def refusal(self, **variables):
        with pytest.raises(Refusal) as refused:
            self.look(**variables)
        return str(refused.value)

    def situation(self, variables, host=None):
        where = self.site(variables)
        return Situation(self.read(where), where, host or self.look(**variables).host)

    def converge(self, variables, steps_left=None):
        """Returns whether it got to its end."""
        host = self.look(**variables).host
        for job in (switch.stage, lambda situation: switch.switch(situation, "first"))[: 1 + host.needs_roll]:
            batch = job(self.situation(variables, host))
            self.host.carry_out(batch, killed_after=steps_left)
            if steps_left is not None and (steps_left := steps_left - len(batch.steps)) < 0:
                return False
        self.publish(variables)
        return True

    def roll_back(self, variables):
        where = self.site(variables)
        self.host.carry_out(switch.roll_back(self.host.situation(where), "first"))

    def edit(self, **fields):
        self.host.files[CONFIG] = yaml.safe_dump(self.config | fields)

    def forget(self):
        """As a host that an earlier release built."""
        self.host._note({"kubelet": None})

    @property
    def config(self):
        return yaml.safe_load(self.host.files[CONFIG])

    def outcome(self):
        assert self.host.kubelet_start[CONFIG] == self.host.files[CONFIG], "the kubelet runs with another file"
        return {path: text for path, text in self.host.files.items() if "/mixedfleet/" not in path}


def pair(seed):
    dice = random.Random(seed)
    return [{name: dice.choice(values) for name, values in CHOICES.items() if dice.random() < 0.45} for _ab in "AB"]


@pytest.mark.parametrize("seed", range(24))
def test_building_one_inventory_and_applying_another_gives_what_building_that_one_gives(seed):
    first, second = pair(seed)
    fleet = Fleet(**first)
    assert fleet.plan(**first) == []

    fleet.converge(second)

    assert fleet.outcome() == Fleet(**second).outcome()
    assert fleet.plan(**second) == []


@pytest.mark.parametrize("seed", range(3))
def test_change_that_is_killed_at_any_step_is_finished_or_taken_back(seed):
    inventories = pair(seed)
    start, outcomes = Fleet(**inventories[0]), [Fleet(**each).outcome() for each in inventories]
    count = 0
    while not (fleet := deepcopy(start)).converge(inventories[1], steps_left=count):
        then = (count + seed) % 2
        fleet.converge(inventories[then])
        assert (fleet.outcome(), fleet.plan(**inventories[then])) == (outcomes[then], []), count
        count += 1
    assert count > 4


@pytest.mark.parametrize("seed", range(4))
def test_rollback_leaves_the_host_as_the_earlier_inventory_wants_it(seed):
    first, second = pair(seed)
    fleet = Fleet(**first)
    before, cluster = fleet.outcome(), (fleet.stored, fleet.record)

    fleet.converge(second)
    fleet.stored, fleet.record = cluster
    fleet.roll_back(second)

    assert (fleet.outcome(), fleet.plan(**first)) == (before, [])


@pytest.mark.parametrize("seed", range(6))
def test_settings_go_through_an_upgrade_whose_kubeadm_reads_the_old_configmap(seed):
    first, second = pair(seed)
    first, second = {**first, "shared": {"eventBurst": 9}}, {**second, "shared": {"kubeAPIBurst": 9}}
    fleet, built = Fleet(**first), Fleet(**second).outcome()
    fleet.version = "1.34.3"
    look = fleet.situation(second)
    assert judge_edits(None, look).problems == []

    fleet.converge(second)

    assert fleet.host.kubeadm_runs[-1] == "upgrade node"
    assert {path: text.replace("1.34.3", "1.33.4") for path, text in fleet.outcome().items()} == built


def test_host_that_joins_before_the_configmap_is_written_has_the_new_settings():
    fleet, new = Fleet(shared={"eventBurst": 9}), {"shared": {"maxPods": 200}}

    fleet.join(new)

    assert (fleet.outcome(), fleet.plan(**new)) == (Fleet(**new).outcome(), [])


def test_host_that_missed_a_run_still_takes_back_what_was_dropped_in_it():
    fleet = Fleet(shared={"maxPods": 200})
    fleet.publish({})

    assert fleet.plan() == [("kubelet maxPods: 200 -> unset", "drain")]


def test_sources_win_in_their_order():
    variables = {"shared": {"maxPods": 1}}
    for number, more in enumerate(
        (
            {},
            {"kubeadm_patches": [patch({"maxPods": 2})]},
            {"kubelet_max_pods": 3},
            {"kubelet_config_extra_args": {"maxPods": 4}},
        ),
        1,
    ):
        variables |= more
        assert Fleet(**variables).config["maxPods"] == number


def test_repeated_flag_means_what_it_does_on_a_command_line():
    listed = ["--v=4", "--feature-gates=B=true", "--v=2", "--feature-gates=A=true"]

    assert (
        '"--feature-gates=B=true,A=true --node-ip=192.0.2.7 --v=2"'
        in Fleet(kubelet_custom_flags=listed).host.files[FLAGS]
    )


def test_plan_shows_old_and_new_values_and_asks_the_kubelet_first():
    look = Fleet(kubelet_max_pods=50).look(kubelet_max_pods=60, kubelet_custom_flags=["--v=4"])

    (step,) = look.host.steps
    assert (step.summary, step.cost) == ("kubelet maxPods: 50 -> 60, --v: unset -> 4", "drain")
    shown = {change.path: change for change in step.files}
    assert ("maxPods: 50" in shown[CONFIG].before, "maxPods: 60" in shown[CONFIG].after) == (True, True)
    (trial,) = look.trials.steps
    assert "--v=4" in trial.arguments["flags"]
    assert yaml.safe_load(trial.arguments["configuration"])["maxPods"] == 60


def test_header_of_the_static_pods_address_is_not_shown():
    header = {"staticPodURLHeader": {"X-Key": ["sesame-1"]}}
    (step,) = Fleet().look(kubelet_config_extra_args=header).host.steps

    assert "staticPodURLHeader" in step.summary
    assert "sesame" not in str(step)


def test_edit_of_a_setting_is_undone_and_any_other_stays():
    fleet = Fleet(kubelet_max_pods=50, ip=NODE.address)
    fleet.edit(maxPods=7, eventBurst=8)
    fleet.host.files[FLAGS] = f'KUBELET_KUBEADM_ARGS="--node-ip={OTHER_ADDRESS} --max-pods=9 --v 3"\n'

    fleet.converge({"kubelet_max_pods": 50, "ip": NODE.address})

    assert (fleet.config["maxPods"], fleet.config["eventBurst"]) == (50, 8)
    assert fleet.host.files[FLAGS] == f'KUBELET_KUBEADM_ARGS="--node-ip={NODE.address} --v=3"\n'


def test_value_of_the_hosts_own_comes_back_when_the_setting_is_dropped():
    fleet = Fleet()
    fleet.forget()
    fleet.edit(maxPods=7)
    fleet.host.files[FLAGS] = flags = 'KUBELET_KUBEADM_ARGS="--v=3"\n'
    assert fleet.plan() == []

    fleet.converge({"kubelet_max_pods": 50, "kubelet_custom_flags": ["--v=4"]})
    fleet.converge({})

    assert (fleet.config["maxPods"], fleet.host.files[FLAGS]) == (7, flags)


def test_host_that_others_built_keeps_what_it_had_before_the_inventory_said_the_same():
    fleet = Fleet()
    fleet.host._note({"kubelet": None, "placed": {}})
    fleet.edit(maxPods=77)
    fleet.host.files[FLAGS] = 'KUBELET_KUBEADM_ARGS="--cloud-provider=external"\n'

    fleet.converge({"kubelet_max_pods": 77, "kubelet_custom_flags": ["--cloud-provider=external"]})

    assert [cost for summary, cost in fleet.plan()] == ["live"]


def test_new_address_keeps_the_one_of_the_other_family():
    fleet = Fleet()
    fleet.host.files[FLAGS] = f'KUBELET_KUBEADM_ARGS="--node-ip={NODE.address},fd00::5"\n'

    assert fleet.plan(ip=OTHER_ADDRESS)[0][0].endswith(f"-> {OTHER_ADDRESS},fd00::5")


def test_swap_is_in_the_way_only_on_a_host_that_others_built():
    fleet = Fleet(kubelet_config_extra_args={"failSwapOn": False})
    fleet.facts = {"swap_is_on": True}
    assert fleet.plan() == [("kubelet failSwapOn: false -> unset", "drain")]
    fleet.host._note({"kubelet": None, "placed": {}})

    assert "the host has swap" in fleet.refusal()


def test_flag_that_spells_out_a_default_folder_is_not_refused():
    assert Fleet().plan(kubelet_custom_flags=["--root-dir=/var/lib/kubelet"])


def test_damaged_file_is_written_anew():
    fleet = Fleet(kubelet_max_pods=50)
    built = fleet.outcome()
    fleet.host.files[CONFIG] = "a: [b"

    fleet.converge({"kubelet_max_pods": 50})

    assert fleet.outcome() == built


def test_setting_that_is_in_effect_in_other_words_needs_no_drain():
    fleet = Fleet(shared={"syncFrequency": "1m0s", "kubeReserved": {"memory": "1Gi"}})
    same = {"syncFrequency": "60s", "readOnlyPort": 0, "kubeReserved": {"memory": "1024Mi"}}

    assert fleet.plan(kubelet_config_extra_args=same, kubelet_max_pods=110) == [("write kubeadm's patches", "live")]


def test_host_of_an_earlier_release_with_an_unchanged_inventory_is_not_restarted():
    usual = {"shared": {"maxPods": 200}, "ip": NODE.address, "node_labels": {"a": "b"}}
    patched = {**usual, "kubeadm_patches": [patch({"eventBurst": 9})]}
    plain_fleet, fleet = Fleet(**usual), Fleet(**patched)
    plain_fleet.forget()
    fleet.forget()

    assert plain_fleet.plan(**usual) == []
    assert plain_fleet.plan(ip=NODE.address) == [("kubelet maxPods: 200 -> unset", "drain")]
    assert fleet.plan(**usual) == [], "without a record, unset kubeadm_patches keeps the patches"
    assert [cost for summary, cost in fleet.plan(**patched)] == ["live"]
    fleet.converge(patched)
    assert fleet.plan(**usual) == [("kubelet eventBurst: 9 -> unset", "drain")]


def test_host_that_kubespray_manages_is_left_alone():
    fleet = Fleet()
    fleet.facts = {"kubespray": True}

    assert fleet.plan(kubelet_max_pods=50, kubelet_custom_flags=["--config=/x"]) == []


def test_cpu_managers_checkpoint_goes_with_its_policy_also_in_a_rollback():
    fleet = Fleet()
    for variables, stays in ((PINNED, False), ({**PINNED, "kubelet_max_pods": 50}, True), ({}, False)):
        fleet.host.files[CHECKPOINT] = "made"
        fleet.host._note({"previous": None})
        fleet.converge(variables)
        assert (CHECKPOINT in fleet.host.files) == stays
    fleet.host.files[CHECKPOINT] = "made"

    fleet.roll_back({})

    assert (fleet.config["cpuManagerPolicy"], CHECKPOINT in fleet.host.files) == ("static", False)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"kubelet_config_extra_args": {"cgroupDriver": "cgroupfs"}}, "cgroupDriver: systemd -> cgroupfs cannot be"),
        ({"kubelet_custom_flags": ["--root-dir=/data"]}, "--root-dir: /var/lib/kubelet -> /data cannot be changed"),
        ({"kubelet_custom_flags": ["--hostname-override=a"]}, "Set kube_override_hostname"),
        ({"kubelet_custom_flags": ["--healthz-port=1"]}, "set it in kubelet_config_extra_args"),
        ({"kubelet_custom_flags": ["--node-labels='a b'"]}, "cannot carry"),
        ({"kubelet_custom_flags": [r"--root-dir=D:\pods"]}, "set it for kube_windows only"),
        ({"kubelet_custom_flags": ["--windows-priorityclass=HIGH_PRIORITY_CLASS"]}, "meant for Windows"),
        ({"kubelet_config_extra_args": {"podLogsDir": "D:/logs"}}, "sets podLogsDir, which is meant for Windows"),
        ({"kubelet_config_extra_args": {"evictionHard": {}}}, "Set the thresholds to 0%"),
        ({"eviction_hard": {"memory.availble": "1Gi"}}, "Did you mean memory.available?"),
        ({"kube_memory_reserved": "9Gi"}, "more memory from pods than the host has"),
        ({"ip": "192.0.2.99"}, "ip is 192.0.2.99, which it does not have"),
        ({"kubeadm_patches": [patch([{"op": "ad", "path": "/maxPods", "value": 1}], "json")]}, "does not fit"),
    ],
)
def test_what_a_node_cannot_take_is_refused_by_name(variables, words):
    assert words in Fleet().refusal(**variables)


def test_setting_that_only_harms_on_linux_is_refused_beside_windows_nodes():
    fleet, variables = Fleet(), {"kubelet_custom_flags": ["--resolv-conf="]}
    assert fleet.plan(**variables)
    fleet.nodes = [NODE, replace(NODE, name="win-1", os="windows")]

    assert "resolvConf to '', which is meant for Windows" in fleet.refusal(**variables)


def test_control_plane_host_keeps_its_address():
    fleet = Fleet()
    fleet.host.files[f"{paths.MANIFESTS}/kube-apiserver.yaml"] = (
        f"image: a:v1.33.4\n- --advertise-address={NODE.address}"
    )

    refusal = fleet.refusal(ip=OTHER_ADDRESS, group_names=["kube_control_plane"])

    assert f"or set `ip: {NODE.address}`" in refusal


def test_flag_in_a_file_of_the_operators_that_would_undo_a_setting_is_named():
    fleet = Fleet(shared={"maxPods": 200})
    fleet.facts = {"kubelet_flags": {UNIT: ["--config"], FLAGS: ["--node-ip"], "/etc/default/kubelet": ["--max-pods"]}}
    words = "--max-pods in /etc/default/kubelet overrides the maxPods that the inventory sets"

    assert words in fleet.refusal(kubelet_max_pods=50)
    assert words in fleet.look(shared={"maxPods": 200}).warnings[0]
    assert "and also in /etc/default/kubelet" in fleet.refusal(kubelet_custom_flags=["--max-pods=5"])
    fleet.facts = {"kubelet_flags": {"/etc/default/kubelet": ["--node-ip"]}}
    assert "--node-ip in /etc/default/kubelet would override" in fleet.refusal(ip=OTHER_ADDRESS)


def test_flag_that_the_next_release_lacks_may_be_dropped_in_the_run_that_upgrades():
    old = {"kubelet_custom_flags": ["--cloud-config=/a"]}
    fleet = Fleet(**old)
    fleet.version, fleet.facts = "1.34.3", {"kubelet_flags": {FLAGS: ["--cloud-config", "--node-ip"]}}

    assert "Take it out of kubelet_custom_flags" in fleet.refusal(**old)
    assert ("kubelet --cloud-config: /a -> unset", "drain") in fleet.plan()


def test_variable_that_once_counted_only_on_windows_is_reported_until_the_host_has_a_record():
    fleet, variables = Fleet(), {"kubelet_custom_flags": ["--v=4"]}
    assert fleet.look(**variables).host.kubelet_variables == []
    fleet.forget()

    assert [each.split()[0] for each in fleet.look(**variables).host.kubelet_variables] == ["kubelet_custom_flags"]
