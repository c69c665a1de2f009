"""Staging and installing with Debian's build of dnf and rpm, since the lab has no host of the RHEL family."""

from __future__ import annotations

import pytest

from tests.integration.throwaway import dnf_root, report_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return report_of(tmp_path_factory.mktemp("dnf"), dnf_root(), "tests.integration.dnf_host")


def test_staging_changes_neither_the_packages_nor_the_repository(report):
    assert report["methods"] == ["dnf"] * 3
    assert report["staged"] == report["before"]
    assert report["staged_kubeadm"] == "v1.34.3"


def test_a_missing_release_an_unsigned_package_and_a_missing_repository_are_refused(report):
    assert "has no kubeadm 1.34.9" in report["refusals"]["1.34.9"]
    assert "GPG check FAILED" in report["refusals"]["1.35.0"]
    assert "repository for 1.36 cannot be read" in report["refusals"]["1.36.0"]


def test_the_switch_needs_no_network_and_keeps_excludes_and_locks(report):
    assert report["switched"] == {
        "packages": ["kubeadm-1.34.3", "kubectl-1.34.3", "kubelet-1.34.3", "kubernetes-cni-1.7.1"],
        "repository": report["before"]["repository"].replace("v1.33", "v1.34"),
        "locks": ["kubeadm-0:1.34.3-150500.1.1.*", "kubelet-0:1.34.3-150500.1.1.*"],
    }


def test_the_previous_packages_go_back_with_no_network(report):
    assert report["rolled_back"]["packages"][:3] == ["kubeadm-1.33.4", "kubectl-1.33.4", "kubelet-1.33.4"]
