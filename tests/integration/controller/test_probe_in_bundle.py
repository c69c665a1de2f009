"""The bundle lists the probe's image. No lab is needed."""

import json

from tests.integration.local_runs import run_locally

PLAY = {
    "hosts": "localhost",
    "gather_facts": False,
    "tasks": [
        {"mixedfleet.kubeadm.kube_bundle_info": {"kube_version": "1.34.3"}, "register": "found"},
        {"ansible.builtin.copy": {"content": "{{ found.contents | to_json }}", "dest": "{{ playbook_dir }}/found"}},
    ],
}


def test_both_systems_get_the_probes_image_from_the_sites_repository(tmp_path):
    (tmp_path / "play.yml").write_text(json.dumps([PLAY]))
    run_locally(tmp_path / "play.yml", "-ekube_image_repo=site.test").succeeded()
    listing = [
        contents["system"]
        for contents in json.loads((tmp_path / "found").read_text())
        if any(image.startswith("site.test/e2e-test-images/agnhost:") for image in contents["images"])
    ]
    assert listing == ["linux", "windows"]
