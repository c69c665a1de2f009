import shutil
from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.node.disks import Disk, disk_of

from tests.unit.plugin_utils.linux.test_situation import BARE, NOBODY, NODE, VALID, member, problems, site

GIB = 2**30


def disks(kubelet_gib, images_gib):
    return {
        "nodefs.available": Disk("/var/lib/kubelet", kubelet_gib * GIB, 100 * GIB),
        "imagefs.available": Disk("/var/lib/containerd", images_gib * GIB, 100 * GIB),
    }


@pytest.mark.parametrize(
    ("free", "said"),
    [
        ((9, 50), "/var/lib/kubelet has 9.0 GiB free, and needs 10.0: the kubelet evicts pods below 10.0"),
        ((14, 14), "/var/lib/containerd has 14.0 GiB free, and needs 15.0: the kubelet evicts pods below 15.0"),
        ((5, 5), "/var/lib/containerd has 5.0 GiB free"),
    ],
)
def test_host_that_would_have_disk_pressure_from_its_first_minute_is_refused_once(free, said):
    (problem,) = problems(replace(BARE, disks=disks(*free)), NOBODY, site(), "join").splitlines()
    assert said in problem


def test_disks_above_their_thresholds_pass():
    assert problems(replace(BARE, disks=disks(11, 16)), NOBODY, site(), "join") == ""


def test_thresholds_that_the_operator_chose_count():
    full, usual = replace(BARE, disks=disks(8, 8)), site()
    shared = replace(usual.cluster, kubelet_configuration={"evictionHard": {"nodefs.available": "5Gi"}})
    patch = {"target": "kubeletconfiguration", "patch": {"evictionHard": {"nodefs.available": "5Gi"}}}
    assert problems(full, NOBODY, replace(usual, cluster=shared), "join") == ""
    assert problems(full, NOBODY, site(kubeadm_patches=[patch]), "join") == ""


def test_node_that_must_join_again_is_not_refused_for_the_disk_that_its_images_fill():
    lapsed = member(disks=disks(14, 14), has_own_certificate=False)
    assert "GiB" not in problems(lapsed, replace(VALID, usable=False), site(NODE), "join")


def test_folder_that_is_yet_to_be_made_is_on_its_parents_disk(tmp_path):
    assert disk_of(tmp_path / "lib" / "kubelet").total_bytes == shutil.disk_usage(tmp_path).total
