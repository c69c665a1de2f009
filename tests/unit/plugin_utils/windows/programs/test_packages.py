"""Each address is the one that the project's own release scripts give the file."""

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.downloads import Mirrors
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.programs.packages import package


@pytest.mark.parametrize(
    ("tag", "in_name"),
    [
        ("v1.5.1-flannel3", "v1.5.1-flannel3"),
        ("v1.8.0-flannel1", "v1.8.0-flannel1"),
        ("v1.8.0-flannel2", "v1.8.0"),
        ("v1.9.0-flannel1", "v1.9.0"),
        ("v1.9.1-flannel3", "v1.9.1"),
    ],
)
def test_flannels_cni_archive_lost_the_tags_suffix_from_its_name(tag, in_name):
    download = package("flannel-cni", Version.parse(tag), Mirrors()).download

    folder = f"https://github.com/flannel-io/cni-plugin/releases/download/{tag}"
    assert download.url == f"{folder}/cni-plugin-flannel-windows-amd64-{in_name}.tgz"
    assert download.checksum_url == f"{download.url}.sha256"
