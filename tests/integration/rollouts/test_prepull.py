"""Pulls ahead of a drain, by real Linux kubelets from a registry with a password. The tests run in order on one lab."""

from __future__ import annotations

import base64
import json

import pytest

from tests.integration.linux_hosts import sh
from tests.integration.upgrading import Background, cordoned, lab_command, task_file
from tests.lab import site
from tests.lab.api import eventually
from tests.manifests import pod_spec, workload

pytestmark = pytest.mark.slow
LAB = ("--version", "1.34.3", "--linux", "2", "--windows", "0")
WORKERS = ("linux-1", "linux-2")
SHOP = "--namespace=shop"
CONFIRMED = ("-e", "skip_confirmation=yes", "-e", "kube_probe_gate=false")
OURS = ("--all-namespaces", "--selector=mixedfleet.kubeadm/pull")


def apply(lab, *items):
    lab.kubectl("apply", SHOP, "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))


def core(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


@pytest.fixture(scope="module", autouse=True)
def shop(lab):
    authority = (lab.path / "state/site/ca.pem").read_text()
    for host in WORKERS:
        script = "cat >> /etc/ssl/certs/ca-certificates.crt && systemctl restart containerd"
        lab.exec(host, "sh", "-c", script, stdin=authority)
    lab.kubectl("create", "namespace", "shop")
    lab.kubectl("label", "namespace", "shop", "pod-security.kubernetes.io/enforce=restricted")
    login = base64.b64encode(f"{site.REGISTRY_USER}:{site.REGISTRY_PASSWORD}".encode()).decode()
    config = {".dockerconfigjson": json.dumps({"auths": {site.REGISTRY: {"auth": login}}})}
    defaults = {"cpu": "100m", "memory": "64Mi"}
    apply(
        lab,
        core("Secret", "registry", type="kubernetes.io/dockerconfigjson", stringData=config),
        core("ServiceAccount", "web", imagePullSecrets=[{"name": "registry"}]),
        core("LimitRange", "defaults", spec={"limits": [{"type": "Container", "default": defaults}]}),
        # Room for the pod and its replacement, and for no more.
        core("ResourceQuota", "tight", spec={"hard": {"pods": "2", "limits.cpu": "200m", "requests.memory": "128Mi"}}),
    )


def deploy(lab, name):
    """Gives an image that only one worker has, that worker, and the other."""
    lab.kubectl("delete", "deployments", "--all", SHOP, "--cascade=foreground")
    image = f"{site.REGISTRY}/{name}/busybox:1"
    closed = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    spec = pod_spec(
        image,
        {"command": ["sleep", "9999"], "securityContext": closed},
        serviceAccountName="web",
        terminationGracePeriodSeconds=1,
        securityContext={"runAsNonRoot": True, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}},
    )
    apply(lab, workload(spec, "Deployment", name))
    lab.kubectl("rollout", "status", f"deployment/{name}", SHOP, "--timeout=2m")
    home = lab.get("pods", SHOP, f"--selector=app={name}")["items"][0]["spec"]["nodeName"]
    return image, home, next(host for host in WORKERS if host != home)


def events(lab, prefix, node):
    """The kubelet's, for the pods whose names begin so."""
    return [
        (event["reason"], event["message"])
        for event in lab.get("events", SHOP)["items"]
        if event["involvedObject"]["name"].startswith(prefix) and event.get("source", {}).get("host") == node
    ]


def found_its_image(lab, name, node):
    lab.kubectl("rollout", "status", f"deployment/{name}", SHOP, "--timeout=2m")
    eventually(lambda: "Started" in dict(events(lab, f"{name}-", node)))
    said = dict(events(lab, f"{name}-", node))
    return "Pulling" not in said and "already present" in said["Pulled"]


def leftovers(lab):
    return lab.get("pods,jobs", *OURS)["items"]


def test_private_image_is_pulled_ahead_in_a_restricted_namespace_with_a_quota_and_never_runs(lab, tmp_path):
    image, home, other = deploy(lab, "private")
    images = "ctr --namespace k8s.io images list --quiet"
    start = ("maintenance.yml", "-e", f"node={home}", "-e", "kube_maintenance=start", *CONFIRMED)
    assert lab.playbook(*start, "--check").succeeded().says(f"to {other}, for the pods of {home}: {image}")
    assert (image in sh(lab, other, images), leftovers(lab)) == (False, [])

    note = task_file(tmp_path, lab_command(lab, "exec", other, "sh", "-c", f"{images} > /var/tmp/before"))
    play = lab.playbook(*start, "-e", f"kube_before_drain_tasks={note}").succeeded()
    try:
        assert not play.says("could not be pulled")
        assert image in sh(lab, other, "cat /var/tmp/before")
        assert found_its_image(lab, "private", other)
        said = dict(events(lab, "mixedfleet-pull-", other))
        assert {"Pulling", "Pulled"} <= set(said)
        assert not {"Created", "Started"} & set(said)
        made = sh(lab, other, "journalctl --unit containerd | grep CreateContainer")
        assert ("main" in made, "image-0" in made) == (True, False)
        assert "FailedCreate" not in [event["reason"] for event in lab.get("events", SHOP)["items"]]
        assert leftovers(lab) == []
    finally:
        lab.playbook("maintenance.yml", "-e", f"node={home}", "-e", "kube_maintenance=end", *CONFIRMED)


def test_next_run_clears_what_a_killed_one_left_and_pulls_for_every_pool(lab, fault, tmp_path):
    dummy, dummy, other = deploy(lab, "slow")
    fault(other, "slow-pulls")
    job = ("run-drained.yml", "-e", f"kube_tasks={task_file(tmp_path, ['true'])}", *CONFIRMED)
    with Background(lab, *job) as run:
        eventually(lambda: lab.get("pods", SHOP, OURS[1])["items"], 180)
        run.kill_parent()
    play = lab.playbook(*job).succeeded()
    assert not play.says("could not be pulled")
    assert found_its_image(lab, "slow", other)
    assert (leftovers(lab), cordoned(lab, "")) == ([], [])


def test_removal_pulls_ahead_too(lab):
    dummy, home, other = deploy(lab, "last")
    lab.playbook("remove-node.yml", "-e", f"node={home}", *CONFIRMED).succeeded()
    assert found_its_image(lab, "last", other)
    assert leftovers(lab) == []
