from __future__ import annotations

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.inventory import mistakes
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.inventory.connections import (
    connection_problems,
    password_warning,
)
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.inventory.documented import documented_variables
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.inventory.groups import (
    InventorySettings,
    missing_memberships,
    sort_inventory,
)
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.inventory.speller import Speller
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.kubespray import catalogue

KNOWN = {variable.name for variable in documented_variables()}
GROUPS = {"kube_control_plane": ["cp"], "kube_node": ["cp", "linux"], "kube_windows": ["win"]}


def host(name, **variables):
    return mistakes.HostVariables(name, True, variables, variables)


def unknown_names(hosts):
    return mistakes.unknown_names({each.host: each.written for each in hosts})


def windows_problems(**given):
    variables = {f"ansible_{name}": value for name, value in {"connection": "winrm", **given}.items()}
    return " ".join(connection_problems("win-1.corp.example", True, variables))


def missing(groups, *sources, limit=("cp", "linux", "win")):
    return missing_memberships(sort_inventory(groups, limit, InventorySettings()), groups, sources)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("kube_verison", "kube_version"),
        ("kubeversion", "kube_version"),
        ("kube-version", "kube_version"),
        ("KUBE_VERSION", "kube_version"),
        ("k8s_version", "kube_version"),
        ("kubernetes_version", "kube_version"),
        ("node_label", "node_labels"),
        ("max_unavailable", "kube_max_unavailable"),
        ("kube_max_unavailible", "kube_max_unavailable"),
        ("kube_windows_proxy_mode", "kube_proxy_windows_mode"),
        ("kube_windows_defendr_exclusion", "kube_windows_defender_exclusions"),
        ("kube_drain_timeout", "drain_timeout"),
        ("IP", "ip"),
        ("containerd_registry_mirrors", "containerd_registries_mirrors"),
        ("kubeadm_patch", "kubeadm_patches"),
        ("kubelet_max_pod", "kubelet_max_pods"),
    ],
)
def test_near_miss_is_traced_to_our_variable(written, meant):
    assert Speller(KNOWN).meant(written) == meant


@pytest.mark.parametrize(
    "name",
    [
        "kube_pods_subnets",
        "kube_service_subnets",
        "kube_pods_subnet_ipv6",
        "kube_proxy_mode",
        "kube_network_plugin_multus",
        "kubeadm_version",
        "kubelet_version",
        "kubectl_localhost",
        "kube_vip_version",
        "crun_version",
        "crio_version",
        "runsc_version",
        "csi_version",
        "ip6",
        "id",
        "access_ip",
        "node_name",
        "nodes",
        "ftp_proxy",
        "additional_no_proxy",
        "drain_retries",
        "containerd_extra_args",
        "gcr_image_repo",
        "kubelet_node_custom_flags",
        "ansible_version",
    ],
)
def test_variables_of_kubespray_and_others_raise_no_alarm(name):
    assert Speller(KNOWN).meant(name) is None


def test_no_variable_of_kubesprays_is_taken_for_a_slip():
    assert unknown_names([host("win", **dict.fromkeys(catalogue.defaults().keys() - KNOWN))]) == []


def test_none_of_our_own_variables_is_taken_for_another():
    assert unknown_names([host("win", **dict.fromkeys(KNOWN, "1"))]) == []


def test_warning_is_given_once_for_a_whole_fleet():
    fleet = [host(f"win-{number}", node_label="a=b") for number in range(5000)]
    assert unknown_names(fleet) == [
        "win-0, win-1, win-2 and 4997 more: node_label is not a variable of this collection. Did you mean node_labels?"
    ]


def test_similar_name_beside_the_right_one_is_left_alone():
    assert unknown_names([host("win", k8s_version="1.34.3", kube_version="1.34.3")]) == []


def test_unknown_variable_with_our_prefix_gets_a_warning():
    (warning,) = unknown_names([host("win", kube_windows_colour="blue")])
    assert "kube_windows_colour is not a variable" in warning


def test_version_that_leaves_windows_behind_gets_a_warning():
    (warning,) = mistakes.version_warnings([host("cp", kube_version="1.34.3"), host("win")])
    assert warning.startswith("win: kube_version is not set, though it is for cp.")
    assert mistakes.version_warnings([host("cp"), host("win")]) == []


def test_mistyped_group_gets_a_warning_only_if_it_leaves_a_host_out():
    groups = {"kube-windows": ["win"], "kube_nodes": ["linux"], "etcd": ["db"]}
    assert mistakes.group_warnings(groups, {"linux"}) == [
        "The group kube-windows is not used, which leaves out win. Did you mean kube_windows?"
    ]


@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        ({"connection": "ssh"}, "set ansible_connection: winrm"),
        ({"connection": None}, "set ansible_connection: winrm"),
        ({"connection": ""}, "names no connection"),
        ({"connection": "winrm."}, "names no connection"),
        ({"connection": "WinRM"}, "Write winrm."),
        ({"winrm_transport": "NTLM"}, "Write ntlm."),
        ({"winrm_transport": "ntlm # note"}, "ansible_winrm_transport ends in a comment"),
        ({"port": "5985 ; http"}, "ansible_port ends in a comment"),
        ({"become": "true"}, "Do not set it with -e"),
        ({"user": "CORP\\svc"}, "Set ansible_winrm_transport to ntlm or kerberos"),
        ({"user": "svc@CORP.EXAMPLE", "winrm_transport": "basic"}, "Basic authentication cannot serve"),
        ({"connection": "psrp", "user": "CORP\\svc", "psrp_auth": "basic"}, "Set ansible_psrp_auth to ntlm"),
        ({"host": "192.0.2.1", "user": "svc@CORP.EXAMPLE"}, "set ansible_winrm_kerberos_hostname_override"),
        ({"host": "2001:db8::1", "winrm_transport": ["kerberos"]}, "Kerberos with an IP address"),
        ({"connection": "psrp", "host": "192.0.2.1", "psrp_auth": "kerberos"}, "ansible_psrp_negotiate_hostname"),
    ],
)
def test_connection_that_cannot_work_is_refused_with_the_remedy(given, remedy):
    assert remedy in windows_problems(**given)


@pytest.mark.parametrize(
    "given",
    [
        {"user": "Administrator", "host": "192.0.2.1"},
        {"user": ".\\admin", "winrm_transport": "basic"},
        {"user": "WIN-1\\admin"},
        {"user": "CORP\\svc", "winrm_transport": "ntlm", "host": "192.0.2.1"},
        {"user": "svc@CORP.EXAMPLE"},
        {"user": "svc@CORP.EXAMPLE", "host": "192.0.2.1", "winrm_kerberos_hostname_override": "win-1.corp.example"},
        {"winrm_transport": "kerberos,ntlm", "host": "192.0.2.1"},
        {"winrm_transport": "certificate"},
        {"connection": "ansible.builtin.psrp", "user": "CORP\\svc", "host": "192.0.2.1"},
        {"connection": "ssh", "shell_type": "powershell", "user": "CORP\\svc"},
        {"become": True, "become_method": "runas"},
        {"become": "false"},
    ],
)
def test_connection_that_can_work_is_accepted(given):
    assert windows_problems(**given) == ""


def test_winrm_host_outside_the_windows_group_is_refused():
    (problem,) = connection_problems("win-1", False, {"ansible_connection": "winrm"})
    assert "List a Windows host in kube_windows" in problem


@pytest.mark.parametrize("password", [83, "hunter2 # old"])
def test_password_that_was_probably_misread_gets_a_warning_that_does_not_show_it(password):
    warning = password_warning("ansible_password", password)
    assert "hunter2" not in warning and warning.startswith("ansible_password ")


def test_password_with_odd_characters_gets_no_warning():
    assert password_warning("ansible_password", "a#b;c $d `e 'f\" \N{LATIN SMALL LETTER E WITH ACUTE}") is None


def test_hosts_of_older_groups_are_put_into_ours():
    groups = {"kube-master": ["cp"], "kube-node": ["cp", "linux"]}
    assert missing(groups) == {"cp": ["kube_control_plane"], "linux": ["kube_node"]}


def test_clean_inventory_needs_no_regrouping(tmp_path):
    assert missing(GROUPS, str(tmp_path), "cp,win,") == {}


@pytest.mark.parametrize("entry", ["k8s_cluster", "k8s_cluster.yml"])
def test_whole_fleet_gets_the_variables_of_an_unlisted_k8s_cluster(tmp_path, entry):
    (tmp_path / "group_vars" / entry).mkdir(parents=True)
    (tmp_path / "hosts.ini").touch()
    assert missing(GROUPS, str(tmp_path / "hosts.ini")) == {name: ["k8s_cluster"] for name in ("cp", "linux", "win")}
    assert set(missing(GROUPS, str(tmp_path), limit=["win"])) == {"cp", "win"}
    assert missing({**GROUPS, "k8s_cluster": ["cp", "linux"]}, str(tmp_path)) == {}
