"""A variable that cannot be read blocks only the work that needs it."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible.errors import AnsibleUndefinedVariable
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.inventory.variables import host_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import jobs
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.settings import ControlPlaneSettings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.site import read_site

from tests.unit.plugin_utils.linux.test_situation import BARE, NODE, VALID, member, site

FOR_A_CLUSTER = [
    {"kube_network_plugin": "cilium"},
    {"flannel_backend_type": "wireguard"},
    {"kube_pods_subnet": "{{ undefined }}"},
    {"kube_control_plane_endpoint": "https://api"},
]
FOR_A_NODE = [
    {"preinstall_selinux_state": "disabled"},
    {"containerd_version": "latest"},
    {"containerd_registries_mirrors": "docker.io"},
]


def template(value):
    if value == "{{ undefined }}":
        raise AnsibleUndefinedVariable("'undefined' is undefined")
    return value


TEMPLAR = SimpleNamespace(template=template)


@pytest.fixture(autouse=True)
def _valid_certificates(monkeypatch):
    monkeypatch.setattr(jobs, "credentials_of", lambda *_arguments: VALID)


def look(facts, job, variables, cluster):
    return jobs.look(facts, read_site(variables, TEMPLAR, cluster), job, now=0).host


@pytest.mark.parametrize("variables", FOR_A_NODE[1:])
@pytest.mark.parametrize("job", ["cluster", "upgrade"])
def test_a_setting_of_the_runtime_is_not_taken_for_dropped_and_blocks_no_removal(job, variables):
    assert look(member(), "reset", variables, site(NODE).cluster).joined
    assert look(replace(member(), kubespray=True), job, variables, site(NODE).cluster).joined
    with pytest.raises(Refusal, match=next(iter(variables))):
        look(member(), job, variables, site(NODE).cluster)


@pytest.mark.parametrize("variables", FOR_A_CLUSTER + FOR_A_NODE[:1])
@pytest.mark.parametrize("job", ["cluster", "join", "upgrade", "reset", "none"])
def test_a_setting_that_only_a_build_needs_blocks_nothing_on_a_node(job, variables):
    assert look(member(), job, variables, site(NODE, version="1.34.3").cluster).needs_roll


@pytest.mark.parametrize("variables", FOR_A_CLUSTER)
def test_a_setting_for_a_new_cluster_blocks_only_that(variables):
    assert look(BARE, "cluster", variables, site().cluster).needs_join
    with pytest.raises(Refusal, match=next(iter(variables))):
        look(BARE, "cluster", {**variables, "kube_version": "1.34.3"}, None)


@pytest.mark.parametrize("variables", FOR_A_NODE)
def test_a_setting_for_a_new_node_blocks_its_join_but_no_upgrade_that_passes_it_over(variables):
    assert not look(BARE, "upgrade", variables, site().cluster).steps
    with pytest.raises(Refusal, match=next(iter(variables))):
        look(BARE, "cluster", variables, site().cluster)


@pytest.mark.parametrize("variables", [{"kube_bundle": "/no/such/folder"}, {"kubeadm_patches": "none"}])
def test_a_setting_that_an_upgrade_needs_blocks_it_but_no_removal(variables):
    assert look(member(), "reset", variables, site(NODE).cluster).joined
    with pytest.raises(Refusal, match=next(iter(variables))):
        look(member(), "upgrade", variables, site(NODE).cluster)


def test_a_control_plane_host_needs_the_endpoint_to_join():
    variables = {"kube_control_plane_endpoint": "https://api", "group_names": ["kube_control_plane"]}
    with pytest.raises(Refusal, match="kube_control_plane_endpoint"):
        look(BARE, "cluster", variables, site().cluster)


def test_what_names_the_node_blocks_every_job():
    with pytest.raises(Refusal, match=r"^ip "):
        read_site({"ip": "eth0"}, TEMPLAR, None)


def test_the_folder_of_snapshots_is_read_beside_a_network_that_is_not_ours():
    variables = {"kube_network_plugin": "cilium", "etcd_backup_prefix": "/srv"}

    assert (
        host_settings(ControlPlaneSettings, variables, TEMPLAR, only=["etcd_backup_prefix"]).etcd_backup_prefix
        == "/srv"
    )
