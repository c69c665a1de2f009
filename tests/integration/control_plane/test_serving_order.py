"""Serving certificates are turned on and off on the fleet in memory, by runs that are killed on the way."""

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths

from tests.oracle.pairs import Pair
from tests.oracle.settings import ALL, FLANNEL
from tests.unit.oracle.verdicts import Oracle

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("is_on", [True, False])
def test_api_server_never_verifies_a_kubelet_that_signs_for_itself(tmp_path, is_on):
    oracle, both = (
        Oracle(tmp_path),
        [{ALL: {"kubelet_rotate_server_certificates": each}} for each in (not is_on, is_on)],
    )
    steps = oracle.changed(FLANNEL, Pair(*both)).steps_taken
    for kill_at in (*range(2, steps, steps // 4), steps - 1):
        fleet = oracle.built(FLANNEL, both[0])
        fleet.apply(both[1], kill_at)
        has = {name: str(host.reading()) for name, host in fleet.hosts.items()}
        if "kubelet-certificate-authority" in fleet.hosts["cp-1"].files[f"{paths.MANIFESTS}/kube-apiserver.yaml"]:
            assert [name for name in has if "'serverTLSBootstrap': True" not in has[name]] == []
        fleet.apply(both[1])
        assert oracle.problems(fleet, both[1]) == [], f"killed after {kill_at} steps"
