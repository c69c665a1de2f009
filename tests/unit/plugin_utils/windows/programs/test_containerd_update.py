"""A node keeps what release 0.1.0 gave its containerd, until it is drained for another reason."""

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import jobs, layout, preflight

from tests.unit.plugin_utils.windows.host import Host, join, upgrade
from tests.unit.plugin_utils.windows.world import cluster, cluster_with_node

FIRST_RELEASED = r"""version = 3

[debug]
level = "warn"

[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = "registry.k8s.io/pause:3.10.2"

[plugins."io.containerd.cri.v1.images".registry]
config_path = "C:\\k\\config\\registries"

[plugins."io.containerd.cri.v1.runtime".cni]
conf_dir = "C:\\etc\\cni\\net.d"
bin_dirs = ["C:\\opt\\cni\\bin"]
"""


@pytest.mark.parametrize(
    ("extra", "text"),
    [({}, FIRST_RELEASED), ({"version": 2}, FIRST_RELEASED.replace("version = 3", "version = 2"))],
)
def test_new_file_waits_for_the_next_drain(extra, text):
    host = join(Host(), cluster(), containerd_extra_config=extra)
    new, host.files[layout.CONTAINERD_CONFIG] = host.files[layout.CONTAINERD_CONFIG], text
    assert new != text

    join(host, cluster_with_node(), containerd_extra_config=extra)
    assert upgrade(host, cluster_with_node(), "one", containerd_extra_config=extra) is None
    assert (host.files[layout.CONTAINERD_CONFIG], host.disruptions) == (text, [])

    upgrade(host, cluster_with_node("1.34.3"), "two", containerd_extra_config=extra)
    assert host.files[layout.CONTAINERD_CONFIG] == new
    assert "containerd stopped" in host.disruptions


def test_changed_setting_does_not_wait(node):
    node.files[layout.CONTAINERD_CONFIG] = FIRST_RELEASED
    assert upgrade(node, cluster_with_node(), "one", containerd_extra_config={"oom_score": 1})


def warnings(host, **variables):
    situation = host.situation(cluster_with_node(), **variables)
    return " ".join(preflight.warnings(situation, jobs.wanted_for_upgrade(situation)))


def test_docker_hub_login_that_never_worked_waits_for_the_next_drain_unless_it_is_rewritten(node):
    def login(registry):
        return {"containerd_registry_auth": [{"registry": registry, "auth": "bWU6aXQ="}]}

    table = '[plugins."io.containerd.cri.v1.images".registry.configs."docker.io".auth]\nauth = "bWU6aXQ="\n\n'
    runtime = '[plugins."io.containerd.cri.v1.runtime"'
    node.files[layout.CONTAINERD_CONFIG] = FIRST_RELEASED.replace(runtime, table + runtime)

    assert upgrade(node, cluster_with_node(), "one", **login("docker.io")) is None
    assert "registry-1.docker.io" in warnings(node, **login("docker.io"))
    assert upgrade(node, cluster_with_node(), "two", **login("registry-1.docker.io"))
    assert not warnings(node, **login("docker.io"))


@pytest.mark.parametrize(
    ("variable", "written", "for_go"),
    [
        ("https_proxy", r"http://corp\svc:s3cret@proxy:3128", "http://corp%5Csvc:s3cret@proxy:3128"),
        ("no_proxy", "10.*,a.example b.example", "10.0.0.0/8,a.example,b.example"),
    ],
)
def test_proxy_setting_that_never_worked_waits_for_the_next_drain_unless_it_is_rewritten(variable, written, for_go):
    variables = {"https_proxy": "http://proxy:3128", variable: written}
    host = join(Host(), cluster(), **variables)
    new = dict(host.services)
    for name, entries in dict(host.environments).items():
        host.do_service_command(name, new[name].command, [entry.replace(for_go, written) for entry in entries])

    join(host, cluster_with_node(), **variables)
    assert upgrade(host, cluster_with_node(), "one", **variables) is None
    assert not host.disruptions
    assert "next drain" in warnings(host, **variables)
    assert "s3cret" not in warnings(host, **variables)
    assert upgrade(host.copy(), cluster_with_node(), "two", **{**variables, variable: for_go})

    upgrade(host, cluster_with_node("1.34.3"), "three", **variables)
    assert host.services["containerd"] == new["containerd"]
    assert "containerd stopped" in host.disruptions
