from __future__ import annotations

import tomllib
from pathlib import Path

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import files, host_files
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.kubelet_flags import UNIT, flags_by_place
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.resetting import without_cluster_rules
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.runtime_programs import releases
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.settings import LinuxSettings
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.downloads import Mirrors
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version


def test_containerd_2_gets_its_own_layout():
    config = tomllib.loads(
        host_files.containerd_config(Version(2, 3, 4), "r/pause:3.10", True, {"root": "/data"}, {"config_path": "/c"})
    )

    runtime = config["plugins"]["io.containerd.cri.v1.runtime"]["containerd"]["runtimes"]["runc"]
    assert (config["version"], config["root"]) == (3, "/data")
    assert config["plugins"]["io.containerd.cri.v1.images"]["pinned_images"]["sandbox"] == "r/pause:3.10"
    assert config["plugins"]["io.containerd.cri.v1.images"]["registry"] == {"config_path": "/c"}
    assert runtime["options"] == {"SystemdCgroup": True}


@pytest.mark.parametrize(("major", "extra"), [(1, {}), (2, {"version": 2})])
def test_the_old_layout_is_written_for_containerd_1_or_on_request(major, extra):
    config = tomllib.loads(host_files.containerd_config(Version(major, 7, 0), "r/pause:3.10", False, extra, {}))

    assert config["plugins"]["io.containerd.grpc.v1.cri"]["sandbox_image"] == "r/pause:3.10"


@pytest.mark.parametrize(
    ("config", "stays"),
    [
        ("  SystemdCgroup = true\n", True),
        ("  SystemdCgroup = false\n", False),
        ("# SystemdCgroup = true\n", False),
        ('disabled_plugins = ["cri"]\nSystemdCgroup = true\n', False),
    ],
)
def test_somebody_elses_containerd_settings_stay_if_they_serve_the_kubelet(config, stays):
    assert host_files.serves_kubernetes(config, systemd_cgroups=True) == stays


def test_containerds_data_stays_where_it_was():
    assert host_files.data_folders('root = "/data"\n#state = "/x"\n[plugins]\nroot = "/no"\n') == {"root": "/data"}


def test_swap_is_commented_out_and_comes_back_as_it_was():
    fstab = (
        "UUID=1 / ext4 defaults 0 1\n/swap.img\tnone\tswap\tsw 0 0\n#/old none swap sw 0 0\n/dev/b /swap xfs rw 0 0\n"
    )

    without = host_files.fstab_without_swap(fstab)

    assert [line.split()[1] for line in without.splitlines() if not line.startswith("#")] == ["/", "/swap"]
    assert host_files.fstab_without_swap(without) == without
    assert host_files.fstab_with_swap(without) == fstab


def test_arm64_with_an_old_glibc_gets_the_files_that_upstream_publishes_for_it():
    found = releases(LinuxSettings(crictl_version=Version(1, 36, 0)), Mirrors(github_url="G"), "arm64", (2, 34))

    assert [(release.download.path, release.download.checksum_url.rpartition("/")[2]) for release in found] == [
        (
            "containerd/containerd/releases/download/v2.3.4/containerd-static-2.3.4-linux-arm64.tar.gz",
            "containerd-static-2.3.4-linux-arm64.tar.gz.sha256sum",
        ),
        ("opencontainers/runc/releases/download/v1.4.3/runc.arm64", "runc.sha256sum"),
        (
            "containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-arm64-v1.9.1.tgz",
            "cni-plugins-linux-arm64-v1.9.1.tgz.sha256",
        ),
        (
            "kubernetes-sigs/cri-tools/releases/download/v1.36.0/crictl-v1.36.0-linux-arm64.tar.gz",
            "crictl-v1.36.0-linux-arm64.tar.gz.sha256",
        ),
    ]


def test_flags_are_found_wherever_systemd_takes_them_from():
    unit = {
        "ExecStart": "{ path=/usr/bin/kubelet ; argv[]=/usr/bin/kubelet --v=2 $EXTRA ; ignore_errors=no }",
        "Environment": '"ARGS=--config=/a--b --cloud_config /c"',
        "EnvironmentFiles": "/etc/sysconfig/kubelet (ignore_errors=yes)\n/absent (ignore_errors=yes)",
    }
    texts = {"/etc/sysconfig/kubelet": "# EXTRA=--old\nEXTRA=--max-pods=9\n"}

    assert flags_by_place(unit, texts.get) == {
        UNIT: ["--cloud-config", "--config", "--v"],
        "/etc/sysconfig/kubelet": ["--max-pods"],
    }


def test_a_reset_keeps_the_firewall_rules_of_others():
    theirs = ["*filter", ":INPUT DROP [0:0]", ":DOCKER - [0:0]", "-A INPUT -p tcp --dport 22 -j ACCEPT", "COMMIT"]
    ours = [":KUBE-FIREWALL - [0:0]", "-A INPUT -j KUBE-FIREWALL", "-A FLANNEL-FWD -j ACCEPT"]

    assert without_cluster_rules("\n".join([*theirs[:4], *ours, theirs[4]])).splitlines() == theirs


def test_mounts_are_found_by_their_path_deepest_first(tmp_path):
    points = ["kubelet", "kubelet/my\\040volume", "kubelet/my\\040volume/inner", "kubelet-other/x"]
    table = "".join(f"36 35 98:0 / {tmp_path}/{point} rw - ext4 /dev/a rw\n" for point in points)
    (tmp_path / "link").symlink_to(tmp_path / "kubelet")

    found = files.mounts_below(tmp_path / "link", table)

    assert [point.relative_to(tmp_path) for point in found] == [
        Path("kubelet/my volume/inner"),
        Path("kubelet/my volume"),
    ]


def test_deletion_follows_no_link(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/file").write_text("precious")
    (tmp_path / "pods").mkdir()
    (tmp_path / "pods/volume").symlink_to(tmp_path / "data")
    (tmp_path / "link").symlink_to(tmp_path / "data")

    files.remove(tmp_path / "pods")
    files.remove(tmp_path / "link")

    assert [path.name for path in tmp_path.rglob("*")] == ["data", "file"]
