import contextlib
import itertools
import random

import pytest
import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.config_maps import RECORD
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings import changes
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.kubelet.document import text_of

from tests.unit.plugin_utils.cluster_settings.world import Killed, World, extra

DOCUMENTS = {
    "ClusterConfiguration": {
        "scheduler": [{"extraArgs": [{"name": "v", "value": level}]} for level in "23"],
        "apiServer": [{"certSANs": ["a.example.com"]}, {"certSANs": ["b.example.com"]}],
    },
    "KubeletConfiguration": {"maxPods": [50, 60], "healthzPort": [0, 10300], "readOnlyPort": [0, 10255]},
    "KubeProxyConfiguration": {"conntrack": [{"min": 5}], "iptables": [{"syncPeriod": "10s"}, {"masqueradeAll": True}]},
}
VARIABLES = {
    "kube_proxy_mode": ["iptables", "nftables"],
    "flannel_version": ["0.28.9", "0.29.0"],
    "flannel_cni_version": ["1.9.2-flannel1"],
    "github_image_repo": ["mirror.example.com:5000/github"],
    "kube_image_repo": ["mirror.example.com/k8s"],
}


def inventory(chance):
    def some(choices):
        return {name: chance.choice(values) for name, values in choices.items() if chance.random() < 0.5}

    return some(VARIABLES) | extra(**{kind: some(fields) for kind, fields in DOCUMENTS.items()})


def test_one_inventory_after_another_gives_what_a_build_gives_also_after_a_kill():
    for seed in range(20):
        chance = random.Random(seed)
        first, killed, last = (inventory(chance) for dummy in range(3))
        world = World(first).apply(first)
        assert world.renewals == [], seed
        world.writes_left = chance.randrange(20)
        with contextlib.suppress(Killed):
            world.apply(killed)
        world.writes_left = None
        assert world.apply(last).state[:-1] == World(last).state[:-1], seed
        assert world.due(last) == [], seed
        assert world.apply({}).state == World().state, seed


def test_kill_at_any_step_is_finished_by_the_same_run():
    wanted = {"kube_proxy_mode": "nftables", "flannel_version": "0.29.0"}
    whole = World().apply(wanted).state
    for writes in itertools.count():
        world = World()
        world.writes_left = writes
        try:
            world.apply(wanted)
            break
        except Killed:
            assert world.apply(wanted).state == whole, writes
    assert writes == 8


def test_cluster_that_sets_nothing_gets_no_record():
    assert RECORD.path not in World().apply({}).objects


def test_what_others_set_stays_and_comes_back():
    world = World(extra(KubeletConfiguration={"maxPods": 77, "podPidsLimit": 9}))
    world.is_flannel_ours = False
    assert world.due(extra(KubeletConfiguration={"podPidsLimit": 9})) == []
    before = world.document("KubeletConfiguration")
    world.apply(extra(KubeletConfiguration={"maxPods": 50, "podPidsLimit": 9}))
    assert world.document("KubeletConfiguration") == before | {"maxPods": 50}
    assert world.apply({}).document("KubeletConfiguration") == before


@pytest.mark.parametrize("bad", [{"flannel_version": "9.9.9"}, extra(KubeProxyConfiguration={"bindAddress": "9.9.9"})])
def test_add_on_that_does_not_work_gets_back_what_it_had(bad):
    good = {"flannel_version": "0.29.0"}
    world = World().apply(good)
    world.works = lambda started: "9.9.9" not in started
    with pytest.raises(Refusal, match=r"does not work\.\nIt has its earlier settings again"):
        world.apply(good | bad)
    assert world.state == World().apply(good).state


def test_naming_the_mode_that_kube_proxy_has_restarts_nothing():
    world = World().apply({"kube_proxy_mode": "iptables"})
    assert (world.document("KubeProxyConfiguration")["mode"], world.renewals) == ("iptables", [])


def test_document_that_someone_wrote_meanwhile_is_not_overwritten():
    world = World()
    change = changes.change(world.planned({"kube_proxy_mode": "nftables"}), "KubeProxyConfiguration")
    world.store("KubeProxyConfiguration", {"theirs": 1})
    with pytest.raises(Refusal, match="kube-system/kube-proxy was changed by someone else"):
        world.carry_out(change)
    assert world.document("KubeProxyConfiguration") == {"theirs": 1}


def test_undo_keeps_what_kubeadm_and_others_wrote():
    world, wanted = World(), extra(ClusterConfiguration={"apiServer": {"certSANs": ["a.example.com"]}})
    earlier, theirs = world.planned(wanted), {"kubernetesVersion": "v1.35.0", "dns": {"imageTag": "v2"}}
    upgraded = world.apply(wanted).document("ClusterConfiguration") | theirs
    world.store("ClusterConfiguration", upgraded)
    world.carry_out(changes.undo(earlier, world.cluster()))
    assert world.document("ClusterConfiguration") == earlier.configuration | theirs
    assert world.cluster().record == {}


@pytest.mark.parametrize("text", ["{", '{"format": 2, "settings": {}}', '{"format": 1, "settings": {"a": [{}]}}'])
def test_record_that_cannot_be_read_is_refused(text):
    world = World()
    world.objects[RECORD.path] = {"data": {RECORD.key: text}}
    with pytest.raises(Refusal, match="mixedfleet-settings is damaged"):
        world.cluster()


def test_text_stays_text_for_go():
    words = ["y", "N", "1e3", "0o17", "089", "true", "30"]
    text = text_of({"words": words})
    assert yaml.safe_load(text) == {"words": words}
    assert text.split()[2::2] == [f"'{word}'" for word in words]


def test_image_that_someone_moved_keeps_its_place_when_only_its_version_is_set():
    world = World()
    world.images["kube-flannel-ds"]["kube-flannel"] = "docker.io/flannel/flannel:v0.28.0@sha256:00"
    images = world.apply({"flannel_version": "0.29.0"}).images["kube-flannel-ds"]
    assert images["kube-flannel"] == "docker.io/flannel/flannel:v0.29.0"
    assert images["install-cni"] == "ghcr.io/flannel-io/flannel:v0.29.0"


def test_dropped_gate_leaves_before_an_upgrade_and_the_rest_follows_it():
    world, wanted = World().apply({"kube_feature_gates": ["Gone=true"]}), {"kube_proxy_mode": "nftables"}
    world.carry_out(changes.dropped_gates(world.planned(wanted)))
    assert world.document("KubeProxyConfiguration") == World().document("KubeProxyConfiguration")
    assert "KubeProxyConfiguration" in world.due({})
    assert world.apply(wanted).state == World().apply(wanted).state


@pytest.mark.parametrize(("old", "new"), list(itertools.permutations(["iptables", "ipvs", "nftables"], 2)))
def test_old_rules_are_removed_where_kube_proxy_would_leave_them_also_after_a_kill(old, new):
    world = World({"kube_proxy_mode": old})
    world.writes_left = 2
    with pytest.raises(Killed):
        world.apply({"kube_proxy_mode": new})
    cleaning = [] if "nftables" in (old, new) else ["clean kube-proxy"]
    assert world.apply({"kube_proxy_mode": new}).renewals == ["kube-proxy", *cleaning]
