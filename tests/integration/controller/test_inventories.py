"""Inventories as people write them. These runs contact no host, and need no lab."""

from __future__ import annotations

import base64
import json
import re
import textwrap
from pathlib import Path

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.integration.local_runs import run_locally
from tests.lab.api import EVERY_TASK
from tests.lab.layout import REPOSITORY

SHOW = Path(__file__).parents[1] / "files/show_settings.yml"
PASSWORD = 'it\'s "$a" `b` caf\N{LATIN SMALL LETTER E WITH ACUTE}#1'
# Should a check ever let a playbook go on, its SSH ends before it reaches anything.
ENVIRONMENT = {"ANSIBLE_SSH_EXECUTABLE": "false"}

CLEAN = f"""
kube_control_plane:
  hosts: {{CP1.Corp.Example: }}
kube_node:
  hosts: {{192.0.2.20: }}
kube_windows:
  hosts: {{WIN-1: }}
  vars:
    ansible_connection: winrm
    ansible_password: {json.dumps(PASSWORD)}
    kube_windows_allow_reboot: false
    kube_proxy_windows_mode: service
    node_labels: {{pool: batch, gpu: "true"}}
    node_taints: ["os=windows:NoSchedule", "slow:NoExecute"]
all:
  vars:
    ansible_user: admin
    kube_version: 1.34.3
    no_proxy: [a.example, b.example]
    https_proxy: http://me:secret@proxy.example:3128
    drain_timeout: 300
    kube_canary_confirm: false
"""

AS_PEOPLE_WRITE = """
[kube-master]
CP1.Corp.Example  # also a worker

[kube-node]
CP1.Corp.Example
192.0.2.20
WIN-1

[windows]
WIN-1 kube_windows_allow_reboot=false node_labels="pool=batch, gpu=true"

[windows:vars]
kube_windows_group = windows
ansible_connection=winrm
kube_proxy_windows_mode=Service
node_taints=os=windows:noschedule, slow:NoExecute
kube_canary_confirm="no"
"""

MISTAKES = r"""
[kube_control_plane]
cp-1

[kube_windows]
good ansible_connection=winrm kube_max_unavailible=1
unset
domain ansible_connection=winrm ansible_user='CORP\svc'
kerberos ansible_connection=winrm ansible_host=192.0.2.1 ansible_winrm_transport=kerberos
number ansible_connection=winrm kube_version=1.30
undefined ansible_connection=winrm kube_version="{{ nowhere }}"
comment

[commented]
comment

[commented:vars]
ansible_connection=winrm # not psrp
ansible_user=admin ; ours
"""


def run(playbook, inventory, *arguments, **environment):
    return run_locally(playbook, "-i", inventory, *arguments, **ENVIRONMENT, **environment)


def shown(play):
    records = (json.loads(base64.b64decode(text)) for text in re.findall(r"SETTINGS\s+([\w+/=]{99,})", play.output))
    return {record["host"]: record for record in records}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def vaulted(text):
    encrypted = VaultLib([("default", VaultSecret(b"open sesame"))]).encrypt(text).decode()
    return "!vault |\n" + textwrap.indent(encrypted, "  ")


def test_example_inventory_is_read_without_a_warning():
    play = run(SHOW, "inventory").succeeded()
    assert shown(play)["win-2"]["fleet"] == [["cp-1"], ["linux-1"], ["win-1", "win-2"]]
    assert "warning" not in play.output.lower()


def test_production_example_is_read_without_a_warning_and_turns_each_capability_on():
    play = run(SHOW.with_name("show_areas.yml"), "examples/production").succeeded()
    assert "warning" not in play.output.lower()
    found = shown(play)
    for host in ("cp-1", "linux-1", "win-3"):
        assert (found[host]["kubelet_rotate_server_certificates"], found[host]["cloud_provider"]) == (True, "external")
        assert found[host]["containerd_storage_dir"].startswith("D:" if host == "win-3" else "/")
    assert found["cp-1"]["kube_vip_address"] == "192.0.2.10"
    for name in ("kube_windows_csi_proxy", "kube_windows_exporter", "kube_windows_firewall_ports", "provider_id"):
        assert found["win-3"][name], name
    files = (REPOSITORY / "examples/production/group_vars").iterdir()
    written = {name for file in files for name in yaml.safe_load(file.read_text()) if not name.startswith("ansible_")}
    assert written - {name for host in found.values() for name in host} == set()


def test_inventory_as_people_write_it_gives_what_the_clean_one_gives(tmp_path):
    clean = shown(run(SHOW, write(tmp_path / "clean/hosts.yml", CLEAN)).succeeded())
    assert clean["WIN-1"]["password"] == PASSWORD
    assert clean["WIN-1"]["windows"]["no_proxy"] == ["a.example", "b.example"]

    folder = tmp_path / "my site"
    cluster = (
        "\N{ZERO WIDTH NO-BREAK SPACE}kube_version: v1.34.3\nansible_user: admin\nno_proxy: a.example, b.example\n"
    )
    cluster += (
        f"ansible_become: true\nkube_proxy_mode: ipvs\nhttps_proxy: {vaulted('http://me:secret@proxy.example:3128')}"
    )
    write(folder / "group_vars/k8s_cluster/k8s-cluster.yml", cluster.replace("\n", "\r\n"))
    write(folder / "group_vars/kube_windows.yml", f"ansible_password: {vaulted(PASSWORD)}")
    play = run(
        SHOW,
        write(folder / "hosts.ini", AS_PEOPLE_WRITE.replace("\n", "\r\n")),
        *("-b", "-e", "drain_timeout=5m", "--limit", "WIN-1"),
        *("--vault-password-file", write(tmp_path / "key", "open sesame")),
    ).succeeded()
    assert shown(play) == clean
    assert not play.says("Did you mean")


@pytest.fixture(scope="module")
def mistakes(tmp_path_factory):
    return run(SHOW, write(tmp_path_factory.mktemp("mistakes") / "hosts.ini", MISTAKES))


@pytest.mark.parametrize(
    ("host", "cause"),
    [
        ("unset", "It has no connection settings for Windows"),
        ("domain", "ansible_user is a domain account"),
        ("kerberos", "It uses Kerberos with an IP address"),
        ("number", "kube_version is the number 1.3"),
        ("undefined", "kube_version cannot be read"),
        ("comment", "ansible_connection ends in a comment"),
        ("comment", "ansible_user ends in a comment"),
    ],
)
def test_host_with_a_mistake_is_refused_with_the_cause(mistakes, host, cause):
    assert mistakes.says(f"{host}: {cause}")
    assert host in mistakes.failed


def test_bad_hosts_fail_the_run_but_do_not_stop_the_good_one(mistakes):
    assert mistakes.code
    assert set(shown(mistakes)) == {"good"}


def test_near_miss_of_a_variable_gets_a_warning(mistakes):
    assert (
        "good: kube_max_unavailible is not a variable of this collection. Did you mean kube_max_unavailable?"
        in mistakes.unfolded
    )


@pytest.mark.parametrize("playbook", ["join-windows.yml", "upgrade-cluster.yml", "cluster.yml"])
def test_version_read_as_a_number_stops_a_playbook_in_its_first_play(tmp_path, playbook):
    play = run(playbook, write(tmp_path / "hosts.yml", CLEAN.replace("1.34.3", "1.30")), **EVERY_TASK)
    assert play.code
    times = play.unfolded.count("kube_version is the number 1.3, because an unquoted version")
    assert times in (1, 2)  # Not once a host.
    assert re.findall(r"^PLAY \[(.+)\]", play.output, re.MULTILINE) == ["Check the inventory"]


def test_become_that_is_forced_on_windows_hosts_is_refused():
    play = run(SHOW, REPOSITORY / "inventory", "-e", "ansible_become=true")
    assert (bool(play.code), play.says("ansible_become is on")) == (True, True)


@pytest.mark.parametrize("variable", ["ansible_become=true", "ansible_shell_type=powershell"])
def test_connection_settings_for_all_hosts_do_not_reach_the_controller(tmp_path, variable):
    hosts = f"""
        [kube_windows]
        win-1 ansible_connection=winrm ansible_user=admin ansible_password=secret
        [all:vars]
        {variable}
        ansible_become_user=nobody
        ansible_become_exe=false
        kube_kubeconfig={write(tmp_path / "kubeconfig", "")}
    """
    task = {"ping": None, "delegate_to": "{{ kube_fleet.access[0].host }}", "become": False}
    plays = [
        {"import_playbook": "mixedfleet.kubeadm.check_inventory"},
        {"hosts": "kube_windows", "gather_facts": False, "tasks": [task]},
    ]
    inventory = write(tmp_path / "hosts.ini", textwrap.dedent(hosts))
    run(write(tmp_path / "ping.yml", json.dumps(plays)), inventory, "--limit", "win-1").succeeded()


def test_reset_of_the_fleet_is_refused_when_one_node_was_meant(tmp_path):
    play = run("reset.yml", write(tmp_path / "hosts.yml", CLEAN), "-e", "node=WIN-1", **EVERY_TASK)
    assert play.code
    assert play.says("node names WIN-1, but reset.yml resets every selected host")
    assert "Ask for confirmation" not in play.output


def call_role(tmp_path, group, role, written):
    hosts = {"kube_control_plane": {"hosts": {"cp-1": None}}, "kube_windows": {"hosts": {"win-1": None}}}
    hosts["kube_windows"]["vars"] = {"ansible_connection": "winrm"}
    plays = [{"hosts": group, "gather_facts": False, "vars": written, "tasks": [{"import_role": role}]}]
    return run(write(tmp_path / "own.yml", json.dumps(plays)), write(tmp_path / "hosts.json", json.dumps(hosts)))


@pytest.mark.parametrize("role", ["windows_node", "control_plane_addons"])
def test_validation_of_a_role_lets_empty_values_through_and_shows_no_secret(tmp_path, role):
    empty = ("kube_windows_adopt", "kube_windows_min_free_gib", "kube_windows_calico_daemonset", "kube_windows_gmsa")
    written = {**dict.fromkeys(empty, ""), "kube_windows_allow_reboot": "sesame"}
    play = call_role(tmp_path, "kube_windows", {"name": f"mixedfleet.kubeadm.{role}"}, written)
    assert play.says("The cluster cannot be read")
    assert "sesame" not in play.output


def test_role_refuses_a_bad_value_in_our_words(tmp_path):
    role = {"name": "mixedfleet.kubeadm.control_plane", "tasks_from": "snapshot"}
    play = call_role(tmp_path, "kube_control_plane", role, {"etcd_backup_retention_count": "many"})
    assert play.says("cp-1: etcd_backup_retention_count is 'many'. Write a whole number.")
