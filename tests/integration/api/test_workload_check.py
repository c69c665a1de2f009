"""kube_workload_check and check-workloads.yml as people run them, with a real API server and with no cluster."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.admission import policy
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.admission.paths import Patterns
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.admission.rules import Rules
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.addons.admission import FOLDERS
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.workloads.documents import documents

from tests.api_server import api_server
from tests.lab.api import eventually
from tests.lab.layout import REPOSITORY
from tests.manifests import BUILD, KINDS, ON_LINUX, ON_WINDOWS, collection_path, pod_spec, windows_spec, workload

NAMESPACE = "checked"
OLD_IMAGE = "mcr.microsoft.com/windows/nanoserver:ltsc2019"
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": "hunter2"}}
WITH_PASSWORD = {"env": [{"name": "PASSWORD", "value": "hunter2"}]}


def ansible_playbook(api, folder, *arguments):
    environment = {
        **os.environ,
        "ANSIBLE_CONFIG": str(REPOSITORY / "ansible.cfg"),
        "PATH": f"{api.kubectl_program.parent}:{os.environ['PATH']}",
        "KUBECACHEDIR": str(folder / ".cache"),
    }
    command = [Path(sys.executable).with_name("ansible-playbook"), *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, input="", capture_output=True, text=True, check=False)
    print(done.stdout, done.stderr)  # pytest shows it if the test fails.
    return done.returncode, done.stdout + done.stderr


def results(api, folder, **calls):
    """Runs the module once for each set of arguments, in one play."""
    tasks = [
        {"mixedfleet.kubeadm.kube_workload_check": arguments, "register": name, "ignore_errors": True}
        for name, arguments in calls.items()
    ]
    everything = "{{ dict(" + ", ".join(f"{name}={name}" for name in calls) + ") | to_json }}"
    tasks.append({"ansible.builtin.copy": {"content": everything, "dest": f"{folder}/results"}, "check_mode": False})
    (folder / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    code, output = ansible_playbook(api, folder, "play.yml", "--check", "-vvvv")
    assert code == 0
    assert "hunter2" not in output
    return json.loads((folder / "results").read_text())


def effects(result):
    return {(item["object"], item["effect"]) for item in result["findings"]}


def owned(manifest, api_version, kind):
    owner = {"apiVersion": api_version, "kind": kind, "name": "owner", "uid": kind, "controller": True}
    manifest["metadata"]["ownerReferences"] = [owner]
    return manifest


@pytest.fixture(scope="module")
def cluster(api):
    """A Linux node, a Server 2022 node, and a namespace with a fault in a workload of every kind."""
    faulty = windows_spec(OLD_IMAGE, WITH_PASSWORD)
    taints = [{"key": "os", "value": "windows", "effect": "NoSchedule"}]
    windows = {"metadata": {"name": "win-1", "labels": {**ON_WINDOWS, BUILD: "10.0.20348"}}, "spec": {"taints": taints}}
    workloads = [
        *(workload(faulty, kind) for kind in KINDS),
        workload(windows_spec(volumes=[{"name": "a", "secret": {"secretName": "db"}}]), "Deployment", "sound"),
        workload(pod_spec("nginx", hostNetwork=True), "Deployment", "linux"),
        owned(workload(faulty, "ReplicaSet", "of-the-deployment"), "apps/v1", "Deployment"),
        owned(workload(faulty, "Pod", "of-the-job"), "batch/v1", "Job"),
        *(owned(workload(faulty, "Pod", name), "example.com/v1", "Runner") for name in ("runner-1", "runner-2")),
        workload(faulty, "Pod", "finished"),
    ]
    objects = [
        ("/api/v1/nodes", {"metadata": {"name": "linux-1", "labels": ON_LINUX}}),
        ("/api/v1/nodes", windows),
        *((collection_path(item["kind"], NAMESPACE), item) for item in workloads),
        (collection_path("Pod"), workload(faulty, "Pod", "elsewhere")),
    ]
    api.create("/api/v1/namespaces", {"metadata": {"name": NAMESPACE}})
    for path, item in objects:
        api.create(path, item)
    api.patch(f"{collection_path('Pod', NAMESPACE)}/finished/status", {"status": {"phase": "Succeeded"}})
    yield str(api.kubeconfig)
    for path, item in objects:
        api.delete(f"{path}/{item['metadata']['name']}")


@pytest.fixture(scope="module")
def checked(api, cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")
    (folder / "files").mkdir()
    manifests = [SECRET, workload(windows_spec(OLD_IMAGE, WITH_PASSWORD, hostNetwork=True), name="{{ 6 * 7 }}")]
    (folder / "files/web.yaml").write_text(yaml.safe_dump_all(manifests), encoding="utf-16")
    (folder / "files/secret.yaml").write_text("kind: Secret\nstringData:\n  password: *hunter2\n")
    return results(
        api,
        folder,
        alone={"src": "web.yaml"},
        compared={"src": "web.yaml", "kubeconfig": cluster},
        partly={"src": str(folder / "files")},
        narrowed={"kubeconfig": cluster, "namespaces": [NAMESPACE]},
        whole={"kubeconfig": cluster},
        mistyped={"kubeconfig": cluster, "namespaces": ["chekced"]},
    )


def test_file_needs_no_cluster_and_its_text_stays_text(checked):
    assert (checked["alone"]["failed"], checked["alone"]["changed"]) == (False, False)
    assert effects(checked["alone"]) == {("Pod/{{ 6 * 7 }}", "ignored")}


def test_file_is_compared_with_the_nodes_of_a_cluster_that_is_given(checked):
    assert checked["compared"]["failed"]
    assert (
        "is built on Windows Server 2019, but the nodes that the pod can land on run Server 2022"
        in checked["compared"]["msg"]
    )


def test_unreadable_file_fails_the_task_and_the_others_are_still_judged(checked):
    assert checked["partly"]["failed"]
    assert "secret.yaml is neither YAML nor JSON at line 3" in checked["partly"]["msg"]
    assert checked["partly"]["findings"] == checked["alone"]["findings"]


def test_live_workload_of_every_kind_is_reported_once_at_the_object_that_people_edit(checked):
    names = [*(f"{kind}/web" for kind in KINDS), "Pod/runner-1"]
    assert effects(checked["narrowed"]) == {(name, "fails") for name in names}
    assert (checked["narrowed"]["checked"], checked["narrowed"]["for_windows"]) == (12, 11)
    assert ("Pod/elsewhere", "fails") in effects(checked["whole"])


def test_mistyped_namespace_is_no_clean_result(checked):
    assert checked["mistyped"]["failed"]
    assert "no namespace 'chekced'" in checked["mistyped"]["msg"]


def test_playbook_needs_no_inventory(api, cluster, tmp_path):
    (tmp_path / "web.json").write_text(json.dumps(workload(windows_spec(OLD_IMAGE))))
    playbook = (REPOSITORY / "check-workloads.yml", "-e", "src=.")
    code, output = ansible_playbook(api, tmp_path, *playbook)
    assert (code, "Checked 1 workload, 1 for Windows: no findings." in output) == (0, True)
    code, output = ansible_playbook(api, tmp_path, *playbook, "-e", f"kube_kubeconfig={cluster}")
    assert (code, "These would not run: Pod/web" in output) == (2, True)


def test_report_keeps_its_lines_without_our_ansible_cfg(api, tmp_path, monkeypatch):
    monkeypatch.setenv("ANSIBLE_STDOUT_CALLBACK", "ansible.builtin.default")
    monkeypatch.setenv("ANSIBLE_CALLBACK_RESULT_FORMAT", "json")
    (tmp_path / "web.json").write_text(json.dumps(workload(windows_spec(hostPID=True))))
    output = ansible_playbook(api, tmp_path, REPOSITORY / "check-workloads.yml", "-e", "src=.")[1]
    assert any(line.startswith("Checked 1 workload") for line in output.splitlines())


def test_what_the_admission_policy_refuses_is_rejected_unless_the_namespace_is_exempt(tmp_path):
    as_host = windows_spec(hostNetwork=True, securityContext={"windowsOptions": {"hostProcess": True}})
    paths = windows_spec(volumes=[{"name": name, "hostPath": {"path": f"C:\\{name}"}} for name in ("logs", "k")])
    agent = {"containers": [{"name": "a", "image": "busybox"}], "volumes": [{"name": "a", "hostPath": {"path": "/"}}]}
    roaming = agent | {"tolerations": [{"operator": "Exists"}]}
    privileged = {"name": "kube-public", "labels": {policy.POD_SECURITY_LABEL: "privileged"}}
    manifests = [
        workload(as_host, "DaemonSet", "as-host", namespace="default"),
        workload(paths, "Deployment", "paths", namespace="default"),
        workload(roaming, "Deployment", "roaming", namespace="default"),
        workload(roaming, "DaemonSet", "on-every-node", namespace="default"),
        workload(roaming | {"nodeSelector": {"kubernetes.io/os": "linux"}}, "Deployment", "linux", namespace="default"),
        workload(agent, "Deployment", "kept-off", namespace="default"),
        *(workload(as_host, "DaemonSet", name, namespace=name) for name in ("kube-system", "kube-public", "not-yet")),
        {"apiVersion": "v1", "kind": "Namespace", "metadata": privileged},
    ]
    (tmp_path / "all.json").write_text(json.dumps(manifests))
    # A server of its own, since the policy would outlast its deletion by a moment.
    with api_server() as api:
        for path, item in policy.objects(Rules(Patterns.guarding(FOLDERS)), "enforce", ["kube-system"]).items():
            api.create(path.rpartition("/")[0], item)
        eventually(lambda: not api.request("POST", collection_path("DaemonSet") + "?dryRun=All", manifests[0]).ok)
        result = results(api, tmp_path, guarded={"src": "all.json", "kubeconfig": str(api.kubeconfig)})["guarded"]
        assert api.get("/api/v1/podtemplates")["items"] == []
    assert [(item["object"], item["field"]) for item in result["findings"] if item["effect"] == "rejected"] == [
        ("DaemonSet/as-host", "spec.template.spec.securityContext.windowsOptions.hostProcess"),
        ("Deployment/paths", "spec.template.spec.volumes[1].hostPath.path"),
        ("Deployment/roaming", "spec.template.spec.volumes[0].hostPath.path"),
    ]
    assert f"kubectl label namespace default {policy.POD_SECURITY_LABEL}=privileged" in result["msg"]


def test_yaml_means_what_it_means_to_kubectl(api):
    words = "y N on Off yEs ~ Null 0644 0o17 089 0x1F 0b11 1_000 1e3 1.0 .5 +1 10.0 10.0.20348 1:30 = _1 2024-01-02"
    text = (
        "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: sample, labels: {a: b}}\n"
        "first: &first {a: 1, b: 1}\nsecond: &second {a: 2, c: 2}\n"
        "above: {a: 0, <<: *first}\nbelow: {<<: *first, a: 0}\nboth: {<<: [*first, *second]}\n"
        "words:\n- 'true'\n- !!str 1\n" + "".join(f"- {word}\n" for word in words.split())
    )
    theirs = api.kubectl("label", "--local", "--filename=-", "--output=json", "a=b", stdin=text)
    assert documents(text.encode()) == [json.loads(theirs.stdout)]
