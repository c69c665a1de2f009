import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.node.eviction import reserved_bytes

GIB = 2**30


@pytest.mark.parametrize(
    ("configuration", "flags", "gib"),
    [
        ({}, [], 30),
        ({"evictionHard": {"memory.available": "1Gi"}}, [], 0),
        ({"evictionHard": {"nodefs.available": "5%", "imagefs.available": None}}, [], 10),
        ({"evictionHard": {"nodefs.available": "2.5%", "imagefs.available": "8Gi"}}, [], 8),
        ({"evictionHard": {"nodefs.available": "1024Mi", "imagefs.available": "100%"}}, [], 1),
        ({"evictionHard": {"nodefs.available": "5G"}}, [], 5e9 / GIB),
        ({"evictionSoft": {"nodefs.available": "20%"}}, [], 40),
        ({}, ["--v=2", "--eviction-hard=memory.available<1Gi,nodefs.available<3Gi"], 3),
    ],
)
def test_highest_threshold_of_the_disk_counts(configuration, flags, gib):
    assert reserved_bytes(200 * GIB, configuration, flags) == gib * GIB


def test_threshold_of_another_disk_does_not():
    assert reserved_bytes(200 * GIB, {}, [], ["nodefs.available"]) == 20 * GIB
