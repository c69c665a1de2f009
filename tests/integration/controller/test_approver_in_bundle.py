"""The bundle lists the approver's image for the control plane, whichever host needs it. No lab is needed."""

import json
import sys

import pytest

from tests.integration.controller.test_probe_in_bundle import PLAY
from tests.integration.local_runs import run_locally

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("is_set", [True, False])
def test_control_plane_gets_the_approver_for_a_windows_hosts_setting(tmp_path, is_set):
    fleet = {"control_plane": ["localhost"], "selected": ["localhost", "win-1"]}
    hosts = {
        "localhost": {
            "ansible_connection": "local",
            "ansible_python_interpreter": sys.executable,
            "kube_fleet": fleet,
            "github_image_repo": "site.test",
        },
        "win-1": {"kubelet_rotate_server_certificates": is_set},
    }
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    (tmp_path / "play.yml").write_text(json.dumps([PLAY]))

    run_locally(tmp_path / "play.yml", "-i", tmp_path / "hosts.json").succeeded()

    found = json.loads((tmp_path / "found").read_text())
    listed = [(each["system"], image) for each in found for image in each["images"] if "approver" in image]
    assert listed == [("linux", "site.test/postfinance/kubelet-csr-approver:v1.2.14")] * is_set
