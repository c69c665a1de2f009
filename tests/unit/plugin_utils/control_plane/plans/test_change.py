import json
import random
from copy import deepcopy
from dataclasses import replace

import pytest
import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import CLUSTER_CONFIGURATION, Cluster
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.skew import FleetVersions
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.certificates import read_certificates
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings.planning import planned
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.differences import differences, warnings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.hand_edits.check import judge_edits
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.plans import change, init
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.executor.steps import Batch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.programs import kubeadm as kubeadm_config
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.settings import (
    ControlPlaneSettings,
    LinuxSettings,
)
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.site import Site

from tests.unit.plugin_utils.cluster_settings.world import World
from tests.unit.plugin_utils.control_plane import kubeadm
from tests.unit.plugin_utils.control_plane.host import UNKNOWN_FLAG, ControlPlaneHost
from tests.unit.plugin_utils.linux.host import STATE
from tests.unit.plugin_utils.linux.test_situation import CONTROL_PLANE, NODE, V

VERSION, TOKEN = "1.33.4", "abcdef.0123456789abcdef"
SERVER, MANAGER, SCHEDULER, CERTIFICATE = "kube-apiserver", "kube-controller-manager", "kube-scheduler", "apiserver.crt"
OWNER = {"target": SERVER, "patch": {"metadata": {"annotations": {"example.com/owner": "platform"}}}}
AUDIT = {"name": "audit", "hostPath": "/srv/audit", "mountPath": "/audit"}


def flag_patch(target, flag):
    return {
        "target": target,
        "type": "json",
        "patch": [{"op": "add", "path": "/spec/containers/0/command/-", "value": flag}],
    }


def cluster_config(**fields):
    return [{"kind": CLUSTER_CONFIGURATION, **fields}]


def etcd(**fields):
    return cluster_config(etcd={"local": fields})


CHOICES = {
    "kube_service_addresses": ["10.96.0.0/12"],
    "kube_kubeadm_apiserver_extra_args": [{"event-ttl": "2h"}, {"event-ttl": "3h", "authorization-mode": "RBAC"}],
    "kube_kubeadm_controller_extra_args": [{"bind-address": "0.0.0.0"}, {"bind-address": "127.0.0.1", "v": 2}],
    "kube_kubeadm_scheduler_extra_args": [{"profiling": False}, {"feature-gates": "A=false,C=true"}],
    "kube_feature_gates": [["A=true"], ["A=true", "B=false"]],
    "kube_controller_feature_gates": [["D=true"]],
    "apiserver_extra_volumes": [[AUDIT], [{**AUDIT, "writable": True}], [{**AUDIT, "mountPath": "/elsewhere"}]],
    "supplementary_addresses_in_ssl_keys": [["API.example.com"], ["2001:DB8::0:1", "b.example", "kubernetes"]],
    "kube_image_repo": ["mirror.example/k8s", "registry.k8s.io"],
    "kubeadm_patches": [
        [],
        [OWNER],
        [flag_patch("etcd", "--log-level=warn"), OWNER, {"target": "corednsdeployment", "patch": {"spec": {}}}],
    ],
    "kubeadm_extra_config": [
        etcd(extraArgs=[{"name": "snapshot-count", "value": "5000"}], peerCertSANs=["peer.example"]),
        etcd(imageRepository="etcd.example", imageTag="3.5.24-0", serverCertSANs=["etcd.example"]),
        cluster_config(scheduler={"extraEnvs": [{"name": "GOGC", "value": "50"}]}),
    ],
}


class Fleet:
    """One control-plane host, and the cluster's ConfigMap with its record."""

    def __init__(self, **variables):
        programs = [
            *(f"/usr/local/bin/{name}" for name in ("kubeadm", "kubelet")),
            f"{paths.RELEASES}/v{VERSION}/kubeadm",
        ]
        self.host, self.cluster = ControlPlaneHost(dict.fromkeys(programs, VERSION)), None
        situation = self.situation(**variables)
        self.host.carry_out(init.init(situation, TOKEN))
        configuration = kubeadm_config.init_documents(situation.site, situation.host, {}, TOKEN)[1]
        self.cluster = Cluster(V(VERSION), FleetVersions({}), configuration=configuration, nodes={NODE.name: NODE})
        # By its Flannel, the cluster is known for a build of ours.
        self.cluster = replace(self.cluster, daemonsets=World().cluster().daemonsets)
        self.cluster = replace(self.cluster, external_etcd="external" in configuration.get("etcd", {}))
        self.publish(**variables)

    def site(self, **variables):
        areas = (
            read_settings(kind, {"kube_version": VERSION, **variables})
            for kind in (LinuxSettings, ControlPlaneSettings)
        )
        site = Site(*areas, groups=CONTROL_PLANE, given=frozenset(variables))
        return replace(site, cluster=self.cluster and planned(self.cluster, {"cp": site}))

    def situation(self, **variables):
        return self.host.situation(self.site(**variables))

    def lines(self, **variables):
        return [found.summary for found in differences(self.situation(**variables))]

    def refusal(self, **variables):
        return "\n".join(judge_edits(self.host.send, self.situation(**variables)).problems)

    def publish(self, **variables):
        merge = self.site(**variables).cluster.planned[CLUSTER_CONFIGURATION]
        self.cluster = replace(self.cluster, configuration=merge.document, record={CLUSTER_CONFIGURATION: merge.record})

    def converge(self, **variables):
        """Gives the components that restarted."""
        self.host.restarts = []
        self.host.change_settings(self.site(**variables))
        self.publish(**variables)
        assert self.lines(**variables) == []
        return self.host.restarts

    def forget(self):
        """As a fleet that an earlier release built."""
        self.host._note({"control_plane": None})
        self.cluster = replace(self.cluster, record={})

    def manifest(self, name):
        return self.host.files[f"{paths.MANIFESTS}/{name}.yaml"]

    def edit(self, name, old, new):
        assert old in self.manifest(name)
        self.host.files[f"{paths.MANIFESTS}/{name}.yaml"] = self.manifest(name).replace(old, new)

    def names(self):
        return set(read_certificates(self.host.files[f"{paths.PKI}/{CERTIFICATE}"])[0].names)

    def outcome(self):
        files = {path: text for path, text in self.host.files.items() if path != STATE and "/kubelet" not in path}
        return files, self.host.coredns, self.host.state.control_plane_change


def inventory(dice):
    return {name: dice.choice(values) for name, values in CHOICES.items() if dice.random() < 0.5}


@pytest.mark.parametrize("seed", range(12))
def test_building_one_inventory_and_applying_another_gives_what_building_that_one_gives(seed):
    dice = random.Random(seed)
    first, second = inventory(dice), inventory(dice)
    fleet, built = Fleet(**first), Fleet(**second)
    assert fleet.lines(**first) == []
    differing = [name for name in ("etcd", SERVER, MANAGER, SCHEDULER) if fleet.manifest(name) != built.manifest(name)]

    assert fleet.converge(**second) == differing
    assert fleet.outcome() == built.outcome()


@pytest.mark.parametrize("seed", range(2))
def test_a_change_that_is_killed_at_any_step_is_finished_or_taken_back(seed):
    dice = random.Random(seed)
    first, second = inventory(dice), {**inventory(dice), "kube_image_repo": "other.example"}
    start = Fleet(**first)
    plan = change.change(start.situation(**second), start.host.send)
    outcomes = [start.outcome(), Fleet(**second).outcome()]
    assert outcomes[0] != outcomes[1]

    for count in range(len(plan.steps) + 1):
        fleet, turns_back = deepcopy(start), (count + seed) % 2
        fleet.host.carry_out(plan, killed_after=count)
        fleet.converge(**(first if turns_back else second))

        assert fleet.outcome() == outcomes[not turns_back]


def test_a_look_that_finds_nothing_asks_no_kubeadm_also_with_no_record_and_an_edit():
    everything = {name: values[-1] for name, values in CHOICES.items()}
    fleet = Fleet(**everything)
    fleet.forget()
    (noting,) = differences(fleet.situation(**everything))
    assert noting.cost == "live"
    fleet.host.carry_out(Batch(noting.steps))
    fleet.edit(SERVER, "    - kube-apiserver\n", "    - kube-apiserver\n    - --profiling=false\n")

    assert (fleet.lines(**everything), fleet.refusal(**everything), fleet.host.dry_runs) == ([], "", 0)


def test_patches_with_no_record_stay_while_the_variable_is_unset():
    fleet = Fleet(kubeadm_patches=[OWNER])
    fleet.forget()

    assert fleet.converge(kube_kubeadm_apiserver_extra_args={"v": 2}) == [SERVER]
    assert "example.com/owner" in fleet.manifest(SERVER)


@pytest.mark.parametrize("patches", [[OWNER], None])
def test_patches_leave_the_folder_that_is_no_longer_named(patches):
    fleet = Fleet(kubeadm_patches=[OWNER], kubeadm_patches_dir="/etc/own-patches")

    assert fleet.converge(kubeadm_patches=patches) == ([] if patches else [SERVER])
    assert fleet.outcome() == Fleet(kubeadm_patches=patches).outcome()


def test_patches_of_an_earlier_release_are_taken_back_once_a_run_has_seen_them_set():
    fleet = Fleet(kubeadm_patches=[OWNER])
    fleet.forget()

    assert (fleet.converge(kubeadm_patches=[OWNER]), fleet.converge()) == ([], [SERVER])
    assert fleet.outcome() == Fleet().outcome()


def test_a_host_knows_what_to_take_back_before_an_upgrade_closes_the_clusters_record():
    fleet = Fleet(supplementary_addresses_in_ssl_keys="a")
    fleet.host._note({"control_plane": None})
    (found,) = differences(fleet.situation(kube_version="1.34.3"))
    fleet.host.carry_out(Batch(found.staging))

    fleet.publish()

    assert fleet.lines() == ["certificate apiserver.crt: remove a"]


def test_the_api_server_follows_an_external_etcd_to_its_new_members():
    old, new = (
        cluster_config(etcd={"external": {"endpoints": [f"https://{n}:2379" for n in names]}}) for names in ("a", "bc")
    )
    fleet = Fleet(kubeadm_extra_config=old)

    assert fleet.converge(kubeadm_extra_config=new) == [SERVER]
    assert "--etcd-servers=https://b:2379,https://c:2379" in fleet.manifest(SERVER)


def test_a_sidecars_image_does_not_keep_the_component_from_a_new_repository():
    patches = [{"target": SERVER, "patch": {"spec": {"containers": [{"name": "kms", "image": "kms.example/kms:1"}]}}}]
    fleet = Fleet(kubeadm_patches=patches)

    assert SERVER in fleet.converge(kubeadm_patches=patches, kube_image_repo="mirror.example")


def test_gates_that_others_put_in_the_cluster_stay_beside_ours():
    fleet = Fleet(kube_kubeadm_apiserver_extra_args={"feature-gates": "Theirs=true,A=false"})
    fleet.forget()
    before = fleet.outcome()

    fleet.converge(kube_apiserver_feature_gates=["A=true", "B=true"])
    fleet.converge(kube_apiserver_feature_gates=["C=true"])

    assert "--feature-gates=Theirs=true,A=false,C=true\n" in fleet.manifest(SERVER)
    fleet.converge()
    assert fleet.outcome() == before


def test_a_flag_that_cannot_change_and_is_set_as_it_is_leaves_no_drift():
    same = etcd(extraArgs=[{"name": "data-dir", "value": "/var/lib/etcd"}], dataDir="/var/lib/etcd")
    fleet = Fleet(kubeadm_extra_config=etcd(dataDir="/var/lib/etcd"))

    assert fleet.converge(kubeadm_extra_config=same, kube_kubeadm_apiserver_extra_args={"v": 2}) == [SERVER]


def test_the_plan_gives_old_and_new_values_and_no_secret():
    fleet = Fleet(
        kube_kubeadm_apiserver_extra_args={"event-ttl": "2h", "v": 2}, supplementary_addresses_in_ssl_keys="a"
    )

    lines = fleet.lines(
        kube_kubeadm_apiserver_extra_args={"event-ttl": "3h", "oidc-client-secret": "hunter2"},
        supplementary_addresses_in_ssl_keys="b",
    )

    assert sorted(lines) == [
        "certificate apiserver.crt: add b",
        "certificate apiserver.crt: remove a",
        "kube-apiserver: --event-ttl 2h -> 3h",
        "kube-apiserver: --oidc-client-secret unset -> [removed]",
        "kube-apiserver: --v 2 -> unset",
    ]


@pytest.mark.parametrize(
    ("variables", "old", "new"),
    [
        ({"kube_kubeadm_apiserver_extra_args": {"event-ttl": "2h"}}, "ttl=2h", "ttl=9h"),
        ({"kube_kubeadm_apiserver_extra_args": {"event-ttl": "2h"}}, "    - --event-ttl=2h\n", ""),
        ({"apiserver_extra_volumes": [AUDIT]}, "mountPath: /audit", "mountPath: /mine"),
        ({"kube_image_repo": "mirror.example"}, "mirror.example/", "other.example/"),
        ({"kubeadm_patches": [OWNER]}, "owner: platform", "owner: me"),
        ({"kubeadm_patches": [flag_patch(SERVER, "--v=2")]}, "--v=2", "--v=9"),
    ],
)
def test_what_is_set_is_put_back_after_an_edit(variables, old, new):
    fleet = Fleet(**variables)
    before = fleet.outcome()
    fleet.edit(SERVER, old, new)

    assert fleet.converge(**variables) == [SERVER]
    assert fleet.outcome() == before


def test_an_edit_that_the_inventory_says_nothing_about_is_refused_only_where_it_would_be_lost():
    fleet, flags = Fleet(), {"v": 2}
    fleet.edit(SCHEDULER, "127.0.0.1", "0.0.0.0")

    assert fleet.converge(kube_kubeadm_apiserver_extra_args=flags) == [SERVER]
    assert "The change would undo" in fleet.refusal(kube_kubeadm_scheduler_extra_args=flags)
    with pytest.raises(Refusal, match=r"has --bind-address=0\.0\.0\.0"):
        fleet.converge(kube_kubeadm_scheduler_extra_args=flags)
    assert SCHEDULER in fleet.converge(kube_kubeadm_scheduler_extra_args=flags, kubeadm_discard_edits=True)


def test_what_others_put_in_the_cluster_and_the_certificate_stays_and_comes_back():
    fleet = Fleet(kube_kubeadm_apiserver_extra_args={"v": 1, "profiling": False})
    fleet.forget()
    fleet.host.files[f"{paths.PKI}/{CERTIFICATE}"] = kubeadm.certificate_for(*fleet.names(), "theirs.example")
    before = fleet.outcome()

    fleet.converge(kube_kubeadm_apiserver_extra_args={"v": 5}, supplementary_addresses_in_ssl_keys="ours.example")

    assert "--profiling=false" in fleet.manifest(SERVER)
    assert {"ours.example", "theirs.example"} <= fleet.names()
    fleet.converge()
    assert fleet.outcome() == before


def test_a_host_that_is_ahead_of_the_configmap_is_taken_back_by_its_own_record():
    fleet = Fleet()
    before = fleet.outcome()
    fleet.host.change_settings(fleet.site(**{name: values[-1] for name, values in CHOICES.items()}))

    fleet.converge()

    assert fleet.outcome() == before


def test_a_component_that_exits_gets_all_of_the_host_put_back():
    fleet = Fleet(kubeadm_patches=[OWNER])
    before, state = fleet.outcome(), fleet.host.state
    everything = {name: values[-1] for name, values in CHOICES.items()}

    with pytest.raises(Refusal, match="exits"):
        fleet.converge(**{**everything, "kube_kubeadm_scheduler_extra_args": {UNKNOWN_FLAG: 1}})

    assert (fleet.outcome(), fleet.host.state) == (before, state)


def test_a_patch_that_overrules_a_flag_is_no_lasting_difference():
    variables = {"kube_kubeadm_apiserver_extra_args": {"v": 1}, "kubeadm_patches": [flag_patch(SERVER, "--v=2")]}

    assert Fleet().converge(**variables) == [SERVER]


def test_a_manifest_that_says_the_same_is_not_restarted_and_a_new_etcd_flag_keeps_its_release():
    fleet = Fleet()
    fleet.edit("etcd", "3.5.21-0", "3.5.15-0")
    fleet.host.files[f"{paths.MANIFESTS}/{SERVER}.yaml"] = yaml.safe_dump(
        yaml.safe_load(fleet.manifest(SERVER)), indent=4
    )
    same = {"target": SERVER, "patch": {"metadata": {"name": SERVER}}}

    assert fleet.converge(kubeadm_patches=[same, flag_patch("etcd", "--log-level=warn")]) == ["etcd"]
    assert "etcd:3.5.15-0" in fleet.manifest("etcd")


@pytest.mark.parametrize(
    ("variables", "problem"),
    [
        ({"kubeadm_patches": [flag_patch("etcd", "--data-dir=/new")]}, "from /var/lib/etcd to /new, which cannot"),
        ({"kube_kubeadm_apiserver_extra_args": {"etcd-prefix": "/x"}}, "takes a new cluster"),
        ({"kube_kubeadm_apiserver_extra_args": {"audit-policy-file": "/audit/p"}}, "/audit/p, which no volume"),
        ({"apiserver_extra_volumes": [{**AUDIT, "pathType": "File"}]}, "/srv/audit, which this host lacks"),
        ({"kubeadm_extra_config": etcd(imageTag="3.4.13-0")}, "can only go forward"),
        (
            {
                "kube_kubeadm_scheduler_extra_args": {"v": 1},
                "kubeadm_patches": [
                    {
                        "target": SCHEDULER,
                        "patch": {"spec": {"containers": [{"name": SCHEDULER, "command": [SCHEDULER]}]}},
                    }
                ],
            },
            "would not get --v",
        ),
    ],
)
def test_what_cannot_work_is_refused_by_the_look_even_where_edits_are_given_up(variables, problem):
    assert problem in Fleet().refusal(**variables, kubeadm_discard_edits=True)


def test_a_file_in_a_volume_that_the_host_has_passes():
    fleet = Fleet()
    fleet.host.files["/srv/audit/p"] = ""
    flags, volume = {"audit-policy-file": "/audit/p"}, {**AUDIT, "pathType": "Directory"}

    assert fleet.converge(kube_kubeadm_apiserver_extra_args=flags, apiserver_extra_volumes=[volume]) == [SERVER]
    assert "which no volume" in fleet.refusal(kube_kubeadm_apiserver_extra_args=flags)


def test_a_name_is_refused_where_the_ca_signs_elsewhere_and_a_flag_leaves_signing_off():
    fleet = Fleet()
    del fleet.host.files[f"{paths.PKI}/ca.key"]

    assert "ca.key is not on this host" in fleet.refusal(supplementary_addresses_in_ssl_keys="a")
    fleet.converge(kube_kubeadm_controller_extra_args={"v": 2})
    assert "--cluster-signing-key-file=\n" in fleet.manifest(MANAGER)


def test_images_of_a_new_repository_are_pulled_ahead_and_a_missing_kubeadm_is_fetched():
    fleet = Fleet()
    fleet.host.files["/usr/local/bin/kubeadm"] = "1.34.3"
    del fleet.host.files[f"{paths.RELEASES}/v{VERSION}/kubeadm"]

    staging = Batch(
        [step for found in differences(fleet.situation(kube_image_repo="m.example")) for step in found.staging]
    )

    assert staging.lines == [f"download kubeadm {VERSION}", "pull the control plane's images"]
    assert "new login, CA or proxy" in staging.steps[-1].explain("401 Unauthorized")
    assert '"imageRepository": "m.example"' in json.dumps(staging.steps[-1].arguments)


def test_a_patch_that_has_to_wait_for_an_upgrade_is_named():
    patches = [{"target": "kubeproxydaemonset", "patch": {"spec": {"minReadySeconds": 5}}}]
    (warning,) = warnings(Fleet().situation(kubeadm_patches=patches))
    assert "only when it upgrades the control plane" in warning
    assert list(warnings(Fleet(kubeadm_patches=patches).situation(kubeadm_patches=patches))) == []
