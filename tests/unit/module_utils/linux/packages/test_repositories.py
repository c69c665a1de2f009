from __future__ import annotations

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.packages.repositories import (
    package_version,
    pointed_at,
    relocked,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version

TARGET = Version(1, 34, 3)
ONE_LINE = "deb [signed-by=/etc/apt/keyrings/kubernetes.gpg] https://pkgs.k8s.io/core:/stable:/v1.{0}/deb/ /\n"
DEB822 = "Types: deb\nURIs: https://mirror.example.com/k8s/core/stable/v1.{0}/deb\nSuites: /\n"
REPO = """[kubernetes]
name=Kubernetes
baseurl=https://pkgs.k8s.io/core:/stable:/v1.{0}/rpm/
enabled=1
gpgcheck=1
gpgkey=https://pkgs.k8s.io/core:/stable:/v1.{0}/rpm/repodata/repomd.xml.key
exclude=kubelet kubeadm kubectl cri-tools kubernetes-cni
"""


@pytest.mark.parametrize("form", [ONE_LINE, DEB822, REPO])
def test_only_the_minor_changes_in_a_repositorys_file(form):
    sources = {"kubernetes": form.format(33), "debian": "deb http://mirror.example.com/debian bookworm main\n"}

    assert pointed_at(sources, TARGET) == {"kubernetes": form.format(34)}


@pytest.mark.parametrize(
    "switched_off",
    ["# " + ONE_LINE.format(34), DEB822.format(34) + "Enabled: no\n", REPO.format(34).replace("d=1", "d=0")],
)
def test_an_entry_that_is_switched_off_does_not_count(switched_off):
    assert pointed_at({"off": switched_off, "on": ONE_LINE.format(33)}, TARGET) == {"on": ONE_LINE.format(34)}


@pytest.mark.parametrize(("before", "after"), [((33, 34), (33, 34)), ((32, 33), (32, 34))])
def test_a_host_that_lists_several_minors_never_lists_one_twice(before, after):
    assert pointed_at({"k": "".join(map(ONE_LINE.format, before))}, TARGET) == {
        "k": "".join(map(ONE_LINE.format, after))
    }


def test_cri_os_repository_is_not_kubernetes():
    cri_o = "deb https://download.opensuse.org/repositories/isv:/cri-o:/stable:/v1.34/deb/ /\n"

    assert pointed_at({"cri-o": cri_o, "k": ONE_LINE.format(33)}, TARGET) == {"k": ONE_LINE.format(34)}


def test_the_newest_build_of_exactly_that_release_is_chosen_unless_one_is_installed():
    offered = ["1.34.30-1.1", "1.34.3-2.1", "1.34.3-10.1", "1.34.2-1.1"]

    assert package_version(offered, TARGET) == "1.34.3-10.1"
    assert package_version(offered, TARGET, installed="1.34.3-2.1") == "1.34.3-2.1"
    assert package_version(offered, Version(1, 34, 4)) is None


def test_version_locks_move_with_their_packages_and_others_stay():
    others = "# Added lock on Tue\nkubelet-extras-0:2.0-1.*\n!kubelet-0:1.34.0-150500.1.1.*\n"

    moved = relocked(
        others + "kubelet-0:1.33.4-150500.1.1.*\n", {"kubelet": "1.34.3-150500.1.1", "kubectl": "1.34.3-1"}
    )

    assert moved == others + "kubelet-0:1.34.3-150500.1.1.*\n"
