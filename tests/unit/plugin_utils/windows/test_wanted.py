"""What a new node is given: programs, containerd's file, the kubelet's command line and the join configuration."""

import base64
import json
import tomllib

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import layout
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.programs import kubeadm

from tests.unit.plugin_utils.windows.host import wanted
from tests.unit.plugin_utils.windows.world import ADDRESS, TOKEN, certificate, cluster

CNI = {"conf_dir": r"C:\etc\cni\net.d"}


def runtime_config(**variables):
    return tomllib.loads(wanted(**variables).files[layout.CONTAINERD_CONFIG])


def kubelet_flags(**variables):
    arguments = wanted(**variables).services["kubelet"].arguments
    return dict(argument.partition("=")[::2] for argument in arguments if argument.startswith("--"))


@pytest.mark.parametrize(
    ("version", "programs"),
    [("2.0.6", {"bin_dir": r"C:\opt\cni\bin"}), *((v, {"bin_dirs": [r"C:\opt\cni\bin"]}) for v in ("2.1.0", "v2.3.4"))],
)
def test_containerd_2_gets_the_one_form_of_the_cni_folder_that_it_reads(version, programs):
    config = runtime_config(containerd_version=version)
    assert config["version"] == 3
    assert config["plugins"]["io.containerd.cri.v1.runtime"]["cni"] == CNI | programs
    assert (
        config["plugins"]["io.containerd.cri.v1.images"]["pinned_images"]["sandbox"] == "registry.k8s.io/pause:3.10.2"
    )


def test_containerd_1_gets_its_own_format():
    config = runtime_config(containerd_version="1.7.28", kube_image_repo="mirror.example/k8s/")
    assert (config["version"], list(config["plugins"])) == (2, ["io.containerd.grpc.v1.cri"])
    cri = config["plugins"]["io.containerd.grpc.v1.cri"]
    assert (cri["cni"], cri["sandbox_image"]) == (
        CNI | {"bin_dir": r"C:\opt\cni\bin"},
        "mirror.example/k8s/pause:3.10.2",
    )


def test_extra_containerd_settings_are_laid_over_ours():
    extra = {"root": r"D:\images", "plugins": {"io.containerd.cri.v1.runtime": {"cni": {"max_conf_num": 1}}}}
    config = runtime_config(containerd_extra_config=extra)
    assert config["root"] == r"D:\images"
    assert set(config["plugins"]["io.containerd.cri.v1.runtime"]["cni"]) == {"conf_dir", "bin_dirs", "max_conf_num"}


def test_kubelet_has_its_identity_and_the_windows_overrides_on_its_command_line():
    assert (
        kubelet_flags().items()
        >= {
            "--windows-service": "",
            "--hostname-override": "win-1",
            "--node-ip": ADDRESS,
            "--cgroups-per-qos": "false",
            "--enforce-node-allocatable": "none",
            "--resolv-conf": "",
            "--register-with-taints": "os=windows:NoSchedule",
        }.items()
    )
    assert "--pod-infra-container-image" not in kubelet_flags()


def test_node_taints_replace_the_default():
    assert (
        kubelet_flags(node_taints="a=b:NoExecute, c:NoSchedule")["--register-with-taints"]
        == "a=b:NoExecute,c:NoSchedule"
    )
    assert "--register-with-taints" not in kubelet_flags(node_taints=[])


def test_label_that_would_end_the_kubelet_stays_off_its_command_line():
    labels = kubelet_flags(node_labels={"rack": 7, "node-role.kubernetes.io/worker": ""})["--node-labels"]
    assert "rack=7" in labels.split(",")
    assert "node-role" not in labels


def test_custom_flags_come_last_and_stay_one_argument_each():
    service = wanted(kubelet_custom_flags=r"--feature-gates=A=true,B=false, --root-dir=D:\my pods").services["kubelet"]
    assert service.command.endswith(r' --feature-gates=A=true,B=false "--root-dir=D:\my pods"')


def test_shared_linux_settings_are_patched_for_windows():
    patch = json.loads(wanted(kube_windows_reserved={"cpu": 1}).files[layout.KUBELET_PATCH])
    assert patch["authentication"]["x509"]["clientCAFile"] == r"C:\etc\kubernetes\pki\ca.crt"
    assert patch["clusterDNS"] == ["10.96.0.10"]
    assert (patch["systemReserved"]["cpu"], patch["systemReserved"]["memory"]) == ("1", "2Gi")


@pytest.mark.parametrize("field", ["singleProcessOOMKill", "userNamespaces", "defaultPodSysctls"])
def test_shared_setting_that_stops_a_windows_kubelet_is_patched_away(field):
    assert json.loads(wanted().files[layout.KUBELET_PATCH])[field] is None


@pytest.mark.parametrize(("asked", "kubelet"), [(None, "1.33.4"), ("v1.32.3", "1.32.3")])
def test_kube_proxy_follows_the_kubelet_and_kubeadm_the_cluster(asked, kubelet):
    versions = wanted(kube_version=asked).release.versions
    assert [str(versions[name]) for name in ("kubelet", "kube-proxy", "kubeadm")] == [kubelet, kubelet, "1.33.4"]


def test_node_without_our_kube_proxy_has_neither_its_program_nor_its_label():
    release = wanted(kube_proxy_windows_mode="none").release
    assert "kube-proxy" not in release.versions
    assert "mixedfleet.kubeadm/kube-proxy" not in release.labels


def test_join_trusts_only_the_clusters_ca_at_the_published_address():
    document = json.loads(kubeadm.join_configuration(wanted().release, TOKEN))
    assert document["discovery"] == {
        "file": {"kubeConfigPath": "/k/runtime/discovery.kubeconfig"},
        "tlsBootstrapToken": TOKEN,
    }
    (published,) = json.loads(kubeadm.discovery_kubeconfig(cluster()))["clusters"]
    authority = base64.b64encode(certificate("our CA").encode()).decode()
    assert published["cluster"] == {"server": "https://192.0.2.10:6443", "certificate-authority-data": authority}


def test_containerd_finds_its_own_shim_before_any_other_on_the_path():
    search = wanted().services["containerd"].environment["Path"].split(";")
    assert search[0] == r"C:\k\versions\containerd-v2.3.4"
