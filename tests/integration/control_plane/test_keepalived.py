"""Debian's keepalived with the product's files, on a network of its own. The API servers are stand-ins."""

from __future__ import annotations

import shutil

import pytest

from tests.integration.throwaway import report_of
from tests.lab.setup import debian, keepalived

pytestmark = pytest.mark.slow
VIP, VIP6 = "10.99.0.100", "fd99::100"
TWIN, SIBLING, CLASHING = "10.99.1.100", "10.99.0.102", "10.99.100.100"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    extra = tmp_path_factory.mktemp("extra")
    shutil.copytree(keepalived.ensure(), extra / "packages")
    return report_of(tmp_path_factory.mktemp("root"), f"{extra}:{debian.ROOTFS}", "tests.integration.keepalived_hosts")


def test_address_that_is_in_use_is_refused(report):
    assert report["free"] == ""
    assert "which is in use" in report["a host's"]
    assert "this host has it" in report["its own"]


def test_host_takes_part_only_if_it_hears_the_one_that_holds_the_address(report):
    assert (report["heard"], report["heard over IPv6"]) == (VIP, VIP6)
    assert "let VRRP (IP protocol 112" in report["not heard"]


def test_one_host_holds_it_beside_other_clusters_and_one_that_would_clash_is_refused(report):
    assert report["others"][TWIN] == report["others"][SIBLING] == ""
    assert f"the same VRRP group and number as {VIP}" in report["others"][CLASHING]
    assert report["at rest"][VIP] == ["a"]
    assert report["at rest"][TWIN] == report["at rest"][SIBLING] == ["twin"]
    assert len(report["at rest"][VIP6]) == 1


def test_address_is_not_taken_for_the_hosts_own(report):
    assert report["own addresses"] == ["10.99.0.11/16", "fd99::11/64"]
    assert "deprecated" in report["shown"]


def test_address_leaves_a_host_that_is_unready_off_or_shutting_down_and_does_not_return(report):
    assert None not in (report["API server unready"], report["power cut"], report["shutdown"])
    assert report["stays"]


def test_address_stays_where_no_api_server_is_ready(report):
    assert report["none ready"]


def test_endpoint_is_tried_with_the_clusters_ca(report):
    tried = report["reach"]
    assert (tried["address"], tried["name to come"]) == (None, None)
    assert "IP address mismatch" in tried["no such name"]
    assert "would let go" in tried["leaving"]
