"""kubeadm's ConfigMaps as the real kubeadm writes them, and pods under the real DaemonSet controller."""

import hashlib
import json
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster import config_maps, pod_renewal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.apply import stamped
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.daemonsets import read_daemonsets
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.setting_steps import carry_out
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.three_way import leaves
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings import changes, defaults, wanted
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings.planning import planned
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings.steps import KINDS
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.programs.kubeadm import document

from tests.api_server import api_server, controllers
from tests.integration.api.clients import client_of
from tests.integration.local_runs import run_locally
from tests.lab.api import eventually
from tests.lab.calico import objects as calico
from tests.lab.layout import VERSIONS, kubernetes_program
from tests.unit.plugin_utils.cluster_settings.world import BARE, extra, site

pytestmark = pytest.mark.slow

PODS = "/api/v1/namespaces/kube-system/pods"
# kubeadm writes each of these otherwise, or not at all.
AWKWARD = extra(
    ClusterConfiguration={
        "certificateValidityPeriod": "1000h",
        "apiServer": {"extraVolumes": [{"name": "logs", "hostPath": "/a", "mountPath": "/a", "readOnly": False}]},
        "scheduler": {"extraArgs": [{"name": "kube-api-qps", "value": "1e3"}, {"name": "profiling", "value": "n"}]},
    },
    KubeletConfiguration={
        "readOnlyPort": 0,
        "protectKernelDefaults": False,
        "failSwapOn": False,
        "healthzPort": 0,
        "syncFrequency": "90s",
        "tlsCipherSuites": [],
        "providerID": "",
        "rotateCertificates": False,
    },
    KubeProxyConfiguration={"conntrack": {"maxPerCore": 0}, "ipvs": {"syncPeriod": "120s", "strictARP": True}},
)


@pytest.fixture(scope="module")
def api():
    with api_server() as server:
        yield server


@pytest.fixture(scope="module")
def client(api):
    return client_of(api)


def build(api, folder, variables, version=VERSIONS[-1]):
    sets = wanted.documents(site(variables))
    ours = {"kubernetesVersion": version, "networking": {"podSubnet": BARE.pod_cidr}}
    documents = [
        document("InitConfiguration", {"localAPIEndpoint": {"advertiseAddress": "192.0.2.10"}}),
        document("ClusterConfiguration", ours, sets["ClusterConfiguration"]),
        *(document(kind, sets[kind]) for kind in ("KubeletConfiguration", "KubeProxyConfiguration")),
    ]
    documents[0]["nodeRegistration"] = {"name": "cp-1", "criSocket": f"unix://{folder}/none.sock"}
    (folder / "kubeadm.yml").write_text("\n---\n".join(map(json.dumps, documents)))
    api.request("POST", "/api/v1/nodes", {"metadata": {"name": "cp-1", "labels": {"kubernetes.io/hostname": "cp-1"}}})
    api.request("DELETE", config_maps.RECORD.path)
    for phase in (("upload-config", "all"), ("addon", "kube-proxy"), ("bootstrap-token", "--skip-token-print")):
        command = [kubernetes_program(version, "kubeadm"), "init", "phase", *phase, f"--kubeconfig={api.kubeconfig}"]
        subprocess.run([*command, f"--config={folder}/kubeadm.yml"], check=True)


def stored(client):
    return {kind: yaml.safe_load(place.read(client)) for kind, place in config_maps.PLACES.items()}


def plan(client, variables):
    found, record = stored(client), config_maps.read_record(client)
    names = ("configuration", "kubelet_configuration", "proxy_configuration")
    cluster = replace(BARE, **dict(zip(names, found.values(), strict=True)), daemonsets=read_daemonsets(client))
    return planned(replace(cluster, record=record.settings, unfinished=record.unfinished), {"cp-1": site(variables)})


def apply(client, variables, seconds=30):
    cluster = plan(client, variables)
    for change in (changes.change(cluster, kind) for kind in KINDS):
        carry_out(client, [*change.opening, *change.steps], change.on_failure, seconds)


@pytest.mark.parametrize("version", VERSIONS[-3:])
def test_defaults_are_kubeadms_and_what_it_rewrites_does_not_differ(api, client, tmp_path, version):
    build(api, tmp_path, {}, version)
    found = leaves(stored(client))
    known = {path: value for path, value in found.items() if path[-1] not in ("apiVersion", "kind", "resolvConf")}
    assert {path[-1] for path, value in known.items() if leaves(defaults.documents(BARE)).get(path) != value} == {
        "kubernetesVersion",
        "podSubnet",
    }
    assert leaves(defaults.documents(BARE)).keys() <= found.keys()
    build(api, tmp_path, AWKWARD, version)
    assert [each.differences for each in plan(client, AWKWARD).planned.values()] == [[]] * 4


class Kubelets(threading.Thread):
    """Three nodes that run their pods, and one that is down. A kube-proxy with the mode "bad" exits."""

    def __init__(self, api):
        super().__init__()
        self.client, self.is_over, self.modes = client_of(api), threading.Event(), {}
        self.cleaned = set()

    def run(self):
        while not self.is_over.wait(0.1):
            pods = [pod for pod in self.client.items(PODS) if pod["spec"].get("nodeName") not in (None, "down")]
            for pod in pods:
                path, uid = f"{PODS}/{pod['metadata']['name']}", pod["metadata"]["uid"]
                if "deletionTimestamp" in pod["metadata"]:
                    self.client.delete(path, {"gracePeriodSeconds": 0})
                elif "--cleanup" in pod["spec"]["containers"][0].get("command", []):
                    self.cleaned.add(pod["spec"]["nodeName"])
                    self.client.patch(f"{path}/status", {"status": {"phase": "Succeeded"}})
                elif uid not in self.modes:
                    self.modes[uid] = stored(self.client)["KubeProxyConfiguration"]["mode"]
                    self.client.patch(f"{path}/status", {"status": self._status(pod, self.modes[uid])})

    def _status(self, pod, mode):
        image = pod["spec"]["containers"][0]["image"]
        state = {"waiting": {"reason": "ImagePullBackOff"}} if "missing" in image else {}
        works = mode != "bad" and not state
        container = {"name": "kube-proxy", "image": image, "imageID": "", "ready": works, "state": state}
        return {
            "conditions": [{"type": "Ready", "status": str(works)}],
            "containerStatuses": [{**container, "restartCount": 2 * (mode == "bad")}],
        }

    def running(self, client):
        pods = [pod for pod in client.items(PODS) if pod["spec"].get("nodeName") not in (None, "down")]
        return [(self.modes.get(pod["metadata"]["uid"]), pod["spec"]["containers"][0]["image"]) for pod in pods]


@pytest.fixture(scope="module")
def kubelets(api, client, tmp_path_factory):
    build(api, tmp_path_factory.mktemp("build"), {})
    for name in ("a", "b", "c", "down"):
        node = {"metadata": {"name": name, "labels": {"kubernetes.io/os": "linux"}}}
        api.create("/api/v1/nodes", {**node, "spec": {}})
        ready = {"type": "Ready", "status": str(name != "down")}
        api.patch(f"/api/v1/nodes/{name}/status", {"status": {"conditions": [ready], "allocatable": {"pods": "9"}}})
    running = Kubelets(api)
    with controllers(api, "daemonset"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(pod_renewal, "STEADY_SECONDS", 0.2)
        running.start()
        try:
            eventually(lambda: len(running.modes) == 3)
            yield running
        finally:
            running.is_over.set()
            running.join()


def test_change_reaches_every_pod_past_a_node_that_is_down_and_is_taken_back(client, kubelets):
    before, old = stored(client), kubelets.running(client)
    variables = {**AWKWARD, "kube_proxy_mode": "nftables", "kube_image_repo": "mirror.example.com/k8s"}
    apply(client, variables)
    assert kubelets.running(client) == [("nftables", f"mirror.example.com/k8s/kube-proxy:v{VERSIONS[-1]}")] * 3
    assert not any(changes.is_due(plan(client, variables), kind) for kind in KINDS)
    texts = "---\n".join(place.read(client) for place in config_maps.PLACES.values())
    init = document("InitConfiguration", {"localAPIEndpoint": {"advertiseAddress": "192.0.2.10"}})
    init["nodeRegistration"] = {"criSocket": "unix:///none.sock"}
    command = [kubernetes_program(VERSIONS[-1], "kubeadm"), "config", "validate", "--config=/dev/stdin"]
    subprocess.run(command, input=f"{json.dumps(init)}\n---\n{texts}", text=True, check=True)
    apply(client, {})
    assert (stored(client), kubelets.running(client)) == (before, old)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [(extra(KubeProxyConfiguration={"mode": "bad"}), "keeps exiting"), ({"kube_image_repo": "missing"}, "ImagePull")],
)
def test_pod_that_does_not_work_stops_the_change_at_the_first_node(client, kubelets, variables, cause):
    before, old = stored(client)["KubeProxyConfiguration"], kubelets.running(client)
    with pytest.raises(Refusal, match=f"(?s){cause}.*It has its earlier settings again"):
        apply(client, variables)
    assert (stored(client)["KubeProxyConfiguration"], kubelets.running(client)) == (before, old)
    assert list(kubelets.modes.values()).count("bad") == 1
    assert config_maps.read_record(client).unfinished == {}


def test_change_is_still_tried_while_no_node_is_ready(api, client, kubelets):
    def set_ready(status):
        for name in "abc":
            api.patch(f"/api/v1/nodes/{name}/status", {"status": {"conditions": [{"type": "Ready", "status": status}]}})

    api.patch(
        "/api/v1/nodes/down", {"spec": {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]}}
    )
    set_ready("False")
    try:
        with pytest.raises(Refusal, match="It has its earlier settings again"):
            apply(client, extra(KubeProxyConfiguration={"mode": "bad"}))
    finally:
        set_ready("True")


@pytest.fixture
def run_role(api, tmp_path):
    def run(kinds, **variables):
        variables |= {
            "kube_fleet": {"control_plane": ["cp-1"]},
            "kube_access": {"host": "localhost", "become": False, "kubeconfig": str(api.kubeconfig)},
            "fleet_plan": {"settings": kinds},
            "kube_settings_kinds": kinds,
        }
        task = {"import_role": {"name": "mixedfleet.kubeadm.control_plane", "tasks_from": "settings"}}
        play = {"hosts": "other", "gather_facts": False, "vars": variables, "tasks": [task]}
        (tmp_path / "play.json").write_text(json.dumps([play]))
        (tmp_path / "hosts.ini").write_text("other\n[kube_control_plane]\ncp-1 mode=ipvs\n")
        path = f"{api.kubectl_program.parent}:{os.environ['PATH']}"
        return run_locally("-i", tmp_path / "hosts.ini", tmp_path / "play.json", PATH=path).succeeded()

    return run


def test_role_takes_settings_from_a_play_and_removes_the_old_modes_rules(client, kubelets, run_role):
    assert run_role(KINDS, kube_proxy_mode="{{ mode }}").changed
    assert ([mode for mode, image in kubelets.running(client)], kubelets.cleaned) == (["ipvs"] * 3, {"a", "b", "c"})
    assert not run_role(KINDS, kube_proxy_mode="{{ mode }}").changed


def test_calico_gets_its_new_operator_and_the_run_waits_for_its_pods(api, client, kubelets, run_role, tmp_path):
    spec = {"calicoNetwork": {"bgp": "Disabled"}}
    installation = calico.thing(f"{calico.OPERATOR}/v1", "Installation", "default", spec=spec)
    for items in (calico.operator_definitions(), [stamped(installation), *calico.linux_node("kube-system")]):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        eventually(lambda listed=listed: api.kubectl("apply", "--filename=-", stdin=listed).returncode == 0)
    name, manifest = "projectcalico/calico/raw/v3.32.9/manifests/tigera-operator.yaml", calico.operator_manifest()
    (tmp_path / "github.com" / name).parent.mkdir(parents=True)
    (tmp_path / "github.com" / name).write_bytes(manifest)
    digest = hashlib.sha256(manifest).hexdigest()
    contents = {"format": 1, "kube_version": VERSIONS[-1], "files": {f"github.com/{name}": digest}}
    (tmp_path / "manifest.json").write_text(json.dumps(contents))
    wanted = {"calico_version": "3.32.9", "quay_image_repo": "mirror.example.com"}
    wanted |= {"kube_bundle": str(tmp_path), "kube_checksums": {name: digest}, "kube_gate_timeout": 30}
    image = "mirror.example.com/calico/node:v3.32.9"

    def operate():
        eventually(lambda: client.get(f"/apis/{calico.OPERATOR}/v1/installations/default")["spec"].get("registry"))
        pod_renewal.set_images(client, "kube-system", "calico-node", {"calico-node": image})

    with ThreadPoolExecutor() as pool:
        operating = pool.submit(operate)
        assert run_role(["calico"], **wanted).changed
        operating.result()
    assert [found for mode, found in kubelets.running(client) if "calico" in found] == [image] * 3
    operator = api.get("/apis/apps/v1/namespaces/tigera-operator/deployments/tigera-operator")
    assert operator["spec"]["template"]["spec"]["containers"][0]["image"].startswith("mirror.example.com/")
    assert not run_role(["calico"], **wanted).changed
