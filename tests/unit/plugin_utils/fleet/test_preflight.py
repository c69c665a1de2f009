"""The same fault gets the same answer on a Linux host and on a Windows host."""

from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version

from tests.unit.plugin_utils.linux import test_situation as linux
from tests.unit.plugin_utils.windows import test_preflight as windows
from tests.unit.plugin_utils.windows.host import Host
from tests.unit.plugin_utils.windows.world import cluster

ADDRESS = "192.0.2.21"


def on_linux(hostname="web", clock_offset=0, node=None, version="1.33.4", **variables):
    facts = replace(linux.BARE, hostname=hostname, addresses=[ADDRESS], default_address=ADDRESS)
    parsed = {name: Version.parse(value) if name.endswith("version") else value for name, value in variables.items()}
    nodes = [Node("web", **{"os": "linux", **node})] if node else []
    site = linux.site(*nodes, version=version, target=variables.get("kube_version"))
    site = replace(site, settings=replace(site.settings, **parsed))
    return linux.problems(facts, linux.NOBODY, site, "join", clock_offset=clock_offset)


def on_windows(hostname="web", clock_offset=0, node=None, version="1.33.4", **variables):
    within = cluster(version, nodes={"web": Node("web", **{"os": "windows", **node})} if node else {})
    return "\n".join(windows.problems(Host(hostname=hostname, clock_offset=clock_offset), within, **variables))


@pytest.mark.parametrize("refusal", [on_linux, on_windows])
@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({}, ""),
        ({"hostname": "localhost"}, "'localhost' cannot name a node"),
        ({"hostname": "a_b"}, "'a_b' cannot name a node"),
        ({"clock_offset": 600}, "Its clock is 10 min ahead of the control plane's"),
        ({"clock_offset": -230}, ""),
        ({"ip": "192.0.2.99"}, f"ip is 192.0.2.99, which it does not have. Set ip to one of its addresses: {ADDRESS}"),
        ({"node": {"address": ADDRESS}}, ""),
        ({"node": {"address": "192.0.2.99"}}, "at 192.0.2.99, which is another machine"),
        ({"node": {"address": "192.0.2.99", "ready": False}}, "at 192.0.2.99, which is another machine"),
        ({"node": {"address": ADDRESS, "os": "freebsd"}}, "a freebsd node named web"),
        ({"kube_version": "1.30.14"}, "Kubernetes 1.30.14 is too old"),
        ({"kube_version": "1.34.3"}, "kubelet v1.34.3 is newer than the API server (v1.33.4)"),
        ({"kube_version": "1.33.9"}, ""),
        ({"containerd_version": "1.6.8"}, "containerd 1.6.8 is too old for kubelet 1.33.4"),
    ],
)
def test_newcomer_of_either_system_is_held_to_the_same_rules(refusal, fault, said):
    found = refusal(**fault)
    assert (said in found, bool(found)) == (True, bool(said))


def test_a_hosts_own_old_containerd_is_kept_while_the_kubelet_runs_on_it():
    facts = replace(linux.BARE, foreign_containerd=Version(1, 6, 20))
    assert linux.problems(facts, linux.NOBODY, linux.site(), "join") == ""
