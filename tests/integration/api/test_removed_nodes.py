"""What a removed node's credentials can still do, by the real API server's verdict. No host is contacted."""

import base64
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils import names
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.access import fence, proxy
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.access.revocation import Leaving, revoke
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.ledger import Claim, Ledger
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding

from tests.api_server import api_server
from tests.integration.api.clients import client_of
from tests.integration.local_runs import run_locally
from tests.lab.api import eventually
from tests.unit.plugin_utils.windows.world import certificate

NODES, PODS = "/api/v1/nodes", "/api/v1/namespaces/default/pods"
SECRETS = f"/api/v1/namespaces/{names.WINDOWS_NAMESPACE}/secrets"
SLICES = "/apis/discovery.k8s.io/v1/endpointslices"
PASSWORD = "/api/v1/namespaces/default/secrets/password"
# Published to nodes, and never contacted.
ENDPOINT = "https://192.0.2.10:6443"


@pytest.fixture(scope="module")
def api():
    """With what kubeadm leaves in a cluster, and the admission that it turns on."""
    with api_server(flags=["--enable-admission-plugins=NodeRestriction"]) as server:
        authority = base64.b64encode(certificate("our CA").encode()).decode()
        published = {"clusters": [{"cluster": {"server": ENDPOINT, "certificate-authority-data": authority}}]}
        for namespace, name, data in (
            ("kube-system", "kubeadm-config", {"ClusterConfiguration": f"kubernetesVersion: {server.version}"}),
            ("kube-system", "kubelet-config", {"kubelet": "{}"}),
            ("kube-public", "cluster-info", {"kubeconfig": yaml.safe_dump(published)}),
        ):
            server.create(f"/api/v1/namespaces/{namespace}/configmaps", {"metadata": {"name": name}, "data": data})
        server.create("/api/v1/namespaces", {"metadata": {"name": names.WINDOWS_NAMESPACE}})
        server.create(PASSWORD.rpartition("/")[0], {"metadata": {"name": "password"}, "stringData": {"a": "b"}})
        yield server


@pytest.fixture(autouse=True)
def no_nodes_left(api):
    yield
    api.delete(NODES)


@pytest.fixture(scope="module")
def kubectl(api):
    return client_of(api)


@pytest.fixture
def playbook(api, tmp_path):
    def run(name, hosts, *arguments, group="kube_windows"):
        variables = {"kube_kubeconfig": str(api.kubeconfig), "skip_confirmation": True, "reset_nodes": False}
        (tmp_path / "hosts.json").write_text(json.dumps({group: {"hosts": hosts}}))
        return run_locally(
            *(name, "-i", tmp_path / "hosts.json", "-e", json.dumps(variables), *arguments),
            PATH=f"{api.kubectl_program.parent}{os.pathsep}{os.environ['PATH']}",
            HOME=str(tmp_path),
            ANSIBLE_SSH_EXECUTABLE="false",
        )

    return run


def node(name, address="192.0.2.21", ready="Unknown", **labels):
    status = {
        "conditions": [{"type": "Ready", "status": ready}],
        "addresses": [{"type": "InternalIP", "address": address}],
        "nodeInfo": {"operatingSystem": "windows", "kubeletVersion": "v1.34.3"},
    }
    return {"metadata": {"name": name, "labels": labels}, "status": status}


def service_node(name):
    return node(name, **{names.KUBE_PROXY_LABEL: "service"})


def pod(name, node_name=""):
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": "1", "controller": True}
    container = {"name": "agent", "image": "agent", "envFrom": [{"secretRef": {"name": "password"}}]}
    spec = {"nodeName": node_name, "containers": [container]}
    return {"metadata": {"name": name, "ownerReferences": [owner]}, "spec": spec}


def as_kubelet(api, name, method, path, body=None):
    return api.request(
        method, path, body, {"Impersonate-User": f"system:node:{name}", "Impersonate-Group": "system:nodes"}
    )


def attempts(api, name):
    """Everything by which the name could come to life, each as a dry run. Gives those that were admitted."""
    subject = x509.Name.from_rfc4514_string(f"CN=system:node:{name},O=system:nodes")
    request = x509.CertificateSigningRequestBuilder(subject).sign(Ed25519PrivateKey.generate(), None)
    renewal = {
        "request": base64.b64encode(request.public_bytes(Encoding.PEM)).decode(),
        "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
        "usages": ["digital signature", "client auth"],
    }
    own = {"metadata": {"name": name}}
    api.request("POST", PODS, pod("waiting"))
    binding = {"metadata": {"name": "waiting"}, "target": {"kind": "Node", "name": name}}
    leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
    requests = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
    answers = {
        "register": as_kubelet(api, name, "POST", f"{NODES}?dryRun=All", own),
        "lease": as_kubelet(api, name, "POST", f"{leases}?dryRun=All", own),
        "renew": as_kubelet(api, name, "POST", f"{requests}?dryRun=All", {**own, "spec": renewal}),
        "pinned pod": api.request("POST", f"{PODS}?dryRun=All", pod("pinned", name)),
        "scheduled pod": api.request("POST", f"{PODS}/waiting/binding?dryRun=All", binding),
    }
    return {what for what, answer in answers.items() if answer.ok}


EVERYTHING = {"register", "lease", "renew", "pinned pod", "scheduled pod"}


def test_host_removed_while_dead_gets_no_pod_and_reads_no_secret_until_it_is_joined_again(api, playbook, tmp_path):
    api.create(NODES, node("dead"))
    api.create(PODS, pod("agent-dead", "dead"))
    eventually(lambda: as_kubelet(api, "dead", "GET", PASSWORD).ok)

    playbook("remove-node.yml", {"dead": {}}, "-e", "node=dead").succeeded()

    assert attempts(api, "dead") == set()
    assert as_kubelet(api, "dead", "GET", PASSWORD).status == 403
    assert "join-windows.yml joins it again" in as_kubelet(api, "dead", "POST", NODES, node("dead")).message
    assert attempts(api, "another") == EVERYTHING

    release = {"mixedfleet.kubeadm.kube_node_release": {"nodes": ["dead"], "kubeconfig": str(api.kubeconfig)}}
    (tmp_path / "release.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": 0, "tasks": [release]}]))
    assert playbook(tmp_path / "release.json", {}).succeeded().says("let in again")
    assert attempts(api, "dead") == EVERYTHING


@pytest.mark.slow
def test_check_mode_bars_nobody_and_a_second_removal_changes_nothing(api, kubectl, playbook):
    api.create(NODES, node("win-7f3a", "192.0.2.40"))
    removal = ("remove-node.yml", {"web": {"ansible_host": "192.0.2.40"}}, "-e", "node=web")
    assert playbook(*removal, "--check", "--diff").succeeded().says("keep win-7f3a out")
    assert "win-7f3a" not in fence.removed_nodes(kubectl)
    assert playbook(*removal).succeeded().changed
    assert not playbook(*removal).succeeded().changed
    assert attempts(api, "win-7f3a") == set()


def test_host_that_was_reset_leaves_its_name_free(api, kubectl):
    api.create(NODES, node("wiped"))
    revoke(kubectl, [Leaving("wiped", "wiped", contacted=True, joined=True)], is_trial=False)
    assert "wiped" not in fence.removed_nodes(kubectl)


def test_node_whose_host_answers_without_its_credentials_is_kept_out(api, kubectl):
    api.create(NODES, node("replaced"))
    revoke(kubectl, [Leaving("replaced", "replaced", contacted=True, joined=False)], is_trial=False)
    api.delete(f"{NODES}/replaced")
    assert attempts(api, "replaced") == set()


def test_pod_that_a_finalizer_holds_is_named(api, kubectl):
    held = pod("held", "stuck")
    held["metadata"]["finalizers"] = ["example.com/hold"]
    api.create(PODS, held)
    (warning,) = revoke(kubectl, [Leaving("stuck", "stuck")], is_trial=False).warnings
    assert "default/held" in warning


@pytest.mark.slow
def test_removals_side_by_side_lose_no_name_however_many_there_are(api, kubectl):
    shares = [{f"{letter}{number}-{'x' * 45}": 'höst "1"' for number in range(700)} for letter in "abc"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda share: fence.keep_out(kubectl, share, is_trial=False), shares))
    assert [attempts(api, max(share)) for share in shares] == [set()] * 3
    fence.lift(kubectl, list(fence.removed_nodes(kubectl)), is_trial=False)
    assert attempts(api, max(shares[0])) == EVERYTHING


@pytest.mark.slow
def test_api_server_that_ignores_policies_is_not_taken_for_a_fence(monkeypatch):
    monkeypatch.setattr(fence, "_LOADING_SECONDS", 2)
    with api_server(flags=["--disable-admission-plugins=ValidatingAdmissionPolicy"]) as lax:
        client = client_of(lax)
        with pytest.raises(Refusal, match="disable-admission-plugins"):
            fence.keep_out(client, {"dead": "dead"}, is_trial=False)


def test_kube_proxy_has_its_rights_on_one_node_and_loses_them_with_it(api, kubectl):
    assert proxy.grant(kubectl, ["proxy-1"], is_trial=False)
    assert not proxy.grant(kubectl, ["proxy-1"], is_trial=False)
    eventually(lambda: as_kubelet(api, "proxy-1", "GET", SLICES).ok)
    assert as_kubelet(api, "proxy-2", "GET", SLICES).status == 403

    revoke(kubectl, [Leaving("proxy-1", "proxy-1", contacted=True, joined=True)], is_trial=False)
    eventually(lambda: as_kubelet(api, "proxy-1", "GET", SLICES).status == 403)


def test_shared_token_goes_only_when_no_node_uses_it_or_may_be_rolled_back_to_it(api, kubectl):
    api.create(SECRETS, {"metadata": {"name": proxy.SHARED_TOKEN}})
    for name in ("old-1", "old-2"):
        api.create(NODES, service_node(name))

    (warning,) = revoke(kubectl, [Leaving("old-1", "old-1")], is_trial=False).warnings
    assert "kubectl delete secret --namespace=kube-windows kube-proxy-service" in warning
    api.delete(f"{NODES}/old-1")

    ledger = Ledger.read(kubectl)
    ledger.write(kubectl, {"old-2": Claim("another run", "somebody", "upgrade")})
    proxy.grant(kubectl, ["old-2"], is_trial=False)
    proxy.retire_shared_token(kubectl, is_trial=False)
    assert proxy.has_shared_token(kubectl)

    ledger.write(kubectl, {})
    proxy.retire_shared_token(kubectl, is_trial=False)
    assert not proxy.has_shared_token(kubectl)


@pytest.mark.slow
def test_dead_host_whose_address_went_to_another_does_not_take_that_node_with_it(api, playbook):
    api.create(NODES, node("win-2", "192.0.2.22", ready="True"))
    hosts = {"win-9": {"ansible_host": "192.0.2.22"}, "win-2": {"ansible_host": "192.0.2.22"}}
    play = playbook("remove-node.yml", hosts, "-e", "node=win-9")
    assert play.says("win-9: the Node win-2 would be deleted for it, but that is the host win-2")
    assert not api.get(f"{NODES}/win-2")["spec"].get("unschedulable")


@pytest.mark.slow
def test_control_plane_host_that_is_the_endpoint_is_refused_though_the_others_do_not_answer(api, playbook):
    for name, address in (("cp-1", "192.0.2.10"), ("cp-2", "192.0.2.11")):
        api.create(NODES, node(name, address, ready="True", **{names.CONTROL_PLANE_LABEL: ""}))
    play = playbook("remove-node.yml", {"cp-1": {}, "cp-2": {}}, "-e", "node=cp-1", group="kube_control_plane")
    assert (play.failed, play.changed) == ({"cp-1"}, set())
    assert play.says(f"cp-1: nodes reach the cluster at {ENDPOINT}, which is this host's own address")
    assert play.says("cp-2: not in this run, or did not answer")
