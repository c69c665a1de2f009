"""The kubelets of both systems follow the inventory. The Linux worker lags by a minor at first. Keep the order."""

from __future__ import annotations

import json

import pytest
import yaml

from tests.integration.linux_hosts import is_in_service, kubelet_process, kubelet_version, node, sh, variables
from tests.integration.upgrading import NEW, OLD
from tests.integration.windows_hosts import state
from tests.lab.settings import kubeadm_documents

pytestmark = pytest.mark.slow
LAB = ("--version", NEW[1:], "--worker-version", OLD[1:], "--linux", "1", "--windows", "1")
CONTROL_PLANE, WORKER, WINDOWS = HOSTS = ("cp-1", "linux-1", "win-1")
CONFIG = "/var/lib/kubelet/config.yaml"
QUICKLY = {"skip_confirmation": True, "kube_max_unavailable": "100%", "kube_probe_gate": False}
PINNED = {"cpuManagerPolicy": "static", "registryPullQPS": 9}
SETTINGS = {
    "kubeadm_extra_config": [*kubeadm_documents(), {"kind": "KubeletConfiguration", "imageMinimumGCAge": "5m"}],
    "kubeadm_patches": [{"target": "kubeletconfiguration", "patch": {"eventBurst": 120, "maxPods": 50}}],
    "kubelet_max_pods": 60,
    "kube_cpu_reserved": "100m",
    "kube_pid_reserved": 1000,
    "eviction_hard": {"memory.available": "50Mi", "pid.available": "0%"},
    "kubelet_feature_gates": ["RotateKubeletServerCertificate=false"],
    "kubelet_config_extra_args": {"registryPullQPS": 9},
    "kubelet_custom_flags": ["--max-open-files=500000"],
}


def run(lab, *arguments, playbook="cluster.yml", **settings):
    play = lab.playbook(playbook, variables(**QUICKLY, **settings), *arguments)
    print(play.output)
    return play


def configz(lab, host):
    return json.loads(lab.kubectl("get", f"--raw=/api/v1/nodes/{host}/proxy/configz"))["kubeletconfig"]


def on_windows(lab):
    """Its kubelet is a stand-in, which serves no configz."""
    return yaml.safe_load(sh(lab, WINDOWS, f"cat /c{CONFIG}"))


@pytest.fixture(scope="module")
def as_built(lab):
    return configz(lab, CONTROL_PLANE)


@pytest.mark.usefixtures("as_built")
def test_settings_hold_at_a_join(lab):
    run(lab, playbook="join-windows.yml", kubelet_max_pods=40, kubelet_custom_flags=["--v=1"]).succeeded()

    assert node(lab, WINDOWS)["status"]["capacity"]["pods"] == "40"


def test_what_the_kubelet_rejects_is_refused_before_any_drain(lab):
    running = [kubelet_process(lab, host) for host in (CONTROL_PLANE, WORKER)]
    both = ("--check", "--limit", f"{CONTROL_PLANE},{WINDOWS}")

    field = run(lab, *both, kubelet_config_extra_args={"maxPod": 5})
    assert field.unfolded.count("has no setting maxPod. Did you mean maxPods?") >= 2
    gate = run(lab, *both, kubelet_feature_gates=["MemoryQOS=true"])
    assert gate.unfolded.count("has no feature gate MemoryQOS. Did you mean MemoryQoS?") >= 2
    flag = run(lab, *both, kubelet_custom_flags=["--max-pod=5"])
    assert flag.unfolded.count("has no flag --max-pod. Did you mean --max-pods?") >= 2
    assert run(lab, *both, kubelet_config_extra_args={"maxPods": "many"}).says("cannot unmarshal string")
    invalid = run(lab, "--limit", WORKER, kubelet_config_extra_args={"imageGCLowThresholdPercent": 101})
    assert invalid.says(f"kubelet {NEW[1:]} would not start: failed to validate kubelet configuration")

    assert [kubelet_process(lab, host) for host in (CONTROL_PLANE, WORKER)] == running
    assert all(is_in_service(lab, host) for host in HOSTS)


def test_settings_reach_every_kubelet_also_through_an_upgrade(lab):
    play = run(lab, "--diff", **SETTINGS).succeeded()

    assert play.says("maxPods: unset -> 60")
    assert play.says("maxPods: 40 -> 60")
    assert kubelet_version(lab, WORKER) == NEW
    for found in (configz(lab, CONTROL_PLANE), configz(lab, WORKER)):
        assert (found["maxPods"], found["eventBurst"], found["registryPullQPS"]) == (60, 120, 9)
        assert (found["imageMinimumGCAge"], found["maxOpenFiles"]) == ("5m0s", 500000)
        assert (found["kubeReserved"], found["evictionHard"]["nodefs.available"]) == (
            {"cpu": "100m", "pid": "1000"},
            "0%",
        )
        assert found["featureGates"] == {"RotateKubeletServerCertificate": False}
    found = on_windows(lab)
    assert (found["maxPods"], found["imageMinimumGCAge"], found["kubeReserved"]) == (60, "5m", {"cpu": "100m"})
    assert "pid.available" not in found["evictionHard"]
    assert state(lab, WINDOWS)["services"]["kubelet"]["image_path"].endswith(" --max-open-files=500000")
    assert not run(lab, **SETTINGS).succeeded().changed


def test_edit_of_a_setting_is_undone_and_any_other_stays(lab):
    for host, path in ((WORKER, CONFIG), (WINDOWS, f"/c{CONFIG}")):
        sh(lab, host, f"sed -i 's/^maxPods: 60/maxPods: 7\\nkubeAPIBurst: 77/' {path}")
    pinned = "{{ pinned if inventory_hostname == worker else usual }}"
    by_host = {"pinned": PINNED, "worker": WORKER, "usual": SETTINGS["kubelet_config_extra_args"]}

    run(lab, **{**SETTINGS, **by_host, "kubelet_config_extra_args": pinned}).succeeded()

    for found in (configz(lab, WORKER), on_windows(lab)):
        assert (found["maxPods"], found["kubeAPIBurst"]) == (60, 77)
    assert json.loads(sh(lab, WORKER, "cat /var/lib/kubelet/cpu_manager_state"))["policyName"] == "static"


def test_what_only_the_host_can_tell_is_rolled_back_at_the_canary(lab):
    before = configz(lab, WORKER)
    unfit = {"authentication": {"x509": {"clientCAFile": "/etc/kubernetes/pki/none.crt"}}}

    play = run(lab, "--limit", WORKER, **{**SETTINGS, "kubelet_config_extra_args": unfit})

    assert (play.failed >= {WORKER}, play.says("none.crt")) == (True, True)
    assert configz(lab, WORKER) == before


def test_what_is_dropped_is_taken_back(lab, as_built):
    run(lab).succeeded()

    assert configz(lab, CONTROL_PLANE) == as_built
    assert configz(lab, WORKER) == {**as_built, "kubeAPIBurst": 77}
    assert (on_windows(lab).get("maxPods"), on_windows(lab)["imageMinimumGCAge"]) == (None, "0s")
    assert sh(lab, WORKER, "ls /etc/kubernetes/patches") == ""
    assert not run(lab).succeeded().changed
