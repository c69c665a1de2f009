"""Without a cluster, the check assumes what a join leaves behind."""

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.workloads.fleet import Fleet, RuntimeClass
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.addons import cluster_objects
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.networks.settings import AddonSettings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.settings import WindowsOptions

from tests.unit.plugin_utils.windows.world import cluster


def test_assumed_runtime_classes_are_those_of_a_join():
    stages = cluster_objects.stages(
        cluster(), AddonSettings(), options={"win-1": WindowsOptions(kube_windows_hyperv=True)}
    )
    applied = [item for stage in stages for item in stage.definitions if item["kind"] == "RuntimeClass"]
    assert Fleet().runtime_classes == {item["metadata"]["name"]: RuntimeClass.from_api(item) for item in applied}
