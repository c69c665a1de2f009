from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import layout, way_back
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.plans import switch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.wanted import wanted_node

from tests.unit.plugin_utils.windows.host import upgrade
from tests.unit.plugin_utils.windows.plans.test_switch import NEW, STORES
from tests.unit.plugin_utils.windows.world import cluster_with_node


def found(host, within=NEW, **variables):
    texts = {path: text for path, text in host.files.items() if path in way_back.QUERY["sealed"]}
    return way_back.find(host.situation(within, **variables), texts)


def plan(host):
    situation, way = host.situation(NEW), found(host)
    return switch.roll_back(situation, wanted_node(situation, way.version), way.rollout)


@pytest.fixture
def upgraded(node):
    host = node.copy()
    upgrade(host, NEW, "first", containerd_version="2.3.9")
    return host


def test_node_goes_back_with_no_download_and_a_kill_anywhere_is_finished(node, upgraded):
    whole = plan(upgraded)
    assert "kubelet 1.34.3 back to 1.33.4" in [step.summary for step in found(upgraded).steps]
    assert "download" not in [step.do for step in whole.steps]

    for count in range(len(whole.steps) + 1):
        host = upgraded.copy()
        host.carry_out(whole, killed_after=count)
        if found(host).steps:
            host.carry_out(plan(host))

        assert host.state(STORES) == node.state(STORES), count
        assert (found(host).steps, bool(plan(host))) == ([], False)


def test_node_that_the_first_release_rolled_back_is_left_alone(upgraded):
    upgraded.carry_out(plan(upgraded))
    upgraded.do_remove(layout.UNDONE)
    assert not found(upgraded).steps


@pytest.mark.parametrize("rollout", ["first", "second"])
def test_only_a_new_turn_gives_a_new_way_back(upgraded, rollout):
    upgraded.carry_out(plan(upgraded))
    upgraded.put(layout.KUBEADM_FLAGS, "edited since")
    assert not found(upgraded).steps

    upgrade(upgraded, NEW, rollout)

    assert found(upgraded).steps


@pytest.mark.parametrize(
    ("path", "text"),
    [
        *((switch.saved_path(name), None) for name in ("release.json", "manifest.json", "containerd.toml")),
        (switch.saved_path("start-kube-proxy.ps1"), None),
        (switch.saved_path("config.yaml"), "{"),
        (switch.saved_path("containerd.toml"), ""),
        (switch.saved_path("kubelet.service.json"), '{"name": "kub'),
        (switch.saved_path("containerd.service.json"), "{}"),
        (rf"{layout.VERSIONS}\kubelet-v1.33.4\kubelet.exe", None),
        (rf"{layout.VERSIONS}\containerd-v2.3.4\containerd-shim-runhcs-v1.exe", None),
    ],
)
def test_missing_or_damaged_file_is_refused_by_name(upgraded, path, text):
    assert path in upgraded.files
    upgraded.do_remove(path) if text is None else upgraded.put(path, text)
    with pytest.raises(Refusal, match="missing or damaged") as refused:
        found(upgraded)
    assert path in str(refused.value)


def test_node_that_never_had_a_turn_has_no_way_back(node):
    with pytest.raises(Refusal, match="no way back"):
        found(node)


def test_adoption_is_not_undone(upgraded):
    upgraded.do_remove(layout.SAVED_RELEASE)
    upgraded.put(switch.saved_path("kubelet.service.json"), '{"command": "nssm.exe"}')
    with pytest.raises(Refusal, match="its adoption"):
        found(upgraded)


def test_kubelet_and_kube_proxy_must_stay_within_the_skew_policy(upgraded):
    ahead = replace(NEW, versions=replace(NEW.versions, apiservers={"cp": Version(1, 37, 0)}))
    with pytest.raises(Refusal, match=r"(?s)kubelet v1.33.4 is too far behind.*kube-proxy v1.33.4 is too far behind"):
        found(upgraded, ahead)


def test_it_names_the_variables_that_would_move_the_node_forward(node):
    within, staying = cluster_with_node("1.33.4"), {"kubelet_config_extra_args": {"podPidsLimit": 500}}
    upgrade(node, within, "first", **staying)
    later = {"kubelet_max_pods": 77, "containerd_version": "2.3.9", "https_proxy": "http://me:s3cr3t-word@proxy:3128"}
    upgrade(node, within, "second", **staying, **later)

    forward = found(node, within, **staying, **later).forward

    assert {line.split(":")[0].strip() for line in forward[1:-1]} == set(later)
    assert "  kubelet_max_pods: 77" in forward
    assert "s3cr3t" not in str(forward)
