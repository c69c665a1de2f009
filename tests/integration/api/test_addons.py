"""The role control_plane_addons, run by Ansible against the real API server."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.admission import policy
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.daemonsets import DaemonSet
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.records import dump

from tests.api_server import api_server
from tests.credential_specs import credspec
from tests.lab.api import Play
from tests.lab.layout import REPOSITORY
from tests.unit.plugin_utils.windows.world import cluster, cluster_with_node

pytestmark = pytest.mark.slow

SPECS = "/apis/windows.k8s.io/v1/gmsacredentialspecs"
POD = {
    "hostNetwork": True,
    "nodeSelector": {"kubernetes.io/os": "windows"},
    "securityContext": {"windowsOptions": {"hostProcess": True}},
    "containers": [{"name": "agent", "image": "agent"}],
}


@pytest.fixture
def api():
    with api_server() as server:
        yield server


@pytest.fixture
def run_role(api, tmp_path):
    def run(*arguments, second=None, within=None, play=None, **variables):
        variables |= {
            "kube_cluster": dump(within or cluster()),
            "kube_fleet": {"windows": ["win-1", "win-2"]},
            "kube_access": {"host": "localhost", "become": False, "kubeconfig": str(api.kubeconfig)},
            "kube_host": {"node_name": "{{ inventory_hostname }}", "build": 20348, "needs_join": True, "joined": True},
        }
        role = {"name": "mixedfleet.kubeadm.control_plane_addons", "rolespec_validate": False}
        files = {
            "hosts.json": {"kube_windows": {"hosts": {"win-1": {}, "win-2": second or {}}, "vars": variables}},
            "play.json": [{"hosts": "all", "gather_facts": False, "tasks": [{"import_role": role}]} | (play or {})],
        }
        for name, content in files.items():
            (tmp_path / name).write_text(json.dumps(content))
        programs = Path(sys.executable).parent
        done = subprocess.run(
            [programs / "ansible-playbook", "-i", tmp_path / "hosts.json", tmp_path / "play.json", *arguments],
            cwd=REPOSITORY,
            env={**os.environ, "PATH": f"{api.kubectl_program.parent}:{os.environ['PATH']}", "HOME": str(tmp_path)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        return Play(done.returncode, done.stdout).succeeded()

    return run


def daemonset(namespace):
    template = {"metadata": {"labels": {"app": "agent"}}, "spec": POD}
    spec = {"selector": {"matchLabels": {"app": "agent"}}, "template": template}
    metadata = {"name": "agent", "namespace": namespace}
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": spec}


def may_use(api, namespace, account, name):
    wanted = {"namespace": namespace, "verb": "use", "group": "windows.k8s.io", "resource": "gmsacredentialspecs"}
    review = {"user": f"system:serviceaccount:{namespace}:{account}", "resourceAttributes": wanted | {"name": name}}
    return api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": review})["status"]["allowed"]


def test_a_join_installs_the_policy_and_a_network_of_ones_own_still_gets_through(api, run_role, tmp_path):
    api.create("/api/v1/namespaces", {"metadata": {"name": "monitoring"}})
    api.create("/apis/apps/v1/namespaces/monitoring/daemonsets", daemonset("monitoring"))
    run_role(kube_job="upgrade")
    assert api.request("GET", policy.BINDING_PATH).status == 404

    assert "Namespace monitoring is exempt" in run_role().output
    assert policy.nodes_in(api.get(policy.POLICY_PATH)) == {"win-1", "win-2"}

    manifest = tmp_path / "network.json"
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "network"}}
    manifest.write_text(json.dumps({"kind": "List", "items": [namespace, daemonset("network")]}))
    run_role(kube_network_plugin="cni", kube_windows_cni_manifests=str(manifest), kube_windows_cni_network="own")
    assert api.request("GET", "/apis/apps/v1/namespaces/network/daemonsets/agent").ok
    assert api.request("POST", "/apis/apps/v1/namespaces/default/daemonsets", daemonset("default")).status == 403


def test_options_of_any_host_get_their_objects(api, run_role):
    def options(*service_accounts):
        entry = {"credspec": credspec(), "service_accounts": service_accounts}
        return {"kube_windows_hyperv": True, "kube_windows_gmsa": {"web": entry}}

    assert run_role("--check", second=options("shop/web")).changed
    assert api.request("GET", SPECS).status == 404

    run_role("--limit=win-1", second=options("shop/web"))
    assert api.get(f"{SPECS}/web")["credspec"] == credspec()
    assert api.get("/apis/node.k8s.io/v1/runtimeclasses/windows-hyperv")["handler"] == "runhcs-wcow-hypervisor"
    askers = [("shop", "web", "web"), ("shop", "default", "web"), ("other", "web", "web"), ("shop", "web", "jobs")]
    assert [may_use(api, *asker) for asker in askers] == [True, False, False, False]

    run_role(second=options())
    assert not may_use(api, "shop", "web", "web")
    assert not run_role(second=options()).changed
    renamed = options()
    renamed["kube_windows_gmsa"]["web"]["credspec"] = credspec("Other")
    assert "GMSACredentialSpec web" in run_role("--check", "--diff", second=renamed).output


def test_a_dropped_option_loses_its_objects_but_not_to_an_inventory_that_lacks_a_node(api, run_role):
    entry = {"credspec": credspec(), "service_accounts": ["shop/web"]}
    run_role(kube_windows_hyperv=True, kube_windows_gmsa={"web": entry, "jobs": entry})
    api.create(SPECS, {"apiVersion": "windows.k8s.io/v1", "kind": "GMSACredentialSpec", "metadata": {"name": "theirs"}})
    fewer = {"kube_windows_gmsa": {"jobs": entry}, "within": cluster_with_node()}

    run_role(**fewer | {"within": cluster(nodes={"win-3": Node("win-3", "windows")})})
    assert may_use(api, "shop", "web", "web")
    assert "the deletion of GMSACredentialSpec web" in run_role("--check", "--diff", **fewer).output
    run_role(**fewer)

    assert [item["metadata"]["name"] for item in api.get(SPECS)["items"]] == ["jobs", "theirs"]
    assert [may_use(api, "shop", "web", name) for name in ("web", "jobs")] == [False, True]
    assert api.request("GET", "/apis/node.k8s.io/v1/runtimeclasses/windows-hyperv").status == 404
    assert not run_role(**fewer).changed


def test_a_plays_own_variables_count_for_its_hosts_and_for_no_other(api, run_role):
    path = "/apis/apps/v1/namespaces/kube-windows/daemonsets/windows-exporter"
    run_role(play={"vars": {"kube_windows_exporter": "{{ inventory_hostname == ansible_play_hosts | last }}"}})
    within = replace(cluster_with_node(), daemonsets=[*cluster().daemonsets, DaemonSet.from_api(api.get(path))])

    only_the_first = {"hosts": "win-1", "vars": {"kube_windows_exporter": False}}
    run_role(play=only_the_first, within=within, second={"kube_windows_exporter": True})
    assert api.request("GET", path).status == 200

    run_role(play=only_the_first, within=within)
    assert api.request("GET", path).status == 404


def test_the_exporter_comes_is_mended_and_goes_also_after_a_kill(api, run_role):
    path = "/apis/apps/v1/namespaces/kube-windows/daemonsets/windows-exporter"
    account = "/api/v1/namespaces/kube-windows/serviceaccounts/windows-exporter"
    on = {"second": {"kube_windows_exporter": True}}
    run_role(**on, within=cluster_with_node())
    found = api.get(path)
    within = replace(cluster_with_node(), daemonsets=[*cluster().daemonsets, DaemonSet.from_api(found)])
    assert not run_role(**on, within=within).changed

    found["spec"]["template"]["spec"]["containers"][0]["image"] = "edited"
    assert api.request("PUT", path, found).ok
    run_role(**on, within=within)
    assert api.get(path)["spec"]["template"]["spec"]["containers"][0]["image"].endswith("windows-exporter:0.31.8")

    run_role(within=replace(within, nodes={"win-3": Node("win-3", "windows")}))
    shown = run_role("--check", "--diff", within=within).output
    assert 0 < shown.index("the deletion of ServiceAccount") < shown.index("the deletion of DaemonSet")
    assert api.request("DELETE", account).ok
    run_role(within=within)
    assert api.request("GET", path).status == 404
