"""Joining over each way of reaching Windows, and on hosts with unusual names and adapters."""

import json

import pytest

from tests.integration.upgrading import nodes
from tests.integration.windows_hosts import state
from tests.lab.api import is_ready

pytestmark = pytest.mark.slow

LAB = ("--linux", "0", "--windows", "0")
HOST = "win-41"
ADAPTERS = {
    "adapter_names": ["R\N{LATIN SMALL LETTER E WITH ACUTE}seau d'entreprise", "\N{KATAKANA LETTER I}-2"],
    "second_address": "192.168.50.11/24",
}


class Site:
    """One Windows host, with inventory variables of its own."""

    def __init__(self, lab, folder):
        self.lab, self.inventory = lab, folder / "site.yml"

    def set(self, **variables):
        self.inventory.write_text(json.dumps({"kube_windows": {"hosts": {HOST: variables}}}))

    def join(self):
        return self.lab.playbook("join-windows.yml", "--inventory", self.inventory).succeeded()

    def remove(self):
        answers = ("-e", f"node={HOST}", "-e", "skip_confirmation=yes")
        self.lab.playbook("remove-node.yml", "--inventory", self.inventory, *answers).succeeded()


@pytest.fixture
def site(lab, tmp_path):
    with lab.guest(HOST) as own:
        yield Site(own, tmp_path)
    lab.kubectl("delete", "node", "win-app01", "--ignore-not-found")


def ready_address(lab, name):
    assert is_ready(lab.get("node", name))
    return next(entry["address"] for entry in nodes(lab)[name]["status"]["addresses"] if entry["type"] == "InternalIP")


def basic_over_https(lab):
    return {"ansible_port": 5986, "ansible_winrm_transport": "basic", "ansible_winrm_server_cert_validation": "ignore"}


def psrp(lab):
    return {"ansible_connection": "psrp", "ansible_psrp_protocol": "http", "ansible_psrp_auth": "ntlm"}


def ssh(lab):
    key = lab.path / "state/windows-key"
    key.unlink(missing_ok=True)
    lab.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    lab.remake(HOST, ssh_key=key.with_suffix(".pub").read_text())
    return {
        "ansible_connection": "ssh",
        "ansible_shell_type": "cmd",
        "ansible_port": 22,
        "ansible_password": None,
        "ansible_ssh_private_key_file": str(key),
        "ansible_ssh_args": "-F none -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=error",
    }


@pytest.mark.parametrize("connection", [basic_over_https, psrp, ssh])
def test_host_joins_reruns_unchanged_and_leaves(lab, site, connection):
    site.set(**connection(lab))
    site.join()
    assert ready_address(lab, HOST) == lab.address(HOST)

    before = lab.calls()[HOST]
    assert site.join().changed == set()
    assert lab.calls()[HOST] == before + 1

    site.remove()
    left = state(lab, HOST)
    assert (HOST in nodes(lab), "kubelet" in left["services"], left["hns"]["networks"]) == (False, False, [])


def test_route_to_the_api_server_beats_the_default_route_and_the_name_is_lowered(lab, site):
    lab.remake(HOST, computer_name="WIN-APP01", **ADAPTERS)
    site.set()
    site.join()
    assert ready_address(lab, "win-app01") == lab.address(HOST)
    assert state(lab, HOST)["hns"]["networks"][0]["ManagementIP"] == lab.address(HOST)
    assert site.join().changed == set()


@pytest.mark.parametrize("choice", [{"ip": "192.168.50.11"}, {"kube_node_cidr": "192.168.50.0/24"}], ids=str)
def test_inventory_chooses_the_other_adapter(lab, site, choice):
    lab.remake(HOST, **ADAPTERS)
    site.set(**choice)
    site.join()
    assert ready_address(lab, HOST) == "192.168.50.11"
    assert state(lab, HOST)["hns"]["networks"][0]["ManagementIP"] == "192.168.50.11"
