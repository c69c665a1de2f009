"""The runtime of Linux nodes follows the inventory, with the real containerd 1.7 and 2. Keep the order."""

from __future__ import annotations

import json

import pytest

from tests.integration.linux_hosts import is_in_service, kubelet_process, node, run_pod, sh, variables
from tests.lab import site
from tests.lab.setup import releases

pytestmark = pytest.mark.slow
LAB = ("--windows", "0", "--linux", "1", "--containerd", "1")
WORKER, CRI = "linux-1", "io.containerd.grpc.v1.cri"
FOR_THE_LAB = {"restrict_oom_score_adj": True, "cni": {"bin_dir": "/opt/cni/bin"}}
OWN_FILES = "/etc/containerd /etc/systemd/system/containerd* /usr/local/*bin /usr/local/share/ca-certificates"


def files(lab, host):
    return sh(lab, host, f"find {OWN_FILES} -type f 2>/dev/null | sort | xargs md5sum; ls -R /etc/containerd")


def run(lab, *arguments, playbook="cluster.yml", **settings):
    play = lab.playbook(playbook, variables(skip_confirmation=True, **settings), *arguments)
    assert "sesame" not in play.output
    return play


def extra(**cri):
    return {"plugins": {CRI: {**FOR_THE_LAB, **cri}}}


def runtime_of(lab, host):
    return node(lab, host)["status"]["nodeInfo"]["containerRuntimeVersion"]


@pytest.fixture(scope="module")
def as_built(lab):
    return {host: files(lab, host) for host in ("cp-1", WORKER)}


@pytest.fixture(scope="module")
def settings(lab):
    return {
        "kube_ca_certificates": [str(lab.site_ca)],
        "containerd_registries_mirrors": [{"prefix": "own.example", "mirrors": [{"host": site.REGISTRY}]}],
        "containerd_registry_auth": [
            {"registry": site.REGISTRY, "username": site.REGISTRY_USER, "password": site.REGISTRY_PASSWORD}
        ],
        "containerd_extra_config": extra(max_concurrent_downloads=7),
        "https_proxy": site.PROXY_URL,
        "no_proxy": ["10.0.0.0/8", "registry.k8s.io", ".docker.io", "ghcr.io"],
    }


@pytest.mark.usefixtures("as_built")
def test_settings_are_drift_until_a_restart_that_leaves_the_pods_running_applies_them(lab, settings, tmp_path):
    pod, kubelet = run_pod(lab, "stays", WORKER), kubelet_process(lab, WORKER)
    run(lab, "--limit", WORKER, playbook="status.yml", kube_report_dir=str(tmp_path), **settings).succeeded()
    report = json.dumps(json.loads((tmp_path / "status.json").read_text())["nodes"])
    assert all(word in report for word in ("hosts.toml", "proxy.env", ".crt", "auth.password"))

    run(lab, "--limit", WORKER, "--diff", **settings).succeeded()

    assert "max_concurrent_downloads = 7" in sh(lab, WORKER, "containerd config dump")
    assert "HTTPS_PROXY=" in sh(lab, WORKER, "tr '\\0' '\\n' </proc/$(pidof containerd)/environ")
    assert lab.get("pod", "stays")["status"]["containerStatuses"] == pod["status"]["containerStatuses"]
    assert kubelet_process(lab, WORKER) == kubelet
    placement = f"--overrides={json.dumps({'spec': {'nodeName': WORKER}})}"
    lab.kubectl("run", "private", "--image=own.example/library/busybox", placement, "--command", "--", "sleep", "600")
    lab.kubectl("wait", "pod/private", "--for=condition=Ready", "--timeout=60s")
    lab.kubectl("delete", "pod", "stays", "private", "--force")
    assert not run(lab, "--limit", WORKER, **settings).succeeded().changed


def test_what_containerd_rejects_is_refused_or_else_rolled_back(lab, settings):
    before, newer = files(lab, WORKER), {"containerd_version": releases.containerd_version(2)}

    unreadable = {**settings, "containerd_extra_config": extra(max_concurrent_downloads="many")}
    assert run(lab, "--limit", WORKER, **unreadable).says("cannot read containerd_extra_config")
    unfit = {**settings, **newer, "containerd_extra_config": extra(containerd={"default_runtime_name": "none"})}
    assert run(lab, "--limit", WORKER, **unfit).says("serves no kubelet")

    assert files(lab, WORKER) == before
    run_pod(lab, "after", WORKER)
    lab.kubectl("delete", "pod", "after")


def test_containerd_goes_to_2_and_what_was_dropped_is_taken_back(lab, as_built):
    newer = releases.containerd_version(2)

    run(lab, containerd_version=newer).succeeded()

    for host in as_built:
        assert is_in_service(lab, host)
        assert newer in runtime_of(lab, host)
        changed = set(files(lab, host).splitlines()) ^ set(as_built[host].splitlines())
        assert {line.rpartition("/")[2] for line in changed} == set(releases.CONTAINERD_PROGRAMS)


def test_with_the_version_dropped_the_hosts_get_their_own_containerd_back(lab, as_built):
    run(lab, containerd_version="").succeeded()

    assert {host: files(lab, host) for host in as_built} == as_built
    assert all(releases.containerd_version(1) in runtime_of(lab, host) for host in as_built)
    run_pod(lab, "after", WORKER)
    assert not run(lab).succeeded().changed
