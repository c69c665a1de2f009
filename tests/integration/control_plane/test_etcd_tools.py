"""Snapshots and restores with the real etcd, its tools and kubeadm, in folders. It needs no lab."""

from __future__ import annotations

import base64
import json
import os
import shutil
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.control_plane import local_api
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.control_plane.manifests import manifest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.etcd import backups
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.etcd.reading import EtcdFacts
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.etcd.snapshot import verified
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.state import RESETTING, State
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.steps import etcd as etcd_steps
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.steps.etcd import require_silence
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.names import CONTROL_PLANE_LABEL as LABEL
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.names import OLD_MEMBER_ANNOTATION
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.records import dump
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.certificates import read_certificates
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.executor.steps import Batch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import prepare

from tests.api_server import api_server
from tests.integration.api.clients import client_of
from tests.integration.etcd_hosts import Hosts, Killed

PODS = "/api/v1/namespaces/kube-system/pods"
QUICK = ("--heartbeat-interval=10", "--election-timeout=50")


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def ask(etcd, path, **body):
    with etcd._request(etcd.url, f"/v3/kv/{path}", body) as response:
        return json.load(response)


def keys_in(etcd, **options):
    found = ask(etcd, "range", key=encoded("a"), range_end=encoded("z"), **options).get("kvs", [])
    return [base64.b64decode(item["key"]).decode() for item in found]


def data_of(hosts, name, kept="/"):
    inside = Path(kept, paths.ETCD_DATA.relative_to("/"), "member/snap/db")
    return (hosts.folder / name / inside.relative_to(hosts.root)).read_bytes()


@pytest.fixture
def hosts(tmp_path, monkeypatch):
    """cp-1 has a snapshot with the key `before`, and then got the key `later`. Its keys are outside /etc/kubernetes."""
    made = Hosts(tmp_path, monkeypatch)
    made.keys = made.root / "opt/keys/encryption.yaml"
    server = {
        "certSANs": ["more.example.test"],
        "extraArgs": [{"name": "encryption-provider-config", "value": "/keys/encryption.yaml"}],
        "extraVolumes": [{"name": "keys", "hostPath": str(made.keys.parent), "mountPath": "/keys"}],
    }
    made.build("cp-1", apiServer=server)
    made.keys.parent.mkdir(parents=True)
    made.keys.write_text("the key of that time")
    with made.etcd(monkeypatch, *QUICK) as etcd:
        with pytest.raises(Refusal, match="lost the cluster's data"):
            backups.take(etcd, made.root / "backups")
        for key in ("/registry/configmaps/kube-system/kubeadm-config", "before"):
            ask(etcd, "put", key=encoded(key))
        made.snapshot = backups.take(etcd, made.root / "backups")
        ask(etcd, "put", key=encoded("later"))
    made.keys.write_text("a later key")
    return made


def test_a_host_is_back_at_its_snapshot_at_a_revision_that_no_client_has_seen(hosts, monkeypatch):
    old, own = data_of(hosts, "cp-1"), (paths.PKI / "apiserver.crt").read_text()

    hosts.restore(decision := hosts.plan("latest", time.time()))

    assert data_of(hosts, "cp-1", decision.restore.kept) == old
    assert (hosts.keys.read_text(), (paths.PKI / "apiserver.crt").read_text()) == ("the key of that time", own)
    with hosts.etcd(monkeypatch, *QUICK) as etcd:
        first = etcd.status().revision
        assert first == State.read().restore.revision > 10**9
        assert keys_in(etcd) == keys_in(etcd, revision=first) == ["before"]
        with pytest.raises(Refusal, match="compacted"):
            keys_in(etcd, revision=first - 1)
        with pytest.raises(Refusal, match="unfinished"):
            backups.take(etcd, hosts.root / "backups")
        State().save()
        again = hosts.plan("latest", time.time() + 1)
        authority = (paths.PKI / "etcd/ca.crt").read_text()
        require_silence(None, etcd.url, (paths.PKI / "ca.crt").read_text(), [], "another cluster's")
        require_silence(None, etcd.url, authority, ["127.0.0.1"], "a listed host's")
        with pytest.raises(Refusal, match="an old member"):
            require_silence(None, etcd.url, authority, [], "an old member")

    hosts.restore(again)

    assert State.read().restore.revision >= first + 10**9


@pytest.mark.slow
def test_another_host_restores_a_fetched_snapshot_with_certificates_of_its_own(hosts, monkeypatch, tmp_path):
    hosts.variables["etcd_backup_fetch_dir"] = str(tmp_path / "copies")
    hosts.act("cp-1", "fetch", folder=str(hosts.snapshot), keep=1)
    (copy,) = (tmp_path / "copies").iterdir()
    hosts.build("cp-2", like="cp-1", certificateValidityPeriod="1s")
    shutil.rmtree(tmp_path / "cp-1")
    hosts.variables["kubeadm_extra_config"] = [{"kind": "ClusterConfiguration", "encryptionAlgorithm": "ECDSA-P256"}]

    hosts.restore(hosts.plan(str(copy), time.time(), EtcdFacts(verified(copy))))

    served = read_certificates((paths.PKI / "apiserver.crt").read_text())[0]
    assert served.expires > time.time() + 86400
    assert {"cp-2", "192.0.2.12", "more.example.test", "api.example.test"} <= set(served.names)
    assert {"cp-1", "192.0.2.11"}.isdisjoint(served.names)
    for name in ("etcd", "kube-apiserver"):
        assert "192.0.2.11" not in manifest(name).text
        assert "cp-1" not in manifest(name).text
    assert hosts.keys.read_text() == "the key of that time"
    with hosts.etcd(monkeypatch, *QUICK) as etcd:
        assert (keys_in(etcd), etcd.peer_urls()) == (["before"], ["https://192.0.2.12:2380"])


def test_the_other_hosts_get_the_snapshots_keys_and_keep_their_own_files_for_their_join(hosts):
    hosts.build("cp-2", like="cp-1")
    hosts.keys.parent.mkdir(parents=True)
    for file in (hosts.keys, paths.PKI / "audit-policy.yaml"):
        file.write_text("its own")

    hosts.restore(decision := hosts.plan("latest", time.time()))

    hosts.use("cp-2")
    assert hosts.keys.read_text() == "the key of that time"
    assert Path(decision.restore.kept, hosts.keys.relative_to("/")).read_text() == "its own"
    assert State.read().spared == [f"{paths.PKI}/audit-policy.yaml", str(hosts.keys)]


def test_a_restore_that_fails_before_anything_has_stopped_leaves_nothing(hosts):
    decision, old = hosts.plan("latest", time.time()), data_of(hosts, "cp-1")
    (hosts.snapshot / "snapshot.db").write_bytes(b"changed since it was verified")

    with pytest.raises(Refusal, match="did not arrive whole"):
        hosts.restore(decision)

    assert (State.read().restore, paths.RESTORE.exists(), data_of(hosts, "cp-1")) == (None, False, old)
    assert manifest("etcd")


@pytest.mark.slow
def test_a_bare_host_ends_with_a_cluster_that_counts_on_no_old_member_or_claim(hosts, monkeypatch, tmp_path, capsys):
    copy = Path(shutil.move(hosts.snapshot, tmp_path / hosts.snapshot.name))
    published = {
        "server": "https://api.example.test:6443",
        "certificate-authority-data": encoded(verified(copy).certificates["ca"]),
    }
    configuration = (hosts.root / "kubeadm.yaml").read_text().split("---")[1]
    shutil.rmtree(tmp_path / "cp-1")
    hosts.use("cp-2")
    # That would set up this machine's kernel.
    monkeypatch.setattr(prepare, "prepare", lambda situation: Batch())
    decision = hosts.plan(str(copy), time.time(), EtcdFacts(verified(copy)))
    for job in ("begin", "prepare", "stop", "start"):
        hosts.act("cp-2", job, decision=dump(decision))
    assert hosts.keys.read_text() == "the key of that time"

    with api_server() as api:
        for namespace, name, data in (
            ("kube-system", "kubeadm-config", {"ClusterConfiguration": configuration}),
            ("kube-system", "kubelet-config", {"kubelet": "maxPods: 50"}),
            ("kube-system", "mixedfleet-rollout", {}),
            ("kube-public", "cluster-info", {"kubeconfig": json.dumps({"clusters": [{"cluster": published}]})}),
        ):
            api.create(f"/api/v1/namespaces/{namespace}/configmaps", {"metadata": {"name": name}, "data": data})
        for name in ("cp-1", "cp-2"):
            status = {"nodeInfo": {"kubeletVersion": "v1.33.4"}}
            node = api.create("/api/v1/nodes", {"metadata": {"name": name, "labels": {LABEL: ""}}, "status": status})
            owner = {
                "apiVersion": "v1",
                "kind": "Node",
                "name": name,
                "uid": node["metadata"]["uid"],
                "controller": True,
            }
            spec = {"nodeName": name, "containers": [{"name": "etcd", "image": "etcd"}]}
            pod = api.create(PODS, {"metadata": {"name": f"etcd-{name}", "ownerReferences": [owner]}, "spec": spec})
        api.create("/api/v1/nodes", {"metadata": {"name": "registered-just-now"}})
        State(restore=replace(State.read().restore, revision=int(pod["metadata"]["resourceVersion"]))).save()
        for module in (local_api, etcd_steps):
            monkeypatch.setattr(module, "local_client", lambda: client_of(api))

        hosts.act("cp-2", "finish", decision=dump(decision))

        old = api.get("/api/v1/nodes/cp-1")["metadata"]
        assert (LABEL in old.get("labels", {}), OLD_MEMBER_ANNOTATION in old["annotations"]) == (False, True)
        assert LABEL in api.get("/api/v1/nodes/cp-2")["metadata"]["labels"]
        assert api.get(PODS)["items"] == []
        assert not api.request("GET", "/api/v1/namespaces/kube-system/configmaps/mixedfleet-rollout").ok
    said = capsys.readouterr().out
    assert ("cp-1: removed since" in said, "registered-just-now" in said) == (True, False)
    assert (State.read().restore, State.read().building, paths.RESTORE.exists()) == (None, "", False)


@pytest.mark.slow
@pytest.mark.parametrize("on_one_disk", [True, False])
def test_latest_finishes_a_restore_that_was_killed_at_any_step(hosts, monkeypatch, tmp_path, on_one_disk):
    hosts.build("cp-2", like="cp-1")
    shutil.copytree(tmp_path / "cp-1/var/lib/etcd", tmp_path / "cp-2/var/lib/etcd", dirs_exist_ok=True)
    old, rename = data_of(hosts, "cp-1"), Path.rename
    for name in ("cp-1", "cp-2"):
        shutil.copytree(tmp_path / name, tmp_path / "whole" / name)

    def across_disks(source, destination):
        if source.parent != destination.parent:
            raise OSError(18, "Invalid cross-device link")
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", rename if on_one_disk else across_disks)
    for steps in count(1):
        for name in ("cp-1", "cp-2"):
            shutil.rmtree(tmp_path / name)
            shutil.copytree(tmp_path / "whole" / name, tmp_path / name)
        first, hosts.steps_left = hosts.plan("latest", time.time()), steps
        try:
            hosts.restore(first)
            break
        except Killed:
            hosts.steps_left = None
        hosts.use("cp-1")
        (hosts.root / "backups/etcd-snapshot-29990101T000000Z").mkdir()

        hosts.restore(second := hosts.plan("latest", time.time() + 5))

        assert (second.restore.kept, second.snapshot.digest) == (first.restore.kept, first.snapshot.digest)
        assert [data_of(hosts, name, first.restore.kept) for name in ("cp-1", "cp-2")] == [old, old]
        with hosts.etcd(monkeypatch, *QUICK) as etcd:
            assert keys_in(etcd) == ["before"]
        hosts.use("cp-2")
        assert (os.listdir(paths.MANIFESTS), os.listdir(paths.ETCD_DATA), State.read().building) == ([], [], RESETTING)
    assert steps > 15
