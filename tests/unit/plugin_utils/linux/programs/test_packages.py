from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.downloads import Mirrors
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.programs.packages import releases
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.settings import LinuxSettings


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
