"""A Windows kubelet follows the inventory: set, changed by hand, never set and dropped."""

import json
import random
from dataclasses import replace

import pytest
import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import KUBELET_CONFIGURATION
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.three_way import merge
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import jobs, layout
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.records import to_json

from tests.unit.plugin_utils.windows.host import Host, join, preparation, roll_back, upgrade
from tests.unit.plugin_utils.windows.world import cluster, cluster_with_node

STORES = (layout.VERSIONS, layout.PREVIOUS)
STORED = {"syncFrequency": "0s", "resolvConf": "/etc/resolv.conf"}
CHOICES = {
    "shared": [{"maxPods": 200}, {"syncFrequency": "30s", "evictionSoftGracePeriod": {"nodefs.available": "1m"}}],
    "kubelet_max_pods": [50, 60],
    "system_memory_reserved": ["3Gi"],
    "kube_pid_reserved": [1000],
    "kube_windows_reserved": [{"memory": "4Gi"}],
    "eviction_hard": [{"memory.available": "200Mi"}, {"pid.available": "7%"}],
    "kube_feature_gates": [["A=true"], ["A=false", "B=true"]],
    "kubelet_config_extra_args": [{"maxPods": 70}, {"syncFrequency": "2m"}],
    "kubelet_custom_flags": [["--v=4"], ["--v=2", "--max-pods=33"]],
}


def within(stored, to_be, *, with_node=True):
    """The inventory once set `stored` for the cluster, and now sets `to_be`."""
    earlier = merge(STORED, stored)
    return replace(
        cluster_with_node() if with_node else cluster(),
        kubelet_configuration=earlier.document,
        record={KUBELET_CONFIGURATION: earlier.record},
        planned={KUBELET_CONFIGURATION: merge(earlier.document, to_be, earlier.record)},
    )


def built(**variables):
    shared = variables.get("shared", {})
    return join(Host(), within(shared, shared, with_node=False), **variables)


def plan(host, where, job="cluster", **variables):
    return [(step.summary, step.cost) for step in jobs.look(host.situation(where, **variables), job)[0].steps]


def converge(host, where, **variables):
    return upgrade(host, where, "first", **variables) or (join(host, where, **variables) and None)


def config(host):
    return yaml.safe_load(host.files[layout.KUBELET_CONFIG])


def pair(seed):
    dice = random.Random(seed)
    first, second = ({name: dice.choice(each) for name, each in CHOICES.items() if dice.random() < 0.5} for _ab in "AB")
    return first, second, within(first.get("shared", {}), second.get("shared", {}))


@pytest.mark.parametrize("seed", range(12))
def test_building_one_inventory_and_applying_another_gives_what_building_that_one_gives(seed):
    first, second, where = pair(seed)
    host = built(**first)

    converge(host, where, **second)

    assert host.state(STORES) == built(**second).state(STORES)
    assert plan(host, where, **second) == plan(host, within(*[second.get("shared", {})] * 2), **second) == []


def test_change_that_is_killed_at_any_step_is_finished_or_rolled_back():
    first, second = {"shared": {"eventBurst": 9}, "kubelet_max_pods": 50}, {"kube_feature_gates": ["A=true"]}
    where, start, done = within(first["shared"], {}), built(**first), built(**second).state(STORES)
    steps, staged = converge(start.copy(), where, **second)
    for count in range(len(steps.steps)):
        host = staged.copy()
        host.carry_out(steps, killed_after=count)
        back = host.copy()
        converge(host, where, **second)
        roll_back(back, where, "first")
        assert (host.state(STORES), back.state(STORES)) == (done, start.state(STORES)), count


def test_plan_shows_old_and_new_values_and_asks_the_kubelet_first():
    situation = built(kubelet_max_pods=50).situation(within({}, {}), kubelet_max_pods=60, kubelet_custom_flags="--v=4")
    found = jobs.look(situation, "cluster", with_files=True)[0]

    assert found.changes == ["kubelet maxPods: 50 -> 60", "new settings for the kubelet service (--v: unset -> 4)"]
    change = next(change for change in found.steps[0].files if change.path == layout.KUBELET_CONFIG)
    assert ("maxPods: 50" in change.before, "maxPods: 60" in change.after) == (True, True)
    assert "--v=4" in jobs.trials(situation, found).steps[-1].arguments["arguments"]


def test_kubelet_is_asked_between_its_download_and_any_change_and_not_when_nothing_differs():
    done = [step.do for step in preparation(Host(), cluster(), kubelet_custom_flags="--v=4").steps]
    assert done.index("download") < done.index("trial") < done.index("move")
    situation = built(kubelet_custom_flags="--v=4").situation(within({}, {}), kubelet_custom_flags="--v=4")
    assert not jobs.trials(situation, jobs.look(situation, "cluster")[0])


def test_edit_of_a_setting_is_undone_and_any_other_stays():
    host, where = built(shared={"maxPods": 200}), within({"maxPods": 200}, {"maxPods": 200})
    host.put(layout.KUBELET_CONFIG, yaml.safe_dump(config(host) | {"eventBurst": 8}))
    assert plan(host, where) == []
    host.put(layout.KUBELET_CONFIG, yaml.safe_dump(config(host) | {"maxPods": 7}))

    converge(host, where)

    assert (config(host)["maxPods"], config(host)["eventBurst"]) == (200, 8)


def test_host_that_missed_a_run_still_takes_back_what_was_dropped_in_it():
    assert plan(built(shared={"maxPods": 200}), within({}, {})) == [("kubelet maxPods: 200 -> unset", "drain")]


def test_job_that_leaves_the_cluster_alone_leaves_its_settings_in_the_patch():
    unplanned = replace(within({"maxPods": 200}, {}), planned={}, record={})

    assert plan(built(shared={"maxPods": 200}), unplanned, "join") == []
    assert plan(join(Host(), replace(unplanned, nodes={})), within({"maxPods": 200}, {"maxPods": 200})) == []


def test_patch_of_the_first_release_is_no_difference_and_shows_what_that_applied():
    variables, where = {"kubelet_custom_flags": "--v=4"}, within({"maxPods": 200}, {"maxPods": 200})
    host = built(shared={"maxPods": 200}, **variables)

    def reported(**given):
        return jobs.look(host.situation(where, **given), "cluster")[0].kubelet_variables

    assert not reported(**variables)
    patch = json.loads(host.files[layout.KUBELET_PATCH])
    host.put(layout.KUBELET_PATCH, to_json({key: patch[key] for key in patch if key not in ("kind", "maxPods")}))

    assert plan(host, where, **variables) == []
    assert (len(reported(**variables)), reported(kubelet_custom_flags="--v=2")) == (1, [])


def test_lost_file_is_written_anew():
    host = built(kubelet_max_pods=50)
    before = host.state(STORES)
    del host.files[layout.KUBELET_CONFIG]

    converge(host, within({}, {}), kubelet_max_pods=50)

    assert host.state(STORES) == before


@pytest.mark.parametrize("flag", [r"--root-dir=D:\my pods", "--hostname-override=x", r"--cert-dir=D:\pki"])
def test_flag_that_a_node_cannot_change_is_refused_unless_it_joined_with_it(flag):
    assert plan(built(kubelet_custom_flags=[flag]), within({}, {}), kubelet_custom_flags=[flag]) == []
    with pytest.raises(Refusal, match=f"{flag.partition('=')[0]}: .* cannot be changed on a node"):
        plan(built(), within({}, {}), kubelet_custom_flags=[flag])


def test_setting_that_is_in_effect_or_that_a_flag_overrides_needs_no_drain():
    overridden = {"kubelet_config_extra_args": {"resolvConf": "/etc/own.conf"}}
    assert [cost for line, cost in plan(built(), within({}, {}), **overridden)] == ["live"]
    assert [cost for line, cost in plan(built(), within({}, {}), kubelet_max_pods=110)] == ["live"]


def test_windows_keeps_its_own_reserve_and_is_spared_what_it_lacks():
    found = config(
        built(
            system_reserved=True,
            system_cpu_reserved="1",
            system_memory_reserved="512Mi",
            system_pid_reserved=9,
            kube_pid_reserved=9,
            kube_windows_reserved={"memory": "3Gi"},
            eviction_hard={"nodefs.available": "5%", "nodefs.inodesFree": "5%", "containerfs.inodesFree": "5%"},
        )
    )

    assert (found["systemReserved"], found.get("kubeReserved", {})) == (
        {"cpu": "1", "memory": "3Gi", "ephemeral-storage": "1Gi"},
        {},
    )
    assert found["evictionHard"] == {"memory.available": "500Mi", "nodefs.available": "5%", "imagefs.available": "15%"}


def test_header_of_the_static_pods_address_is_compared_but_never_held():
    old, new = ({"kubelet_config_extra_args": {"staticPodURLHeader": {"X": [f"sesame-{n}"]}}} for n in (1, 2))
    host, where = built(**old), within({}, {})

    assert (plan(host, where, **old), len(plan(host, where, **new))) == ([], 1)
    assert "sesame" not in str((host.facts().documents, plan(host, where, **new)))


def test_what_the_kubelet_would_find_wrong_only_later_is_refused():
    with pytest.raises(Refusal, match=r"cannot reserve memroy.*Did you mean memory\?"):
        plan(built(), within({}, {}), kube_windows_reserved={"memroy": "1Gi"})
