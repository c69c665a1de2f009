"""A golden image and its clones, then containerd_storage_dir on both systems. Each run's output is kept."""

import json
import re

import pytest

from tests.integration.windows_hosts import state
from tests.lab.api import eventually, is_ready

pytestmark = pytest.mark.slow
LAB = ("--linux", "0", "--windows", "3")
TEMPLATE, CLONE, TWIN = "win-1", "win-2", "win-3"
DATA, CORE = r"D:\containerd", "mcr.microsoft.com/windows/servercore:ltsc2022"
LOGIN = {"registry": "r.example", "username": "me", "password": "open-sesame-1"}
SITE = {"kube_windows_prepull_images": [CORE], "containerd_registry_auth": [LOGIN]}
LAYERS = r"\io.containerd.snapshotter.v1.windows\snapshots"


@pytest.fixture
def run(lab, request):
    def playbook(name, hosts, *arguments, **variables):
        given = json.dumps({"skip_confirmation": True, **variables})
        play = lab.playbook(name, "--limit", hosts, "-e", given, *arguments)
        lab.reports.mkdir(exist_ok=True)
        with (lab.reports / f"{request.node.name}.log").open("a") as log:
            log.write(play.output)
        return play

    return playbook


def images_in(lab, host, root):
    return sum(path.startswith(root + LAYERS) and path.endswith("image.json") for path in state(lab, host)["files"])


def requests_of(lab, host):
    return [line for line in lab.mirror_log().splitlines() if re.search(rf"{re.escape(lab.address(host))}\b", line)]


def has_come_back(lab):
    """Until its kubelet reports, the API shows the control plane's pods as they were before the restart."""
    pods = lab.get("pods", "--namespace=kube-system", "--selector=tier=control-plane")["items"]
    return all(is_ready(pod) and pod["status"]["containerStatuses"][0]["restartCount"] for pod in pods)


def test_template_gets_its_images_and_keeps_no_secret_or_service(lab, run):
    assert run("prepare-image.yml", TEMPLATE, **SITE).succeeded().says("1 ready for sysprep")

    held = state(lab, TEMPLATE)
    texts = [path.read_bytes() for path in (lab.disk(TEMPLATE) / "c").rglob("*") if path.is_file()]
    assert not [text for text in texts if LOGIN["password"].encode() in text]
    assert not [path for path in held["files"] if path.endswith((r"\uuid", ".log", ".toml"))]
    assert ("containerd" in held["services"], images_in(lab, TEMPLATE, r"C:\ProgramData\containerd\root")) == (False, 3)
    assert run("prepare-image.yml", TEMPLATE, **SITE).succeeded().changed == set()


def test_clone_joins_with_no_download_and_no_restart(lab, run):
    lab.clone(TEMPLATE, CLONE)
    boot = [values["BootId"] for values in state(lab, CLONE)["registry"].values() if "BootId" in values]

    run("join-windows.yml", CLONE, **SITE).succeeded()

    node = lab.get("node", CLONE)
    assert (is_ready(node), requests_of(lab, CLONE), bool(requests_of(lab, TEMPLATE))) == (True, [], True)
    assert node["status"]["nodeInfo"]["bootID"] == str(boot[0][1])


def test_clone_with_the_identity_of_a_node_is_refused(lab, run):
    guid = json.loads(lab.exec(CLONE, "cat", "/var/lib/windows/machine.json"))["machine_guid"]
    lab.remake(TWIN, machine_guid=guid)
    play = run("join-windows.yml", TWIN, **SITE)
    assert (play.failed, play.changed, play.says(f"is also that of the node {CLONE}")) == ({TWIN}, set(), True)


def test_windows_node_moves_to_its_data_disk_once_that_is_there(lab, run):
    variables = {**SITE, "containerd_storage_dir": DATA, "kube_windows_defender_exclusions": True}
    play = run("upgrade-cluster.yml", CLONE, **variables)
    assert (play.changed, play.says("it has no fixed disk D:, only C:")) == (set(), True)
    lab.attach_disk(CLONE)

    run("upgrade-cluster.yml", CLONE, **variables).succeeded()

    held, policy = state(lab, CLONE), lab.get("validatingadmissionpolicy", "mixedfleet-windows-nodes")
    assert (images_in(lab, CLONE, DATA) >= 3, held["exclusions"]["ExclusionPath"]) == (True, [DATA])
    assert held["acls"][DATA].endswith("D:PAI(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)")
    assert {"name": "storageFolders", "expression": json.dumps([DATA])} in policy["spec"]["variables"]


def test_real_containerd_takes_its_images_along_with_no_registry(lab, run):
    """On the only control-plane host, whose own static pods must come back from the copy."""
    lab.attach_disk("cp-1")
    eventually(lambda: has_come_back(lab), 180)
    listing = ("ctr", "--namespace=k8s.io", "images", "list", "--quiet")
    images, asked = lab.exec("cp-1", *listing), len(requests_of(lab, "cp-1"))

    run("upgrade-cluster.yml", "cp-1", containerd_storage_dir="/data/containerd", kube_probe_gate=False).succeeded()

    assert "upperdir=/data/containerd/" in lab.exec("cp-1", "cat", "/proc/mounts")
    assert "upperdir=/var/lib/containerd/" not in lab.exec("cp-1", "cat", "/proc/mounts")
    assert (lab.exec("cp-1", *listing), len(requests_of(lab, "cp-1"))) == (images, asked)


def test_next_turn_deletes_the_old_images_and_a_reset_the_new(lab, run):
    variables = {**SITE, "containerd_storage_dir": DATA, "kubelet_max_pods": 99, "kube_probe_gate": False}
    run("upgrade-cluster.yml", CLONE, **variables).succeeded()
    assert images_in(lab, CLONE, r"C:\ProgramData\containerd\root") == 0

    run("remove-node.yml", f"{CLONE},cp-1", node=CLONE).succeeded()

    assert [path for path in state(lab, CLONE)["files"] if path.startswith(("D:", r"C:\k"))] == []
