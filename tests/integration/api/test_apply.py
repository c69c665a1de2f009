"""kube_apply and kube_object_wait, against the real API server."""

import json
import os
import subprocess
import sys

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster import apply, resources

from tests.integration.api.clients import client_of
from tools.environment import REPOSITORY

MAPS = "/api/v1/namespaces/default/configmaps"


@pytest.fixture
def module(api, tmp_path):
    def run(name, **arguments):
        given = {"ANSIBLE_MODULE_ARGS": {"kubeconfig": str(api.kubeconfig), **arguments}}
        (tmp_path / "arguments").write_text(json.dumps(given))
        command = [sys.executable, "-m", f"plugins.modules.{name}", tmp_path / "arguments"]
        variables = {**os.environ, "PATH": f"{api.kubectl_program.parent}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(command, cwd=REPOSITORY, env=variables, capture_output=True, check=False)
        return json.loads(done.stdout)

    yield run
    api.delete(f"{MAPS}?labelSelector=of%3Dapply")


def config_map(name, **data):
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "labels": {"of": "apply"}},
        "data": data,
    }


def test_kinds_that_need_no_discovery_are_where_the_server_says(api):
    for version, kinds in resources._BUILT_IN.items():
        served = api.get(f"/{'apis' if '/' in version else 'api'}/{version}")["resources"]
        assert kinds.items() <= {(each["kind"], (each["name"], each["namespaced"])) for each in served}


def test_rerun_takes_one_request_for_objects_of_a_kind_that_share_a_label(api, module):
    definitions = [config_map(f"map-{number}", text="caf\xe9 \U0001f600 \x7f\x85\u2028") for number in range(5)]
    assert len(module("kube_apply", definitions=definitions)["objects"]) == 5
    sent = []
    assert apply.differences(client_of(api, sent.append), list(map(apply.stamped, definitions))) == []
    assert len(sent) == 1


def test_object_without_a_namespace_goes_to_the_kubeconfigs(api, module, tmp_path):
    document = json.loads(api.kubeconfig.read_text())
    document["contexts"][0]["context"]["namespace"] = "kube-public"
    (tmp_path / "kubeconfig").write_text(json.dumps(document))
    assert module("kube_apply", definitions=[config_map("here")], kubeconfig=str(tmp_path / "kubeconfig"))["changed"]
    api.delete("/api/v1/namespaces/kube-public/configmaps/here")


def test_what_kubectl_applied_earlier_is_taken_over_and_what_others_added_stays(api, module):
    assert api.kubectl("apply", "-f", "-", stdin=json.dumps(config_map("old", kept="1", dropped="1"))).returncode == 0
    api.patch(f"{MAPS}/old", {"data": {"theirs": "1"}})
    assert [module("kube_apply", definitions=[config_map("old", kept="2")])["changed"] for _run in "12"] == [
        True,
        False,
    ]
    assert api.get(f"{MAPS}/old")["data"] == {"kept": "2", "theirs": "1"}


def test_unknown_kind_is_refused_before_anything_is_written(api, module):
    result = module("kube_apply", definitions=[config_map("first"), {**config_map("second"), "kind": "ConfigMop"}])
    assert "ConfigMop second: the cluster has no kind ConfigMop in v1" in result["msg"]
    assert api.request("GET", f"{MAPS}/first").status == 404


def test_each_object_that_the_server_refuses_is_named(module):
    definitions = [config_map("one", **{"no key": ""}), config_map("Two")]
    lines = module("kube_apply", definitions=definitions)["msg"].splitlines()
    assert [line.partition(":")[0] for line in lines] == [f"The cluster refused ConfigMap {n}" for n in ("one", "Two")]


def test_patch_and_wait_find_a_kind_by_discovery(api, module):
    path = "/apis/scheduling.k8s.io/v1/priorityclasses"
    api.create(path, {"metadata": {"name": "low"}, "value": 1})
    part = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "low"}}
    part["description"] = "Can wait."
    assert "PriorityClass low is not as asked" in module("kube_object_wait", objects=[part], timeout=1)["msg"]
    assert module("kube_apply", patches=[part])["objects"] == ["PriorityClass low"]
    assert "failed" not in module("kube_object_wait", objects=[part])
    api.delete(f"{path}/low")
