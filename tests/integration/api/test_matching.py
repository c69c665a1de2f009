"""Every job gives a host the same Node. The API server is real, and no host is contacted."""

import json
import re
import tarfile

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils import names

from tests.integration.api import test_removed_nodes
from tests.integration.api.test_removed_nodes import NODES, node

api, playbook = test_removed_nodes.api, test_removed_nodes.playbook
no_nodes_left = test_removed_nodes.no_nodes_left
VOLUMES = "/api/v1/persistentvolumes"
# Only the record of its join tells web's Node. Its address has since gone to batch's.
HOSTS = {"web": {"ansible_host": "192.0.2.41"}, "batch.corp.example": {}}


@pytest.fixture
def run(api, playbook, tmp_path):
    recorded = node("win-7f3a", "192.0.2.40")
    recorded["metadata"]["annotations"] = {names.HOST_ANNOTATION: "web"}
    api.create(NODES, recorded)
    api.create(NODES, node("batch", "192.0.2.41"))

    def run_playbook(name, *arguments, hosts=None, group="kube_node"):
        return playbook(
            name, HOSTS if hosts is None else hosts, "-e", f"kube_report_dir={tmp_path}", *arguments, group=group
        )

    return run_playbook


def test_status_verify_the_archive_and_a_removal_agree_on_a_hosts_node(run, tmp_path):
    run("status.yml").succeeded()
    report = json.loads((tmp_path / "status.json").read_text())
    assert {row["host"]: row["name"] for row in report["nodes"]} == {"web": "win-7f3a", "batch.corp.example": "batch"}

    verified = run("verify.yml", "--check", "--limit=web").succeeded()
    assert re.findall(r"^ *(\S+) +windows +probed", verified.output, re.MULTILINE) == ["win-7f3a"]

    run("collect-logs.yml", "-e", "node=web").succeeded()
    with tarfile.open(next(tmp_path.glob("logs-*.tar.gz"))) as archive:
        member = next(name for name in archive.getnames() if name.endswith("/web/cluster/node.json"))
        assert json.load(archive.extractfile(member))["metadata"]["name"] == "win-7f3a"

    assert run("remove-node.yml", "-e", "node=web", "--check", "--diff").succeeded().says("keep win-7f3a out")


@pytest.mark.slow
def test_verify_fails_for_a_host_whose_address_leads_to_another_hosts_node(run):
    play = run("verify.yml", "--check", hosts={"batch": {}, "gone": {"ansible_host": "192.0.2.41"}})
    assert (play.failed, play.says("gone: the Node batch seems to be the host batch")) == ({"gone"}, True)


def test_control_plane_node_that_is_listed_as_a_worker_stops_a_removal_for_every_host(api, run):
    api.create(NODES, node("cp-2", "192.0.2.11", **{names.CONTROL_PLANE_LABEL: ""}))
    play = run("remove-node.yml", "-e", "node=web,cp-2", hosts={**HOSTS, "cp-2": {}})
    assert (bool(play.code), play.says("cp-2: its Node cp-2 is of the control plane")) == (True, True)
    assert len(api.get(NODES)["items"]) == 3


@pytest.mark.parametrize(("consenting", "is_refused"), [("web", True), ("batch", False)])
def test_reset_loses_a_volume_only_with_the_consent_of_the_host_that_holds_it(api, run, consenting, is_refused):
    on_batch = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["batch"]}]}
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "local": {"path": "/data"},
        "claimRef": {"namespace": "shop", "name": "db"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [on_batch]}},
    }
    api.create(VOLUMES, {"metadata": {"name": "data"}, "spec": spec})
    hosts = {"web": {}, "batch": {}, consenting: {"kube_abandon_local_volumes": ["shop"]}}
    play = run("reset.yml", hosts=hosts, group="kube_control_plane")
    # No controller is there to lift its finalizer.
    api.patch(f"{VOLUMES}/data", {"metadata": {"finalizers": None}})
    api.delete(f"{VOLUMES}/data")
    said = "-e kube_abandon_local_volumes=" if is_refused else "(claim shop/db) is abandoned with its data"
    assert (bool(play.code), play.says(said)) == (is_refused, True)


def test_reset_without_the_cluster_needs_no_way_to_one(api, run):
    run("reset.yml", "-e", "kube_reset_without_cluster=true").succeeded()
    assert len(api.get(NODES)["items"]) == 2


def test_second_removal_of_one_command_does_not_take_the_first_ones_hosts_again(api, run, tmp_path):
    removals = [{"import_playbook": "mixedfleet.kubeadm.remove_node", "vars": {"node": name}} for name in HOSTS]
    (tmp_path / "both.yml").write_text(json.dumps(removals))
    play = run(tmp_path / "both.yml", "--check").succeeded()
    assert re.findall(r"(\S+): delete the Node", play.output) == list(HOSTS)


def test_status_lists_the_nodes_once(api, run):
    def lists():
        metrics = api.kubectl("get", "--raw", "/metrics").stdout
        return sum(map(int, re.findall(r'(?m)^apiserver_request_total.*resource="nodes".*"LIST".* (\d+)$', metrics)))

    before = lists()
    run("status.yml").succeeded()
    assert lists() - before == 1


@pytest.mark.slow
def test_removal_is_recorded_under_its_hosts_name_and_its_nodes(run, tmp_path):
    finished = run("remove-node.yml", "-e", "node=web").succeeded()
    (path,) = tmp_path.glob("runs/*.json")
    record = json.loads(path.read_text())
    assert finished.output.splitlines()[-1] == f"Done. Record: {path.with_suffix('.html')}"
    assert (record["result"], record["run"]["arguments"]["node"]) == ("done", "web")
    assert [(row["host"], row["node"], row["result"], row["before"]["kubelet"]) for row in record["nodes"]] == [
        ("web", "win-7f3a", "removed", "1.34.3")
    ]
    assert [entry["by"] for entry in record["confirmations"]] == ["by skip_confirmation"]
