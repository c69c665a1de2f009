"""The cluster's own settings, changed on a fleet that cluster.yml built. Keep the tests' order."""

import json

import pytest
import yaml

from tests.integration.linux_hosts import variables
from tests.lab import networks
from tests.lab.api import is_ready
from tests.lab.settings import kubeadm_documents

pytestmark = pytest.mark.slow
LAB = ("--bare", "--linux", "1", "--windows", "0")
CONFIG_MAPS = {"kubeadm-config": "ClusterConfiguration", "kubelet-config": "kubelet", "kube-proxy": "config.conf"}


def inventory(proxy=None, kubelet=None, **more):
    own = [{"kind": "KubeProxyConfiguration", **(proxy or {})}, {"kind": "KubeletConfiguration", **(kubelet or {})}]
    documents = [*kubeadm_documents(), *own]
    return variables(kube_version="1.34.3", skip_confirmation=True, kubeadm_extra_config=documents, **more)


BUILT = inventory({"iptables": {"syncPeriod": "60s"}}, flannel_cni_version="1.9.1-flannel2")
CHANGED = {
    "proxy": {"metricsBindAddress": "127.0.0.1:10239"},
    "kubelet": {"maxPods": 90},
    "flannel_version": "0.29.0",
}


def documents(lab):
    found = {
        name: lab.get("configmap", name, "--namespace=kube-system")["data"][key] for name, key in CONFIG_MAPS.items()
    }
    return {name: yaml.safe_load(text) for name, text in found.items()}


def pods(lab, namespace, label):
    found = lab.get("pods", f"--namespace={namespace}", f"--selector={label}")["items"]
    running = [pod for pod in found if "deletionTimestamp" not in pod["metadata"]]
    assert [is_ready(pod) for pod in running] == [True, True]
    return running


def flannel_tags(lab):
    specs = [pod["spec"] for pod in pods(lab, "kube-flannel", "app=flannel")]
    return {item["image"].rpartition("/")[2] for spec in specs for item in spec["containers"] + spec["initContainers"]}


def proxy_modes(lab, port):
    asked = f"import urllib.request as r; print(r.urlopen('http://127.0.0.1:{port}/proxyMode').read().decode())"
    return [lab.exec(host, "python3", "-c", asked).strip() for host in ("cp-1", "linux-1")]


def test_what_a_build_set_is_on_record_and_a_rerun_does_nothing(lab):
    lab.playbook("cluster.yml", "--check", BUILT).succeeded()
    lab.playbook("cluster.yml", BUILT).succeeded()
    record = json.loads(lab.get("configmap", "mixedfleet-settings", "--namespace=kube-system")["data"]["record.json"])
    assert {"path": ["iptables", "syncPeriod"], "replaced": "0s"} in record["settings"]["KubeProxyConfiguration"]
    again = lab.playbook("cluster.yml", BUILT).succeeded()
    assert (again.changed, again.says("Nothing to do"), again.says("mixedfleet-settings")) == (set(), True, False)


def test_what_cannot_change_and_what_kubeadm_rejects_are_refused_first(lab):
    before = documents(lab)
    fixed = lab.playbook("cluster.yml", inventory(**CHANGED, kube_pods_subnet="10.10.0.0/16", dns_domain="corp.local"))
    assert fixed.says("kube_pods_subnet cannot change")
    assert fixed.says("dns_domain cannot change")
    rejected = lab.playbook("cluster.yml", inventory({"mod": "nftables"}))
    assert rejected.says("unknown field")
    assert (bool(fixed.code), bool(rejected.code), fixed.changed | rejected.changed) == (True, True, set())
    assert documents(lab) == before


def test_check_mode_and_the_report_show_the_difference(lab, tmp_path):
    before = documents(lab)
    preview = lab.playbook("cluster.yml", "--check", "--diff", inventory(**CHANGED)).succeeded()
    assert preview.says("flannel_version: 0.28.9 -> 0.29.0")
    assert preview.says("+maxPods: 90")
    lab.playbook("status.yml", inventory(**CHANGED), variables(kube_report_dir=str(tmp_path))).succeeded()
    findings = {item["kind"]: item for item in json.loads((tmp_path / "status.json").read_text())["findings"]}
    assert "iptables.syncPeriod: 1m0s -> 0s" in str(findings["cluster-drift"])
    assert documents(lab) == before


def test_changes_reach_the_pods_and_dropped_settings_are_taken_back(lab):
    lab.playbook("cluster.yml", inventory(**CHANGED)).succeeded()
    assert documents(lab)["kubelet-config"]["maxPods"] == 90
    assert documents(lab)["kube-proxy"]["iptables"]["syncPeriod"] == "0s"
    assert proxy_modes(lab, 10239) == ["iptables", "iptables"]
    assert flannel_tags(lab) == {"flannel:v0.29.0", "flannel-cni-plugin:v1.9.1-flannel3"}
    assert not lab.playbook("cluster.yml", inventory(**CHANGED)).succeeded().changed


def test_kube_proxy_that_cannot_start_gets_its_settings_back(lab):
    before = documents(lab)
    play = lab.playbook("cluster.yml", inventory(**CHANGED | {"proxy": {"nodePortAddresses": ["nonsense"]}}))
    assert (bool(play.code), play.says("It has its earlier settings again")) == (True, True)
    assert documents(lab) == before
    assert pods(lab, "kube-system", "k8s-app=kube-proxy")
    assert proxy_modes(lab, 10239) == ["iptables", "iptables"]


def test_leaving_ipvs_removes_every_rule_and_kube_proxy_writes_its_own_again(lab):
    """The lab has no IPVS, so only the ConfigMap says that mode."""
    text = yaml.safe_dump(documents(lab)["kube-proxy"] | {"mode": "ipvs"})
    patch = json.dumps({"data": {"config.conf": text}})
    lab.kubectl("patch", "configmap", "kube-proxy", "--namespace=kube-system", f"--patch={patch}")
    lab.exec("linux-1", "iptables", "-t", "nat", "-I", "PREROUTING", "-s", "192.0.2.1")
    lab.playbook("cluster.yml", inventory(**CHANGED, kube_proxy_mode="iptables")).succeeded()
    rules = lab.exec("linux-1", "iptables", "-t", "nat", "-S")
    # kube-proxy puts its rule first, but only if it is missing.
    first = next(rule for rule in rules.splitlines() if rule.startswith("-A PREROUTING"))
    assert ("KUBE-SERVICES" in first, "10.96.0.1/32" in rules) == (True, True)


def test_calico_that_cluster_yml_installed_follows_the_inventory(lab):
    def images():
        pods = lab.get("pods", "--namespace=calico-system")["items"]
        return {pod["spec"]["containers"][0]["image"].partition("/")[0] for pod in pods if is_ready(pod)}

    kept = {**CHANGED, "kube_proxy_mode": "iptables"}
    networks.replace(lab, "none")
    lab.kubectl("wait", "--for=condition=Ready=false", "--timeout=120s", "nodes", "--all")
    lab.playbook("cluster.yml", inventory(**kept, kube_network_plugin="calico")).succeeded()
    lab.playbook("cluster.yml", inventory(**kept, quay_image_repo="ghcr.io")).succeeded()
    assert images() == {"ghcr.io"}
    assert lab.playbook("cluster.yml", inventory(**kept)).succeeded().says("quay_image_repo: ghcr.io -> quay.io")
    assert images() == {"quay.io"}
    assert not lab.playbook("cluster.yml", inventory(**kept)).succeeded().changed
