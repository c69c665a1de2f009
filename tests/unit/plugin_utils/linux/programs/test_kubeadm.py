from __future__ import annotations

from dataclasses import replace

import pytest
import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Cluster
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.kubeadm import render
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.skew import FleetVersions
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.programs import kubeadm as kubeadm_config
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.programs.patches import patch_files
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.settings import (
    ControlPlaneSettings,
    LinuxSettings,
)
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.site import Site
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.situation import LinuxHost

HOST = LinuxHost(
    "cp-1", "192.0.2.7", target_version=Version(1, 34, 3), labels={"a": "b", "node-role.kubernetes.io/x": ""}
)
CLUSTER = Cluster(Version(1, 34, 3), FleetVersions({}, {}), "https://api:6443", ca_hashes=["sha256:00"])


def site(groups=("kube_control_plane",), cluster=None, **variables):
    areas = (read_settings(kind, variables) for kind in (LinuxSettings, ControlPlaneSettings))
    return Site(*areas, cluster=cluster, groups=list(groups))


def init(where):
    text = render(kubeadm_config.init_documents(where, HOST, {}, "abcdef.0123456789abcdef"))
    return {document["kind"]: document for document in yaml.safe_load_all(text)}


def test_the_operators_settings_add_to_ours():
    extra = [
        {"kind": "ClusterConfiguration", "apiServer": {"certSANs": ["b"]}, "networking": {"dnsDomain": "corp"}},
        {"kind": "InitConfiguration", "nodeRegistration": {"kubeletExtraArgs": [{"name": "v", "value": "2"}]}},
    ]

    documents = init(
        site(kubeadm_extra_config=extra, supplementary_addresses_in_ssl_keys="a", kube_image_repo="r:5000/")
    )

    cluster = documents["ClusterConfiguration"]
    assert cluster["apiServer"]["certSANs"] == ["a", "b"]
    assert cluster["networking"] == {"dnsDomain": "corp", "podSubnet": "10.244.0.0/16", "serviceSubnet": "10.96.0.0/12"}
    assert cluster["imageRepository"] == "r:5000"
    flags = documents["InitConfiguration"]["nodeRegistration"]["kubeletExtraArgs"]
    assert {flag["name"]: flag["value"] for flag in flags} == {"node-ip": "192.0.2.7", "node-labels": "a=b", "v": "2"}


def test_a_control_plane_host_takes_workloads_only_when_it_is_in_kube_node():
    def taints(*groups):
        return [taint["key"] for taint in init(site(groups))["InitConfiguration"]["nodeRegistration"]["taints"]]

    assert taints("kube_control_plane") == ["node-role.kubernetes.io/control-plane"]
    assert taints("kube_control_plane", "kube_node") == []


def test_settings_meant_for_the_control_plane_never_make_a_worker_one():
    extra = [{"kind": "JoinConfiguration", "controlPlane": {"localAPIEndpoint": {"bindPort": 7443}}}]
    where = site(["kube_node"], CLUSTER, kubeadm_extra_config=extra)

    assert "controlPlane" not in kubeadm_config.join_document(where, HOST, {}, "token", None)
    assert kubeadm_config.join_document(where, HOST, {}, "token", "key")["controlPlane"] == {
        "certificateKey": "key",
        "localAPIEndpoint": {"advertiseAddress": "192.0.2.7", "bindPort": 7443},
    }


def test_the_ca_is_written_where_the_cluster_keeps_its_certificates():
    cluster = replace(CLUSTER, configuration={"certificatesDir": "/etc/kubernetes/ssl"})

    document = kubeadm_config.join_document(site(["kube_node"], cluster), HOST, {}, "token", None)

    assert document["caCertPath"] == "/etc/kubernetes/ssl/ca.crt"


def test_patches_are_named_so_that_kubeadm_applies_them_in_the_order_written():
    patches = site(kubeadm_patches=[{"target": "etcd", "patch": {"n": n}} for n in range(12)]).settings.kubeadm_patches

    files = patch_files(patches)

    assert [yaml.safe_load(files[name])["n"] for name in sorted(files)] == list(range(12))
    assert min(files) == "etcd000-mixedfleet+strategic.json"


@pytest.mark.parametrize(
    ("variable", "value", "reason"),
    [
        ("kubeadm_extra_config", {"kind": "ClusterConfiguration"}, "not a list of mappings"),
        ("kubeadm_extra_config", [{"kind": "ClusterConfig"}], "Write one of"),
        ("kubeadm_extra_config", [{"kind": "InitConfiguration", "apiVersion": "kubeadm.k8s.io/v1beta3"}], "v1beta4"),
        (
            "kubeadm_extra_config",
            [{"kind": "ClusterConfiguration", "networking": {"podSubnet": "x"}}],
            "kube_pods_subnet",
        ),
        ("kubeadm_patches", [{"target": "kubelet", "patch": {}}], "kubeletconfiguration"),
        ("kubeadm_patches", [{"target": "etcd", "type": "json", "patch": {}}], "a list of operations"),
        ("kube_pods_subnet", "10.244.0.1/16", "host bits"),
        ("kube_pods_subnet", "10.1.0.0/16,10.2.0.0/16", "one of IPv4 and one of IPv6"),
        ("kube_control_plane_endpoint", "https://api:6443", "no https://"),
        ("kube_control_plane_endpoint", "api:70000", "host:port"),
        ("etcd_backup_prefix", "backups", "full path"),
        ("containerd_extra_config", {"root": None}, "leave it out"),
    ],
)
def test_a_bad_value_is_refused_by_name(variable, value, reason):
    with pytest.raises(Refusal, match=f"^{variable} .*{reason}"):
        site(**{variable: value})


@pytest.mark.parametrize(
    ("written", "read"), [("API.example.com", "api.example.com:6443"), ("[fd00::1]:443", "[fd00::1]:443")]
)
def test_an_endpoint_is_given_a_port(written, read):
    assert site(kube_control_plane_endpoint=written).control_plane.kube_control_plane_endpoint == read


def test_the_patch_target_that_came_with_1_37_is_accepted():
    patches = site(kubeadm_patches=[{"target": "kubeproxydaemonset", "patch": {}}]).settings.kubeadm_patches

    assert list(patch_files(patches)) == ["kubeproxydaemonset000-mixedfleet+strategic.json"]


@pytest.mark.parametrize(("system", "ignored"), [("linux", ["Swap"]), ("windows", ["Swap", "CreateJob"])])
def test_kubeadms_trial_job_cannot_stop_the_upgrade_of_a_cluster_with_windows_nodes(system, ignored):
    extra = [{"kind": "UpgradeConfiguration", "apply": {"ignorePreflightErrors": ["Swap"]}}]
    where = site(cluster=replace(CLUSTER, nodes={"a": Node("a", os=system)}), kubeadm_extra_config=extra)

    upgrade = kubeadm_config.upgrade_document(where, Version(1, 34, 3), {})

    assert (upgrade["apply"], upgrade["node"]) == ({"ignorePreflightErrors": ignored}, {})


@pytest.mark.parametrize(
    ("minor", "kubelet", "ignored"),
    [(35, {"failCgroupV1": False}, ["SystemVerification"]), (34, {"failCgroupV1": False}, None), (35, {}, None)],
)
def test_kubeadm_accepts_cgroup_v1_where_the_kubelet_does(minor, kubelet, ignored):
    where, target = site(cluster=replace(CLUSTER, kubelet_configuration=kubelet)), Version(1, minor, 1)

    join = kubeadm_config.join_document(where, replace(HOST, target_version=target), {}, "token", None)
    upgrade = kubeadm_config.upgrade_document(where, target, {})

    for section in (join["nodeRegistration"], upgrade["apply"], upgrade["node"]):
        assert section.get("ignorePreflightErrors") == ignored


@pytest.mark.parametrize(("patches", "flags"), [({}, []), ({"patches": {"directory": "/p"}}, ["--patches=/p"])])
def test_the_kubelet_phase_gets_its_patches_by_the_flag_that_every_release_has(patches, flags):
    upgrade = kubeadm_config.upgrade_document(site(cluster=CLUSTER), Version(1, 31, 4), patches)

    assert kubeadm_config.kubelet_phase(upgrade) == ["upgrade", "node", "phase", "kubelet-config", *flags]
