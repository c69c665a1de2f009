"""Edits to the files that kubeadm writes, judged with the real kubeadm of each release. The host is a folder."""

from __future__ import annotations

import hashlib
import json
import os
import random
import shutil
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Cluster
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import files, paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.control_plane import replacement
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.control_plane.manifests import (
    STATIC_PODS,
    component_versions,
    digests,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.facts import Facts
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.packages.programs import find_programs
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.shell import Shell
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.state import State
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.survey import read_files
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.downloads import Mirrors
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.skew import FleetVersions
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings.planning import planned
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane import drift
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.hand_edits.check import judge_edits
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.plans import change
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.programs import patches as patch_files
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.query import query
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.site import Site
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.situation import LinuxHost, Situation

from tests import linux_steps
from tests.lab.layout import kubernetes_program

OLDER, OLD, NEW = "1.32.3", "1.33.4", "1.34.3"
SERVER, MANAGER, SCHEDULER, ETCD = PODS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd")
CONTROL_PLANE = ["kube_control_plane"]
API = {"apiVersion": "kubeadm.k8s.io/v1beta4"}
OWNER = {"target": SERVER, "patch": {"metadata": {"annotations": {"example.com/owner": "platform"}}}}


def run_command(command, environ_update, pass_fds, **_options):
    if os.path.basename(command[0]) == "unshare":
        command = [command[0], "--map-root-user", *command[1:]]
    environment = {**os.environ, **environ_update}
    done = subprocess.run(command, env=environment, pass_fds=pass_fds, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout, done.stderr


def extra_args(**flags):
    return {"extraArgs": [{"name": name.replace("_", "-"), "value": value} for name, value in flags.items()]}


class ControlPlane:
    def __init__(self, root):
        self.root, self.state = root, State()
        self.configuration = {**API, "kind": "ClusterConfiguration", "certificatesDir": str(root / "pki")}
        self.settings = settings.LinuxSettings(kubeadm_patches_dir=str(root / "patches"))
        self.init = {"localAPIEndpoint": {"advertiseAddress": "192.0.2.11"}}
        self.looks, self.warnings, self.is_worker = 0, [], False
        # The kubelet's own configuration, and the cluster's.
        self.kubelet, self.shared = {}, {}
        for folder in ("bin", "manifests", "opt", "patches"):
            (root / folder).mkdir()

    def situation(self, site, host):
        facts = Facts(
            "cp-1",
            programs=find_programs(Shell(run_command)),
            components=component_versions(),
            kubelet_config=yaml.safe_dump(self.kubelet),
            files=replace(read_files(query(site)), state=self.state),
        )
        return Situation(facts, site, host)

    def write_patches(self):
        site = Site(self.settings)
        situation = Situation(Facts("cp-1", files=read_files(query(site))), site, LinuxHost("cp-1"))
        for path, text in patch_files.ours(situation).items():
            files.write(Path(path), text)
        return patch_files.setting(situation)

    def kubeadm(self, version, *arguments, env=None, kubernetes=None):
        registration = {"name": "cp-1", "criSocket": paths.CONTAINERD_SOCKET}
        init = {**API, "kind": "InitConfiguration", "nodeRegistration": registration, **self.init}
        cluster = {**self.configuration, "kubernetesVersion": kubernetes or version}
        (self.root / "init.yaml").write_text(yaml.safe_dump_all([{**init, **self.write_patches()}, cluster]))
        command = [kubernetes_program(version, "kubeadm"), "init", "phase", *arguments, "--config=init.yaml"]
        subprocess.run(command, cwd=self.root, env=env or {}, check=True, capture_output=True)

    def write(self, version, pods=PODS, env=None, kubernetes=None):
        """As kubeadm does in a build or an upgrade."""
        output = self.root / "written"
        output.mkdir()
        env = {"KUBEADM_INIT_DRYRUN_DIR": str(output), **(env or {})}
        for phase in (("control-plane", "all"), *([("etcd", "local")] * (ETCD in pods))):
            self.kubeadm(version, *phase, "--dry-run", env=env, kubernetes=kubernetes)
        for name in pods:
            shutil.copy(next(output.rglob(f"{name}.yaml")), paths.MANIFESTS)
        shutil.rmtree(output)

    def build(self, version=OLD, **options):
        self.install(version)
        self.write(version, **options)
        return self

    def install(self, version, folder=None):
        program = (folder or self.root / "bin") / "kubeadm"
        program.parent.mkdir(parents=True, exist_ok=True)
        program.unlink(missing_ok=True)
        program.symlink_to(kubernetes_program(version, "kubeadm"))

    def pod(self, name):
        return yaml.safe_load((paths.MANIFESTS / f"{name}.yaml").read_text())

    def edit(self, name, change):
        pod = self.pod(name)
        change(pod["spec"]["containers"][0], pod)
        (paths.MANIFESTS / f"{name}.yaml").write_text(yaml.safe_dump(pod))

    def flags(self, name, *added, without=()):
        def change(container, _pod):
            kept = [word for word in container["command"] if word.partition("=")[0] not in without]
            container["command"] = [*kept, *added]

        self.edit(name, change)

    def patch(self, patches):
        self.settings = replace(self.settings, kubeadm_patches=settings.patches(patches))

    def paste(self, refusal):
        text = refusal[refusal.index("kubeadm_patches:\n") :]
        self.patch(json.loads(json.dumps(DataLoader().load(text)))["kubeadm_patches"])

    def change(self, **variables):
        """Plans a change of settings, and writes what it stages in place. Gives the differences before and after."""
        areas = (read_settings(kind, variables) for kind in (settings.LinuxSettings, settings.ControlPlaneSettings))
        site = Site(
            replace(next(areas), kubeadm_patches_dir=str(self.root / "patches")), next(areas), groups=CONTROL_PLANE
        )
        cluster = Cluster(component_versions()[SERVER], FleetVersions({}, {}), configuration=self.configuration)
        site = replace(site, cluster=planned(cluster, {"cp-1": site}))
        host, shell = LinuxHost("cp-1", "192.0.2.99", converges=True), Shell(run_command)
        before = self.situation(site, host)
        found, plan = drift.changes(before), change.change(before, partial(linux_steps.send, shell))
        linux_steps.carry_out(
            shell, *(step for step in plan.steps if step.do in ("files.write", "files.copy", "node.kubeadm"))
        )
        shutil.copytree(replacement.staged(self.root), self.root, dirs_exist_ok=True)
        self.state.control_plane = drift.record(before, site.cluster.to_be("ClusterConfiguration"))
        return found, drift.changes(self.situation(site, host))

    def refusal(self, target=NEW, mirror="mirror"):
        url, version = f"file://{self.root.parent / mirror}", Version.parse(target)
        external = "external" in self.configuration.get("etcd", {})
        cluster = Cluster(version, FleetVersions({}, {}), configuration=self.configuration, external_etcd=external)
        site = Site(
            self.settings, mirrors=Mirrors(url, url), cluster=replace(cluster, kubelet_configuration=self.shared)
        )
        needs = {"needs_roll": True, "needs_control_plane_upgrade": not self.is_worker}
        situation = self.situation(site, LinuxHost("cp-1", "192.0.2.99", target_version=version, **needs))

        def send(plan):
            self.looks += 1
            return linux_steps.send(Shell(run_command), plan)

        before = self.files()
        verdict = judge_edits(send, situation)
        assert self.files() == before
        self.warnings = verdict.warnings
        return "\n".join(verdict.problems)

    def kubelet_file(self, version):
        """The config.yaml that kubeadm writes, with the host's patches."""
        output = self.root / "written"
        output.mkdir()
        self.kubeadm(version, "kubelet-start", "--dry-run", env={"KUBEADM_INIT_DRYRUN_DIR": str(output), "PATH": ""})
        written = yaml.safe_load(next(output.rglob("config.yaml")).read_text())
        shutil.rmtree(output)
        return written

    def files(self):
        return {path: path.lstat().st_size if path.is_file() else None for path in self.root.rglob("*")}


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    for version in (OLDER, OLD, NEW):
        program = tmp_path_factory.getbasetemp() / f"mirror/release/v{version}/bin/linux/amd64/kubeadm"
        program.parent.mkdir(parents=True)
        program.symlink_to(kubernetes_program(version, "kubeadm"))
        program.with_suffix(".sha256").write_text(hashlib.sha256(program.read_bytes()).hexdigest())


@pytest.fixture
def host(tmp_path, monkeypatch, mirror):
    monkeypatch.setattr(paths, "MANIFESTS", tmp_path / "manifests")
    monkeypatch.setattr(paths, "CONTROL_PLANE_CHANGE", tmp_path / "change")
    monkeypatch.setattr(paths, "OURS", tmp_path / "opt/mixedfleet")
    monkeypatch.setattr(paths, "RELEASES", tmp_path / "opt/mixedfleet/releases")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    return ControlPlane(tmp_path)


@pytest.mark.parametrize(("version", "target"), [(OLDER, OLD), (OLD, NEW), (NEW, "1.34.4")])
def test_an_untouched_control_plane_passes_with_no_download(host, monkeypatch, version, target):
    host.configuration |= {"apiServer": extra_args(audit_log_maxage="30"), "imageRepository": "mirror.example/k8s"}
    host.init = {"localAPIEndpoint": {"advertiseAddress": "2001:db8::11", "bindPort": 8443}}
    host.init["timeouts"] = {"controlPlaneComponentHealthCheck": "10m0s"}
    host.configuration["networking"] = {"serviceSubnet": "fd00::/108"}
    host.patch([OWNER])
    host.build(version)
    monkeypatch.setenv("all_proxy", "socks5://proxy.example")

    assert (host.refusal(target), host.looks) == ("", 1)


def test_layout_order_and_spelling_are_no_edits(host):
    def respell(container, pod):
        container["command"][1:] = sorted(container["command"][1:], key=lambda _word: dice.random())
        container["command"].remove("--allow-privileged=true")
        container["command"].remove("--secure-port=6443")
        container["command"] += ["--allow-privileged", "--secure-port", "6443"]
        container["resources"]["requests"]["cpu"] = 0.25
        container["volumeMounts"].reverse()
        container["noSuchField"] = "which the kubelet ignores"
        pod["spec"]["hostPID"] = False

    dice = random.Random(1)
    host.build().edit(SERVER, respell)

    assert host.refusal() == ""


@pytest.mark.slow
def test_what_kubeadm_takes_from_the_moment_is_no_edit(host):
    def forget_a_ca_folder(container, pod):
        for items in (container["volumeMounts"], pod["spec"]["volumes"]):
            items.remove(next(item for item in items if item["name"].endswith("ca-certificates")))

    host.build().edit(SERVER, forget_a_ca_folder)
    members = "--initial-cluster=cp-1=https://192.0.2.11:2380,cp-0=https://192.0.2.10:2380"
    host.flags(ETCD, members, "--initial-cluster-state=existing", without=["--initial-cluster"])

    assert host.refusal() == ""


@pytest.mark.parametrize("done", [1, 2, 3, 4])
@pytest.mark.slow
def test_an_upgrade_that_was_killed_halfway_is_no_edit(host, done):
    host.init["timeouts"] = {"controlPlaneComponentHealthCheck": "10m0s"}
    host.build().install(NEW, paths.RELEASES / f"v{NEW}")
    del host.init["timeouts"]
    host.write(NEW, [ETCD, SERVER, MANAGER, SCHEDULER][:done])

    assert host.refusal(mirror="none") == ""

    host.flags(SERVER, "--profiling=false")
    assert "kube-apiserver.yaml has --profiling=false" in host.refusal(mirror="none")


def test_an_etcd_that_earlier_upgrades_left_out_is_no_edit(host):
    host.build(NEW).write(OLDER, [ETCD])

    assert host.refusal("1.34.4", mirror="none") == ""


@pytest.mark.slow
def test_the_running_kubeadm_is_borrowed_where_the_new_one_is_installed_already(host):
    host.build().install(NEW)

    assert (host.refusal(), host.looks) == ("", 2)


@pytest.mark.slow
def test_manifests_that_a_newer_kubeadm_wrote_for_an_older_release_are_no_edits(host):
    host.build(NEW, kubernetes=OLD)

    assert host.refusal() == ""


@pytest.mark.slow
def test_a_ca_whose_key_is_kept_elsewhere_is_no_edit(host):
    host.kubeadm(OLD, "certs", "all")
    host.build()
    (host.root / "pki/ca.key").unlink()
    signing = ["--cluster-signing-cert-file", "--cluster-signing-key-file"]
    host.flags(MANAGER, *(f"{flag}=" for flag in signing), without=signing)

    assert host.refusal() == ""


@pytest.mark.slow
def test_external_etcd_needs_no_manifest(host):
    host.configuration["etcd"] = {"external": {"endpoints": ["https://192.0.2.20:2379"]}}

    assert host.build(pods=PODS[:3]).refusal() == ""


def test_settings_and_patches_that_are_meant_for_this_upgrade_are_no_edits(host):
    host.patch([OWNER])
    host.build()
    host.patch([{"target": SCHEDULER, "patch": {"spec": {"priority": 7}}}])
    host.configuration |= {"scheduler": extra_args(bind_address="0.0.0.0"), "imageRepository": "mirror.example/k8s"}

    assert host.refusal() == ""


@pytest.mark.slow
def test_a_setting_may_be_changed_in_the_cluster_where_the_manifest_is_known_to_be_kubeadms(host):
    host.configuration["apiServer"] = extra_args(audit_log_maxage="30")
    host.build().configuration["apiServer"] = extra_args(audit_log_maxage="60")
    assert "has --audit-log-maxage=30, where kubeadm writes --audit-log-maxage=60" in host.refusal()

    host.state.manifests = digests(STATIC_PODS)
    assert host.refusal() == ""

    host.flags(SERVER, "--profiling=false")
    assert "--profiling=false" in host.refusal()


def audit_and_encrypt(container, pod):
    container["command"] += ["--audit-log-path=/var/log/audit/log", "--encryption-provider-config=/etc/enc/enc.yaml"]
    container["volumeMounts"] += [{"name": "enc", "mountPath": "/etc/enc", "readOnly": True}]
    container["env"] = [{"name": "GOGC", "value": "{{ 50 }}"}]
    container["resources"] = {"requests": {"cpu": 1}, "limits": {"memory": "4096Mi"}}
    container["livenessProbe"]["failureThreshold"] = 20
    container["startupProbe"]["failureThreshold"] = 60
    del container["readinessProbe"]
    container["volumeMounts"] = [mount for mount in container["volumeMounts"] if mount["name"] != "ca-certs"]
    pod["spec"]["volumes"] += [{"name": "enc", "hostPath": {"path": "/etc/enc"}}, {"name": "kms", "emptyDir": {}}]
    pod["spec"]["containers"].append({"name": "kms", "image": "kms.example/plugin:v2", "args": ["--listen=/kms"]})
    pod["spec"]["hostAliases"] = [{"ip": "192.0.2.5", "hostnames": ["login.example"]}]


def test_the_printed_patches_let_two_upgrades_through_and_keep_every_edit(host):
    host.patch([OWNER])
    host.build(OLDER).edit(SERVER, audit_and_encrypt)
    host.settings = replace(host.settings, kubeadm_patches=None)
    modes = "--authorization-mode=Node,Webhook,RBAC"
    host.flags(SERVER, modes, without=["--authorization-mode", "--enable-bootstrap-token-auth"])
    host.flags(SCHEDULER, "--bind-address=0.0.0.0", without=["--bind-address"])
    host.flags(ETCD, "--listen-metrics-urls=http://0.0.0.0:2381", without=["--listen-metrics-urls"])

    refusal = host.refusal(OLD)

    assert "kube-apiserver.yaml has --encryption-provider-config=/etc/enc/enc.yaml\n" in refusal
    assert "kube-apiserver.yaml lacks --enable-bootstrap-token-auth=true\n" in refusal
    assert "kube-scheduler.yaml has --bind-address=0.0.0.0, where kubeadm writes --bind-address=127.0.0.1" in refusal
    assert "has livenessProbe.failureThreshold: 20, where kubeadm writes livenessProbe.failureThreshold: 8" in refusal
    assert "value: !unsafe '{{ 50 }}'" in refusal
    assert MANAGER not in refusal
    host.paste(refusal)
    for target in (OLD, NEW):
        assert host.refusal(target) == ""
        host.build(target)

    pod = host.pod(SERVER)
    server, sidecar = pod["spec"]["containers"]
    assert server["image"].endswith(f":v{NEW}")
    assert sidecar["image"] == "kms.example/plugin:v2"
    assert [word for word in server["command"] if "authorization-mode" in word or "bootstrap" in word] == [modes]
    assert {"--audit-log-path=/var/log/audit/log", "--encryption-provider-config=/etc/enc/enc.yaml"} < {
        *server["command"]
    }
    assert server["env"] == [{"name": "GOGC", "value": "{{ 50 }}"}]
    assert server["resources"] == {"requests": {"cpu": "1"}, "limits": {"memory": "4Gi"}}
    assert [server[probe]["failureThreshold"] for probe in ("livenessProbe", "startupProbe")] == [20, 60]
    assert server["livenessProbe"]["httpGet"]["port"] == "probe-port"
    assert "readinessProbe" not in server
    assert {"enc", "ca-certs"} & {mount["name"] for mount in server["volumeMounts"]} == {"enc"}
    assert {"name": "kms", "emptyDir": {}} in pod["spec"]["volumes"]
    assert pod["spec"]["hostAliases"] == [{"ip": "192.0.2.5", "hostnames": ["login.example"]}]
    assert pod["metadata"]["annotations"]["example.com/owner"] == "platform"
    assert host.pod(SCHEDULER)["spec"]["containers"][0]["command"][-1] == "--bind-address=0.0.0.0"
    assert host.pod(ETCD)["spec"]["containers"][0]["command"][-1] == "--listen-metrics-urls=http://0.0.0.0:2381"


@pytest.mark.slow
def test_an_edit_that_the_clusters_configuration_has_too_passes(host):
    host.build().flags(SCHEDULER, "--profiling=false")
    host.configuration["scheduler"] = extra_args(profiling="false")

    assert host.refusal() == ""


@pytest.mark.slow
def test_a_registry_is_kept_by_a_setting_since_a_patch_would_hold_the_version(host):
    host.build().edit(ETCD, lambda container, _pod: container.update(image="mirror.example:5000/etcd:3.5.21-0"))

    refusal = host.refusal()

    assert "`etcd.local.imageRepository: mirror.example:5000`" in refusal
    assert "kubeadm_patches" not in refusal
    host.configuration["etcd"] = {"local": {"imageRepository": "mirror.example:5000"}}
    assert host.refusal() == ""


def test_no_password_is_printed_and_the_gap_that_it_leaves_is_never_applied(host):
    host.build(env={"HTTPS_PROXY": "http://svc:hunter2-proxy@proxy.example:3128"})
    host.edit(ETCD, lambda container, _pod: container.update(env=[{"name": "S3_SECRET", "value": "hunter2-env"}]))
    host.flags(SERVER, "--oidc-client-secret=hunter2-flag", "--kubelet-client-key=/etc/own/kubelet.key")

    refusal = host.refusal()

    assert "hunter2" not in refusal
    assert "value: --kubelet-client-key=/etc/own/kubelet.key" in refusal
    host.paste(refusal)
    assert "kubeadm_patches still holds [removed]" in host.refusal()


@pytest.mark.slow
def test_a_patch_that_only_the_new_kubeadm_cannot_apply_is_refused(host):
    host.build(OLDER).flags(ETCD, without=["--listen-peer-urls"])
    host.paste(host.refusal(OLD))
    host.build(OLD)

    assert f"kubeadm {NEW} cannot write the manifests" in host.refusal()


@pytest.mark.slow
def test_etcd_is_not_judged_when_the_upgrade_leaves_it_alone(host):
    host.build().flags(ETCD, "--quota-backend-bytes=8589934592")
    spared = {"kind": "UpgradeConfiguration", "apply": {"etcdUpgrade": False}, "node": {"etcdUpgrade": False}}
    assert "etcd.yaml has --quota-backend-bytes=8589934592" in host.refusal()

    host.settings = replace(host.settings, kubeadm_extra_config=[spared])

    assert host.refusal() == ""


@pytest.mark.parametrize(("own", "shared"), [(OLDER, NEW), (NEW, OLD)])
def test_a_kubelets_file_that_another_release_wrote_is_no_edit_and_costs_no_second_look(host, own, shared):
    host.is_worker, host.shared = True, host.kubelet_file(shared)
    host.kubelet = {**host.kubelet_file(own), "resolvConf": "/run/systemd/resolve/resolv.conf"}

    assert (host.refusal(), host.warnings, host.looks) == ("", [], 0)


def test_settings_added_to_a_kubelets_file_are_refused_and_one_paste_keeps_them_and_the_manifests(host):
    added = {"maxPods": 250, "failSwapOn": False, "kubeReserved": {"cpu": "500m"}, "syncFrequency": "30s"}
    host.build().flags(SCHEDULER, "--profiling=false")
    host.shared = host.kubelet_file(OLD)
    host.kubelet = {**host.shared, **added}

    refusal = host.refusal()

    assert "/var/lib/kubelet/config.yaml has maxPods: 250\n" in refusal
    assert "kube-scheduler.yaml has --profiling=false" in refusal
    host.paste(refusal)
    assert host.refusal() == ""
    assert added.items() <= host.kubelet_file(NEW).items()


def test_a_kubelets_setting_that_a_patch_or_the_cluster_changes_is_not_refused(host):
    host.is_worker, host.shared = True, {**host.kubelet_file(OLD), "clusterDNS": ["169.254.25.10"]}
    operations = [{"op": "add", "path": "/evictionHard", "value": {"memory.available": "1Gi"}}]
    host.patch([{"target": "kubeletconfiguration", "patch": {"maxPods": 250, "syncFrequency": "2m"}}])
    (host.root / "patches/kubeletconfiguration+json.yaml").write_text(yaml.safe_dump(operations))
    host.kubelet = host.kubelet_file(OLD)
    host.patch([])

    assert host.refusal() == ""
    assert ['has clusterDNS: ["10.96.0.10"], where kubeadm writes' in line for line in host.warnings] == [True]

    host.kubelet["maxPods"] = 300
    assert "has maxPods: 300" in host.refusal()
    host.kubelet["syncFrequency"] = "5m0s"
    assert "syncFrequency: 5m0s" in host.refusal()


def test_edits_can_be_given_up(host):
    host.build().flags(SERVER, "--profiling=false")
    host.settings = replace(host.settings, kubeadm_discard_edits=True)

    assert host.refusal() == ""


@pytest.mark.parametrize("version", [pytest.param(OLDER, marks=pytest.mark.slow), NEW])
def test_what_kubeadm_writes_for_new_settings_is_no_difference_any_more(host, version):
    for phase in ("ca", "apiserver", "etcd-ca", "etcd-peer"):
        host.kubeadm(version, "certs", phase)
    host.build(version)
    container = {"name": SERVER, "resources": {"requests": {"cpu": 0.5}, "limits": {"memory": "4096Mi"}}}
    own = {**extra_args(snapshot_count="5000"), "peerCertSANs": ["peer.example"]}
    scheduler = {"extraEnvs": [{"name": "GOGC", "value": "50"}], "extraArgs": [{"name": "v", "value": v} for v in "21"]}

    before, after = host.change(
        kube_kubeadm_apiserver_extra_args={"authorization-mode": "RBAC", "audit-policy-file": "/audit/p", "cors": ""},
        apiserver_extra_volumes=[
            {"name": "audit", "hostPath": str(host.root), "mountPath": "/audit", "pathType": "Directory"}
        ],
        kube_feature_gates=["A=true"],
        kube_image_repo="mirror.example/k8s",
        supplementary_addresses_in_ssl_keys=["API.example.com", "2001:DB8::0:1", "*.example.org"],
        kubeadm_extra_config=[{"kind": "ClusterConfiguration", "etcd": {"local": own}, "scheduler": scheduler}],
        kubeadm_patches=[OWNER, {"target": SERVER, "patch": {"spec": {"hostPID": False, "containers": [container]}}}],
    )

    assert {found.part for found in before} == {*PODS, "apiserver", "etcd/peer", "corednsdeployment"}
    assert after == []
    assert host.pod(SERVER)["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "500m"}
    assert host.pod(ETCD)["spec"]["containers"][0]["image"].startswith("mirror.example/k8s/etcd:3.")
