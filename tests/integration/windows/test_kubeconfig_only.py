"""No SSH to the control plane: the inventory holds Windows hosts and a kubeconfig, and nothing else."""

import json

import pytest
import yaml

from tests.integration.sites import CONTROL_PLANE_ONLY, HOST, NEW, OLD, assert_in_service, held, is_node

pytestmark = pytest.mark.slow
LAB = CONTROL_PLANE_ONLY


def test_kubeconfig_is_enough_to_join_upgrade_and_remove(lab, tmp_path):
    kubeconfig = tmp_path / "an admin's config"
    kubeconfig.write_text(lab.kubeconfig().read_text())
    with lab.guest(HOST) as own:
        given = yaml.safe_load(own.inventory.read_text())["all"]
        variables = {**given["vars"], "kube_kubeconfig": str(kubeconfig)}
        own.inventory = tmp_path / "inventory.json"
        groups = {"kube_windows": given["children"]["kube_windows"]}
        own.inventory.write_text(json.dumps({"all": {"vars": variables, "children": groups}}))

        own.playbook("join-windows.yml", "-e", f"kube_version={OLD}").succeeded()
        assert_in_service(own, OLD)

        own.playbook("upgrade-cluster.yml", "-e", f"kube_version={NEW}", "-e", "skip_confirmation=yes").succeeded()
        assert_in_service(own, NEW)

        own.playbook("remove-node.yml", "-e", f"node={HOST}", "-e", "skip_confirmation=yes").succeeded()
        assert not is_node(own)
        assert "kubelet" not in held(own)["services"]
