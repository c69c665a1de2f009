"""What we expect kubeadm to make of a KubeletConfiguration is what the real one writes in a dry run."""

import json
import subprocess

import pytest
import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.kubeadm import render
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.kubelet import document, fields, patching
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.programs.patches import PASSING

from tests.lab.layout import kubernetes_program

API = {"apiVersion": "kubeadm.k8s.io/v1beta4"}
SHARED = {"evictionHard": {"nodefs.available": "5%"}, "kubeReserved": {"cpu": "1"}, "tlsCipherSuites": ["A", "B"]}
OPERATIONS = [
    {"op": "test", "path": "/kubeReserved/cpu", "value": "1"},
    {"op": "add", "path": "/tlsCipherSuites/-", "value": "C"},
    {"op": "remove", "path": "/tlsCipherSuites/0"},
    {"op": "replace", "path": "/maxPods", "value": 5},
    {"op": "copy", "from": "/kubeReserved", "path": "/systemReserved"},
    {"op": "move", "from": "/healthzPort", "path": "/readOnlyPort"},
]
PATCHES = {
    PASSING: {"maxPods": 9, "staticPodPath": None, "syncFrequency": "90s", "protectKernelDefaults": False},
    "kubeletconfiguration~host+merge.json": {"maxPods": 8, "kubeReserved": {"cpu": None, "memory": "1Gi"}},
    "kubeletconfigurationz.yaml": {"maxPods": 7, "evictionHard": {"$patch": "replace", "pid.available": "1%"}},
    "kubeletconfiguration000+json.json": OPERATIONS,
    "kubeletconfiguration.txt": {"eventBurst": 1},
}


def written(folder, version, shared, patches):
    for name in ("patches", "out"):
        (folder / name).mkdir(exist_ok=True)
    for name, text in patches.items():
        (folder / "patches" / name).write_text(text)
    init = {
        "localAPIEndpoint": {"advertiseAddress": "192.0.2.1"},
        "nodeRegistration": {"name": "a", "criSocket": f"unix://{folder}/none.sock"},
        "patches": {"directory": str(folder / "patches")},
    }
    documents = [
        {**API, "kind": "InitConfiguration", **init},
        {**API, "kind": "ClusterConfiguration", "kubernetesVersion": version},
        {**document.HEAD, **shared},
    ]
    (folder / "config").write_text(render(documents))
    arguments = ("init", "phase", "kubelet-start", "--dry-run", f"--config={folder / 'config'}")
    environment = {"KUBEADM_INIT_DRYRUN_DIR": str(folder / "out")}
    subprocess.run([kubernetes_program(version, "kubeadm"), *arguments], env=environment, check=True)
    return yaml.safe_load((folder / "out/config.yaml").read_text())


@pytest.mark.parametrize("version", ["1.32.3", "1.34.3"])
def test_patches_of_each_type_come_out_as_kubeadm_applies_them(tmp_path, version):
    texts = {name: json.dumps(patch) for name, patch in PATCHES.items()}

    expected = patching.patched(written(tmp_path, version, SHARED, {}), texts)

    assert written(tmp_path, version, SHARED, texts) == expected
    assert expected["maxPods"] == 9


def test_kubeadm_leaves_out_the_zero_of_a_plain_field_and_of_no_other(tmp_path):
    plain = {"readOnlyPort": 0, "podsPerCore": 0, "serverTLSBootstrap": False, "providerID": "", "tlsCipherSuites": []}
    others = {"podPidsLimit": 0, "healthzPort": 0, "failSwapOn": False, "seccompDefault": False, "resolvConf": ""}

    found = written(tmp_path, "1.34.3", plain | others, {})

    assert {name for name in plain | others if name not in found} == fields.PLAIN & {*plain, *others} == set(plain)
