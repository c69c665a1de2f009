from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings.steps import drift
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.fleet import Fleet
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.host import Host
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.plan import make_plan
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.inventory.groups import Inventory

from tests.unit.plugin_utils.cluster_settings.world import World, extra

WANTED = {"kube_proxy_mode": "nftables", **extra(KubeletConfiguration={"maxPods": 50})}


def fleet(cluster, selected=("cp-1", "cp-2", "win-1"), **traits):
    inventory = Inventory(
        control_plane=["cp-1", "cp-2"], linux_workers=[], access=[], windows=["win-1"], selected=list(selected)
    )
    hosts = {name: Host(name, os="windows" if "win" in name else "linux", joined=True) for name in selected}
    return Fleet(inventory, cluster, {name: replace(host, **traits) for name, host in hosts.items()})


@pytest.mark.parametrize("job", ["cluster", "upgrade"])
def test_plan_shows_old_and_new_values(job):
    plan = make_plan(fleet(World().planned(WANTED)), job)
    assert [(step.summary, step.cost) for step in plan.cluster_steps] == [
        (
            'change ConfigMap kube-system/kube-proxy (mode: "" -> nftables), and restart kube-proxy node by node',
            "restart",
        ),
        ("change ConfigMap kube-system/kubelet-config (maxPods: unset -> 50)", "live"),
    ]
    (file,) = plan.cluster_steps[1].files
    assert set(file.after.splitlines()) ^ set(file.before.splitlines()) == {"maxPods: 50"}
    assert [name for name, parts in plan.parts.items() if "settings" in parts] == ["cp-1"]


def test_secret_in_a_flag_is_not_shown():
    wanted = extra(ClusterConfiguration={"etcd": {"local": {"extraEnvs": [{"name": "PASSWORD", "value": "hunter22"}]}}})
    (step,) = make_plan(fleet(World().planned(wanted)), "cluster").cluster_steps
    assert ("PASSWORD" in step.summary, "hunter22" in str(step)) == (True, False)


def test_run_that_leaves_out_a_control_plane_host_writes_nothing_and_says_so():
    limited = fleet(World().planned(WANTED), ["cp-1"])
    plan = make_plan(limited, "cluster")
    assert (plan.settings, plan.cluster_steps) == ([], [])
    assert [notice.partition(":")[0] for notice in plan.notices] == [
        "This is left for a later run, since --limit leaves out cp-2"
    ] * 2
    assert len(drift(limited).steps) == 2


def test_kubelets_setting_stays_on_record_until_every_node_has_dropped_it():
    plan = make_plan(fleet(World().apply(WANTED).planned({}), ["cp-1", "cp-2"]), "cluster")
    assert plan.settings == ["KubeProxyConfiguration"]
    assert "leaves out win-1" in plan.notices[0]


@pytest.mark.parametrize("variables", [WANTED, {"kube_pods_subnet": "10.0.0.0/16"}])
def test_nothing_is_said_of_a_cluster_that_may_be_kubesprays(variables):
    cluster = World().planned(variables)
    its_own = replace(cluster, configuration={"certificatesDir": "/etc/kubernetes/ssl"})
    for plan in (
        make_plan(fleet(cluster, of_kubespray=True), "cluster"),
        make_plan(fleet(its_own, ["win-1"]), "upgrade"),
        make_plan(fleet(cluster), "join"),
    ):
        assert (plan.settings, plan.notices) == ([], [])


def test_setting_that_cannot_change_refuses_the_plan():
    with pytest.raises(Refusal, match="kube_pods_subnet cannot change"):
        make_plan(fleet(World().planned({"kube_pods_subnet": "10.0.0.0/16"})), "cluster")


def test_fleet_that_was_built_with_no_record_gets_one_as_a_step_that_disturbs_nothing():
    built = fleet(World(WANTED).planned(WANTED))
    plan = make_plan(built, "cluster")
    assert plan.settings == ["KubeProxyConfiguration", "KubeletConfiguration"]
    assert [(step.summary.split()[0], step.cost) for step in plan.cluster_steps] == [("record", "live")] * 2
    assert (drift(built).steps, plan.rolls) == (plan.cluster_steps, [])


def test_run_for_windows_alone_goes_on_and_says_why_the_clusters_settings_wait():
    plan = make_plan(fleet(World().planned({"kube_pods_subnet": "10.0.0.0/16"}), ["win-1"]), "upgrade")
    assert "left as they are. kube_pods_subnet cannot change" in plan.notices[0]


def test_only_a_change_that_interrupts_services_is_asked_about():
    plans = [make_plan(fleet(World().planned({"kube_proxy_mode": mode})), "cluster") for mode in ("ipvs", "nftables")]
    assert ["without Services" in plan.settings_question for plan in plans] == [True, False]
