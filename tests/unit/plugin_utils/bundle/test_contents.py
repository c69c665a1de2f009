import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.records import dump, load
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.downloads import Mirrors
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.bundle.contents import (
    BundleSettings,
    Contents,
    along_the_route,
    linux_contents,
    windows_contents,
)
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.settings import (
    ControlPlaneSettings,
    LinuxSettings,
)
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.networks.settings import AddonSettings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.settings import WindowsSettings

KUBELET = "release/v1.34.3/bin/windows/amd64/kubelet.exe"


def windows(**variables):
    return windows_contents(read_settings(WindowsSettings, {"kube_version": "1.34.3", **variables}))


def linux(**variables):
    kinds = (LinuxSettings, ControlPlaneSettings, Mirrors, BundleSettings, AddonSettings)
    return linux_contents(*(read_settings(kind, {"kube_version": "v1.34.3", **variables}) for kind in kinds))


def names(contents):
    return {file.path.rpartition("/")[2] for file in contents.files}


def test_the_releases_on_the_way_are_bundled_too():
    variables = {"kube_version": "1.34.3", "kube_route_versions": ["1.33.4", "1.34.1", "1.35.2", "1.30.1"]}
    found = map(windows_contents, along_the_route(read_settings(WindowsSettings, variables)))
    kubelets = [file.path for each in found for file in each.files if file.path.endswith("kubelet.exe")]
    assert [path.split("/")[2] for path in kubelets] == ["v1.34.3", "v1.33.4"]


def test_windows_gets_every_program_of_a_node():
    assert names(windows(containerd_version="2.2.1", cni_version="1.9.1", flannel_cni_version="1.9.1-flannel3")) == {
        *("kubeadm.exe", "kubelet.exe", "kube-proxy.exe", "kube-log-runner.exe", "flanneld.exe"),
        *("containerd-2.2.1-windows-amd64.tar.gz", "crictl-v1.34.0-windows-amd64.tar.gz"),
        *("cni-plugins-windows-amd64-v1.9.1.tgz", "cni-plugin-flannel-windows-amd64-v1.9.1.tgz"),
    }


def test_linux_gets_both_builds_of_containerd_for_each_architecture():
    found = names(linux(kube_bundle_architectures="AMD64, arm64", containerd_version="2.2.1"))
    assert {name for name in found if "containerd" in name} == {
        f"containerd{build}-2.2.1-linux-{architecture}.tar.gz"
        for build in ("", "-static")
        for architecture in ("amd64", "arm64")
    }


def test_paths_do_not_depend_on_the_mirror_and_hold_none_of_its_secrets():
    mirrors = {"dl_k8s_io_url": "https://me:secret@files.test/k8s", "github_url": "http://files.test/hub"}
    assert (windows(**mirrors), linux(**mirrors)) == (windows(), linux())


def test_pinned_file_still_gets_a_checksum_file():
    files = {file.path: file for file in windows(kube_checksums={KUBELET: "a" * 64}).files}
    kubelet = files[f"dl.k8s.io/{KUBELET}"]
    assert (kubelet.pinned, kubelet.checksum_path) == ("a" * 64, f"dl.k8s.io/{KUBELET}.sha256")


def test_images_are_named_as_hosts_will_ask_for_them():
    images = windows(
        kube_image_repo="images.test/k8s",
        kube_windows_host_process_image="images.test/base:1",
        kube_windows_prepull_images="images.test/app:2",
    ).images
    assert images[0].startswith("images.test/k8s/pause:")
    assert images[1:] == ["images.test/base:1", "images.test/app:2"]


def test_calico_brings_its_manifest_and_images_in_place_of_flannels():
    both = (linux(kube_network_plugin="calico"), windows(kube_network_plugin="calico"))
    assert "tigera-operator.yaml" in names(both[0])
    assert any("calico/node-windows:" in image for image in both[1].images)
    assert "flannel" not in str(both)


def test_contents_survive_the_way_between_tasks():
    assert load(Contents, dump(windows())) == windows()


@pytest.mark.parametrize(
    ("listing", "variables", "reason"),
    [
        (windows, {"kube_version": None}, "kube_version is not set"),
        (linux, {"kube_version": "1.20.1"}, "the oldest that is supported"),
        (linux, {"kube_bundle_architectures": "x86"}, "amd64, arm64"),
        (windows, {"flannel_version": "0.99.0"}, "v0.99.0/flanneld.exe' to kube_checksums"),
    ],
)
def test_what_cannot_be_bundled_is_refused(listing, variables, reason):
    with pytest.raises(Refusal, match=reason):
        listing(**variables)
