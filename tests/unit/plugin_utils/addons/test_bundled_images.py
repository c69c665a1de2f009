from dataclasses import replace

from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.addons.bundled_images import differences
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.bundle.folder import Bundle

from tests.unit.plugin_utils.cluster_settings.test_host_checks import situation


def test_host_imports_the_bundles_archives_only_while_an_add_on_is_to_get_another_image(tmp_path):
    (tmp_path / "images/linux").mkdir(parents=True)
    (tmp_path / "images/linux/flannel.tar").touch()

    def steps(variables):
        found = situation(variables)
        bundled = replace(found, site=replace(found.site, bundle=Bundle(str(tmp_path), "1.34.3", {})))
        assert list(differences(found)) == []
        return [(each.cost, step.do) for each in differences(bundled) for step in each.steps]

    assert steps({"flannel_version": "0.29.0"}) == [("live", "programs.import_images")]
    assert steps({"kube_proxy_mode": "nftables"}) == []
