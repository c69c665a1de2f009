from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.probe.settings import IMAGE, ProbeSettings
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.probe_setup import probe_setup

CLUSTER = {
    "image_repository": "cluster.test",
    "configuration": {"networking": {"dnsDomain": "corp.test"}},
    "nodes": {"win-1": {"os": "windows"}, "win-2": {"os": "windows"}, "linux-1": {"os": "linux"}},
}


def setup_for(by_node, fleet, **hostvars):
    variables = {"kube_cluster": CLUSTER, "kube_fleet": fleet}
    return probe_setup(variables, lambda host: read_settings(ProbeSettings, hostvars.get(host, {})), by_node)


def image_of(setup, node):
    return setup.images.get(node) or setup.system_images[CLUSTER["nodes"][node]["os"]]


def test_image_of_a_windows_host_is_its_own_and_never_a_linux_peers():
    by_node = {"win-1": ProbeSettings("site.test/old:1", kube_probe_timeout=500), "win-2": ProbeSettings()}
    setup = setup_for(by_node, {"windows": ["a"]}, a={"kube_probe_image": "site.test/old:1"})
    images = {node: image_of(setup, node) for node in CLUSTER["nodes"]}
    assert images == {"win-1": "site.test/old:1", "win-2": f"cluster.test/{IMAGE}", "linux-1": f"cluster.test/{IMAGE}"}
    assert (setup.dns_domain, setup.settings.kube_probe_timeout) == ("corp.test", 500)


def test_peer_outside_the_run_takes_the_image_of_its_systems_hosts():
    setup = setup_for({"win-1": ProbeSettings()}, {"control_plane": ["cp"]}, cp={"kube_image_repo": "linux.test"})
    assert image_of(setup, "linux-1") == f"linux.test/{IMAGE}"
