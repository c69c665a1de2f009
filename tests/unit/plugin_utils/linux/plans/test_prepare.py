from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import prepare, reset
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.proxies import Proxies
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.registries import Registries

from tests.unit.plugin_utils.linux.host import Host, kills, node
from tests.unit.plugin_utils.linux.test_situation import NODE, site

CONFIG = str(paths.CONTAINERD_CONFIG)
DOCKERS = {CONFIG: 'disabled_plugins = ["cri"]\nroot = "/data"\n'}
MIRRORS = {"containerd_registries_mirrors": [{"prefix": "r.example:5000", "mirrors": [{"host": "m.example"}]}]}
FULL = replace(
    site(),
    proxies=Proxies("http://proxy.example"),
    registries=read_settings(Registries, MIRRORS),
    authorities={"00FF": "a certificate"},
)


def plan(host, where=FULL):
    return prepare.prepare(host.situation(where))


def prepared(files=None):
    host = Host(files)
    host.carry_out(plan(host))
    return host


def test_a_prepared_host_needs_nothing_more():
    assert [step for step in plan(prepared()).steps if not step.transient] == []


@pytest.mark.parametrize("files", [{}, DOCKERS])
def test_a_preparation_killed_at_any_point_is_finished_by_the_next(files):
    whole = prepared(files)
    for host in kills(lambda: Host(files), plan):
        host.carry_out(plan(host))

        assert (host.state, host.enabled) == (whole.state, {"kubelet", "containerd"})
        assert host.containerd_config == whole.files[CONFIG]
        assert host.files.keys() == whole.files.keys()


def test_a_reset_after_a_kill_at_any_point_leaves_the_host_as_it_was():
    for host in kills(lambda: Host(DOCKERS), plan):
        host.carry_out(reset.reset(host.situation(FULL)))

        assert host.files == DOCKERS


def test_nothing_is_trusted_or_set_before_every_download_is_verified():
    kinds = [step.do for step in plan(Host()).steps]

    assert kinds.index("files.place") > max(number for number, kind in enumerate(kinds) if kind == "programs.fetch")


def test_the_probes_ask_for_exactly_what_the_plan_downloads():
    def downloads(batch):
        return [step.arguments["download"] for step in batch.steps if "download" in step.arguments]

    probes = prepare.probes(Host().situation(FULL))

    assert downloads(probes) == downloads(plan(Host())) != []
    assert {step.do for step in probes.steps} == {"programs.probe"}


def test_the_pause_image_is_the_one_that_kubeadm_names_in_the_clusters_registry():
    where = replace(FULL, cluster=replace(FULL.cluster, image_repository="r.example/k8s"))
    host = Host()

    host.carry_out(plan(host, where))

    assert '"r.example/k8s/pause:3.10"' in host.files[CONFIG]


def test_a_node_is_left_alone_whatever_is_wanted():
    assert not plan(node(), replace(FULL, cluster=site(NODE).cluster))
