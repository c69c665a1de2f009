"""Which serving requests get approved, by a run and by the approver, on the real API server.

With KUBELET_CSR_APPROVER set to the real program, that runs in place of the lab's stand-in.
"""

import contextlib
import json
import os
import random
import subprocess
import sys

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster import cloud
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.access.revocation import Leaving, revoke
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import ApiError
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.daemonsets import read_daemonsets
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.serving import (
    approver,
    installation,
    policy,
    requests,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.api_server import api_server
from tests.integration.api.clients import client_of
from tests.integration.local_runs import run_locally
from tests.lab import csr_approver
from tests.lab.api import eventually
from tests.lab.layout import VERSIONS
from tests.serving_requests import pem, request

IMAGE, LONG = f"ghcr.io/{approver.IMAGE}", f"{'a' * 60}.{'b' * 60}.{'c' * 20}.example"
NAMES = {"win-1": ["192.0.2.21", "2001:db8::21", LONG, "win-1"], "win-10": ["192.0.2.30", "win-10"]}
DAEMONSET = f"/apis/apps/v1/namespaces/{approver.NAMESPACE}/daemonsets/{approver.NAME}"
OWN = pem("win-1", "win-1", "192.0.2.21")
# An extension that holds the bytes of an innocent list of names.
DECOY = x509.UnrecognizedExtension(x509.ObjectIdentifier("1.2.3"), bytes.fromhex("0603551d11040930078205") + b"win-1")
GOOD = {
    "as a kubelet asks": OWN,
    "its address alone": pem("win-1", "192.0.2.21"),
    "in capitals": pem("win-1", "WIN-1", "win-1", "192.0.2.21"),
    "all of its names": pem("win-1", *NAMES["win-1"]),
    "a critical list": pem("win-1", "win-1", is_critical=True),
}
# The approver by itself takes each of these.
OF_ANOTHER_HOST = {
    "another's address": pem("win-1", "win-1", "192.0.2.21", "192.0.2.30"),
    "another's address alone": pem("win-1", "192.0.2.30"),
    "another's name": pem("win-1", "win-10", "192.0.2.21"),
    "another's address after a decoy": pem("win-1", "192.0.2.30", extensions=[DECOY]),
    "another's address before its own request": pem("win-1", "192.0.2.30") + OWN,
}
BAD = {
    **OF_ANOTHER_HOST,
    "the API server's name": pem("win-1", "win-1", "kubernetes.default.svc"),
    "a wildcard": pem("win-1", "*.example"),
    "a longer name": pem("win-1", "win-1.example"),
    "an address as a name": pem("win-1", x509.DNSName("192.0.2.21")),
    "a URI": pem("win-1", "win-1", x509.UniformResourceIdentifier("spiffe://win-1")),
    "no name": pem("win-1"),
    "another's address after too many of its own": pem("win-1", LONG, LONG, "192.0.2.30"),
}


@pytest.fixture
def client(api):
    found = client_of(api)
    yield found
    installation.drop(found, policy.names_in(found.find(policy.PATH)))
    api.delete(policy.REQUESTS)


def ask(api, text, user="system:node:win-1"):
    headers = {"Impersonate-User": user, "Impersonate-Group": "system:nodes"}
    answer = api.request("POST", policy.REQUESTS, request(text), headers)
    assert answer.ok, answer.message
    return answer.body


def is_approved(api, asked):
    conditions = api.get(f"{policy.REQUESTS}/{asked['metadata']['name']}")["status"].get("conditions", [])
    return [each["type"] for each in conditions] == ["Approved"]


def policy_lets_through(api, asked, user=approver.USER):
    body = {**asked, "status": {"conditions": [{"type": "Approved", "status": "True"}]}}
    path = f"{policy.REQUESTS}/{asked['metadata']['name']}/approval?dryRun=All"
    answer = api.request("PUT", path, body, {"Impersonate-User": user} if user else {})
    assert answer.ok or policy.NAME in answer.message, answer.message
    return answer.ok


@contextlib.contextmanager
def running_approver(api, folder):
    """With its DaemonSet's flags, and its account's rights. Gives its log."""
    account = f"/api/v1/namespaces/{approver.NAMESPACE}/serviceaccounts/{approver.NAME}"
    config, log = json.loads(api.kubeconfig.read_text()), folder / "log"
    config["users"][0]["user"]["token"] = api.create(f"{account}/token", {"spec": {}})["status"]["token"]
    (folder / "kubeconfig").write_text(json.dumps(config))
    real = os.environ.get("KUBELET_CSR_APPROVER")
    command = [
        *([real] if real else [sys.executable, "-I", csr_approver.__file__]),
        *api.get(DAEMONSET)["spec"]["template"]["spec"]["containers"][0]["args"],
        *(f"--kubeconfig={folder}/kubeconfig", "--health-probe-bind-address=0"),
    ]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            yield log
        finally:
            process.kill()


def check_verdicts(api, client):
    installation.admit(client, IMAGE, NAMES)
    asked = {what: ask(api, text) for what, text in (GOOD | BAD).items()}
    for user in (approver.USER, None):
        assert {what for what, each in asked.items() if policy_lets_through(api, each, user)} == set(GOOD)
    installation.approve_all(client)
    assert {what for what, each in asked.items() if is_approved(api, each)} == set(GOOD)


def test_run_and_policy_approve_only_a_hosts_own_names(api, client):
    check_verdicts(api, client)


def test_approver_renews_between_runs_and_never_for_another_host(api, client, tmp_path):
    installation.admit(client, IMAGE, NAMES)
    with running_approver(api, tmp_path) as log:
        bad = {what: ask(api, text) for what, text in BAD.items()}
        bad["in another's name"] = ask(api, pem("win-10", "win-10", "192.0.2.30"))
        bad["from a node that is not listed"] = ask(api, pem("win-2", "192.0.2.21"), "system:node:win-2")
        good = [ask(api, text) for text in GOOD.values()]
        eventually(lambda: all(is_approved(api, each) for each in good))

    assert [what for what, each in bad.items() if is_approved(api, each)] == []
    assert [what for what in OF_ANOTHER_HOST if bad[what]["metadata"]["name"] not in log.read_text()] == []


@pytest.mark.slow
def test_without_the_policy_the_approver_would_give_one_node_anothers_address(api, client, tmp_path):
    installation.admit(client, IMAGE, NAMES)
    api.delete(policy.PATH)
    stranger, asked = ask(api, pem("win-1", "198.51.100.1")), [ask(api, text) for text in OF_ANOTHER_HOST.values()]
    eventually(lambda: policy_lets_through(api, stranger))
    with running_approver(api, tmp_path):
        eventually(lambda: all(is_approved(api, each) for each in asked))

    assert not is_approved(api, stranger)
    assert f"ValidatingAdmissionPolicy {policy.NAME}" in installation.read(client, IMAGE, []).outdated


@pytest.mark.slow
def test_nodes_that_are_not_listed_are_left_to_others(api, client):
    installation.admit(client, IMAGE, NAMES)
    asked = ask(api, pem("web-1", "web-1", "192.0.2.11"), "system:node:web-1")

    assert installation.approve_all(client) == []
    assert (policy_lets_through(api, asked), policy_lets_through(api, asked, None)) == (False, True)


@pytest.mark.slow
def test_look_finds_nothing_to_do_and_says_which_request_is_refused(api, client):
    assert installation.admit(client, IMAGE, NAMES)
    assert installation.admit(client, IMAGE, NAMES) == []
    ask(api, BAD["another's address"])
    ask(api, pem("win-10", "win-10"), "system:node:win-10")

    found = installation.read(client, IMAGE, [])

    assert (found.names, found.outdated, found.waiting) == (NAMES, [], ["win-10"])
    assert "is for 192.0.2.30, which is not its host's" in found.refused["win-1"]


@pytest.mark.slow
def test_removed_node_loses_its_names_and_the_approver_goes_with_the_last(api, client):
    installation.admit(client, IMAGE, NAMES)
    asked = ask(api, OWN)

    revoke(client, [Leaving("win-1", "win-1", contacted=True, joined=True)], is_trial=False)
    assert not policy_lets_through(api, asked)
    assert "192.0.2.21" not in str(api.get(DAEMONSET)["spec"])

    revoke(client, [Leaving("win-10", "win-10", contacted=True, joined=True)], is_trial=False)
    kinds = "validatingadmissionpolicies,validatingadmissionpolicybindings,clusterroles,clusterrolebindings,sa,ds"
    assert "mixedfleet-kubelet" not in api.kubectl("get", kinds, "--all-namespaces", "--output=name").stdout


class Killed(Exception):
    pass


@pytest.mark.slow
@pytest.mark.parametrize("is_removal", [False, True])
def test_kill_at_any_write_never_leaves_the_approver_unheld_and_is_finished(api, client, is_removal):
    def work(given):
        return installation.drop(given, NAMES) if is_removal else installation.admit(given, IMAGE, NAMES)

    def exists(kind):
        return bool(api.kubectl("get", kind, "--ignore-not-found", "--output=name").stdout)

    for allowed in range(6):
        writes = iter(range(allowed))

        def before(sent, writes=writes):
            if sent.method != "GET" and "dryRun" not in sent.address and next(writes, None) is None:
                raise Killed

        installation.admit(client, IMAGE, NAMES) if is_removal else installation.drop(client, NAMES)
        with pytest.raises(Killed):
            work(client_of(api, before))
        is_held = exists(f"validatingadmissionpolicybinding/{policy.NAME}") and client.find(policy.PATH)
        assert is_held or not exists(f"clusterrolebinding/{approver.NAME}")
        is_seen = approver.installed_image(read_daemonsets(client)) is not None
        assert is_seen or not (allowed or is_removal)
        assert not is_seen or installation.read(client, IMAGE, []).outdated or not allowed
        work(client)
        assert exists(f"clusterrole/{approver.NAME}") != is_removal


@pytest.mark.slow
def test_run_that_loses_a_race_keeps_the_other_runs_nodes(api, client):
    rivals = [{"web-1": ["192.0.2.11", "web-1"]}]

    def before(sent):
        if sent.method == "POST" and "validatingadmissionpolicies" in sent.address and rivals:
            installation.admit(client, IMAGE, rivals.pop())

    installation.admit(client_of(api, before), IMAGE, NAMES)

    found = installation.read(client, IMAGE, [])
    assert (sorted(found.names), found.outdated) == (["web-1", "win-1", "win-10"], [])


@pytest.mark.slow
def test_policy_and_run_agree_on_seeded_requests_in_a_fleet_of_5000(api, client):
    dice, key = random.Random(0), rsa.generate_private_key(65537, 4096)
    fleet = {f"win-{n}": [f"10.{n % 7}.{n // 256}.{n % 256}", f"win-{n}"] for n in range(5000)}
    installation.admit(client, IMAGE, fleet)
    verdicts = set()
    for number in range(60):
        node, other = dice.sample(sorted(fleet), 2)
        names = dice.choices([*fleet[node] * 4, *fleet[other]], k=dice.randint(1, 4))
        asked = ask(api, pem(node, *names, **({"key": key} if number % 2 else {})), f"system:node:{node}")
        is_own = set(names) <= set(fleet[node])
        assert (policy_lets_through(api, asked), not requests.objection(asked, fleet[node])) == (is_own, is_own)
        verdicts.add(is_own)
    assert verdicts == {True, False}


@pytest.mark.slow
def test_policy_holds_on_the_oldest_api_server():
    with api_server(VERSIONS[0]) as old:
        check_verdicts(old, client_of(old))


@pytest.mark.slow
def test_approver_gets_no_rights_where_policies_are_off(monkeypatch):
    monkeypatch.setattr(policy, "_LOADING_SECONDS", 2)
    with api_server(flags=["--disable-admission-plugins=ValidatingAdmissionPolicy"]) as lax:
        with pytest.raises(Refusal, match="Take ValidatingAdmissionPolicy out"):
            installation.admit(client_of(lax), IMAGE, NAMES)
        assert lax.kubectl("get", "clusterrolebinding", approver.NAME).returncode


def test_node_gets_its_provider_id_once_and_loses_only_the_clouds_taint(api):
    client, path = client_of(api), "/api/v1/nodes/in-a-cloud"
    taints = [{"key": key, "effect": "NoSchedule"} for key in (cloud.UNINITIALIZED, "own")]
    api.create("/api/v1/nodes", {"metadata": {"name": "in-a-cloud"}, "spec": {"taints": taints}})
    try:
        client.patch(path, cloud.node_patch(api.get(path), "aws:///a/i-1", leaves_cloud=True))
        assert api.get(path)["spec"] == {"providerID": "aws:///a/i-1", "taints": taints[1:]}
        assert cloud.node_patch(api.get(path), "aws:///a/i-1", leaves_cloud=True) == {}
        with pytest.raises(ApiError, match="providerID"):
            client.patch(path, cloud.node_patch(api.get(path), "aws:///a/i-2", leaves_cloud=False))
    finally:
        api.delete(path)


@pytest.mark.slow
def test_roles_tasks_install_approve_wait_and_take_back(api, client, tmp_path):
    look = {"node_name": "win-1", "address": "192.0.2.21", "os": "windows", "joined": True}
    look |= {"identity": {"addresses": ["192.0.2.21"]}, "kubelet": {"rotates": True}}
    fleet = {"control_plane": [], "linux_workers": [], "windows": ["win-1"], "selected": ["win-1"], "access": []}
    plan = {"admits_names": True, "problems": {}, "cloud_nodes": [{"name": "win-1", "provider_id": "aws:///a/i-1"}]}
    known = {"kube_job": "cluster", "kube_host": look, "kube_fleet": fleet, "kube_gate_timeout": 1}
    known["kube_access"] = {"host": "localhost", "become": False, "kubeconfig": str(api.kubeconfig)}

    def run(*tasks, dropped=()):
        own = {**known, "fleet_plan": {**plan, "uncertified_nodes": dropped, "verifies_kubelets": False}}
        (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": {"win-1": own}}}))
        (tmp_path / "play.json").write_text(json.dumps([{"hosts": "win-1", "gather_facts": False, "tasks": tasks}]))
        path = f"{api.kubectl_program.parent}{os.pathsep}{os.environ['PATH']}"
        return run_locally(tmp_path / "play.json", "-i", tmp_path / "hosts.json", PATH=path, HOME=str(tmp_path))

    first, last = (
        {"include_role": {"name": "mixedfleet.kubeadm.fleet", "tasks_from": name}}
        for name in ("identities", "certificates")
    )
    arguments = {"nodes": ["win-1"], "timeout": 0, "kubeconfig": str(api.kubeconfig)}
    api.create("/api/v1/nodes", {"metadata": {"name": "win-1"}})
    try:
        for task in (first, {"mixedfleet.kubeadm.kube_node_wait": arguments, "delegate_to": "localhost"}):
            own, foreign = ask(api, OWN), ask(api, BAD["another's address"])
            run(task).succeeded()
            assert (is_approved(api, own), is_approved(api, foreign)) == (True, False)
        assert api.get("/api/v1/nodes/win-1")["spec"]["providerID"] == "aws:///a/i-1"
        assert run(last).says("The approver does not run, so the kubelets' serving certificates would not be renewed")
        client.patch(policy.PATH, {"metadata": {"annotations": {policy.PROVEN: "true"}}})
        assert (len(installation.withdraw_proof(client)), installation.withdraw_proof(client)) == (1, [])
        run(last, dropped=["win-1"]).succeeded()
        assert client.find(DAEMONSET) is None
    finally:
        api.delete("/api/v1/nodes/win-1")
