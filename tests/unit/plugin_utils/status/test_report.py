import json
import shlex

import pytest

from plugins.module_utils.cluster.rollout.ledger import API_SERVERS, NAME, write_record
from plugins.module_utils.cluster.rollout.marks import CORDON, FAILED, MAINTENANCE
from plugins.module_utils.errors import Refusal
from plugins.module_utils.node.disks import Disk
from plugins.plugin_utils.fleet.host import DRAIN, Host, PlanStep
from plugins.plugin_utils.fleet.identity import Identity
from plugins.plugin_utils.inventory.node_settings import NodeSettings
from plugins.plugin_utils.kubelet.identity import KubeletIdentity
from plugins.plugin_utils.status.hosts import HostStatus, Reading
from plugins.plugin_utils.status.report_files import write_report
from plugins.plugin_utils.status.table import table_lines
from tests.bench import api_objects
from tests.bench.generated_fleet import GIB, NOW, GeneratedFleet, lifetime, report_of

PLAY = "ansible-playbook -i inventory"


@pytest.fixture
def fleet():
    """cp-1, linux-1, linux-2 and win-1 to win-3."""
    return GeneratedFleet(6)


def findings(fleet):
    return {finding.kind: finding for finding in fleet.report().findings}


def node(fleet, name):
    return next(found for found in fleet.report().nodes if found.name == name)


def mark(fleet, name, key, **record):
    fleet.nodes[name]["metadata"]["annotations"][key] = write_record(record)


def claim(fleet, name, expires, stage="acting"):
    held = {"run": "there:1:1", "holder": "process 7 on ci", "job": "upgrade", "stage": stage, "expires": expires}
    fleet.config_maps[NAME] = {"claims.json": write_record({"claims": {name: held}})}


def add_pod(fleet, node_name, *volumes, owner="ReplicaSet/web", phase="Running"):
    pod = api_objects.pod("shop", "web-1", node_name, owner, "web:1", {"app": "web"}, *volumes)
    fleet.add_pod({**pod, "status": {**pod["status"], "phase": phase}})


def test_sound_fleet_needs_no_attention_and_its_waves_are_rehearsed(fleet):
    report = fleet.report()
    assert (report.severity, report.findings, report.next_upgrade.due) == ("ok", [], False)
    assert [wave.nodes for wave in report.next_upgrade.waves] == [[name] for name in fleet.nodes]


@pytest.mark.parametrize(
    ("name", "fields", "kind", "command"),
    [
        ("win-1", {"pending_reboot": ["update"]}, "reboot", f"{PLAY} patch-windows.yml --limit win-1"),
        ("linux-1", {"pending_reboot": ["update"]}, "reboot", f"{PLAY} reboot.yml --limit linux-1"),
        ("win-1", {"duplicate_addresses": ["10.244.1.5"]}, "duplicate-endpoints", "reboot.yml --limit win-1"),
        ("win-1", {"disk": Disk("C:", 14 * GIB, 100 * GIB)}, "low-disk", "rmi --prune"),
        ("win-1", {"clock_offset": -600.0}, "host", f"{PLAY} collect-logs.yml --limit win-1"),
        ("win-1", {"steps": [PlanStep("open TCP 10250")]}, "drift", f"{PLAY} join-windows.yml --limit win-1"),
        (
            "win-1",
            {"steps": [PlanStep("containerd", DRAIN)]},
            "upgrade-due",
            f"{PLAY} upgrade-cluster.yml --limit win-1",
        ),
        ("linux-1", {"steps": [PlanStep("maxPods", DRAIN)]}, "drift", f"{PLAY} cluster.yml --limit linux-1"),
        ("linux-1", {"joined": False}, "not-in-cluster", f"{PLAY} cluster.yml --limit linux-1"),
        ("win-1", {"identity": Identity("win-1", ["sha256:theirs"])}, "conflict", "status.yml"),
        ("win-1", {"refusals": ["Docker is in the way."]}, "refused", "status.yml"),
        ("win-1", {"certificates": [lifetime("kubelet", -1)]}, "kubelet-certificate-expired", "join-windows.yml"),
        ("win-1", {"certificates": [lifetime("kubelet", 29)]}, "kubelet-certificate-expiring", "collect-logs.yml"),
        (
            "cp-1",
            {"certificates": [lifetime("admin.conf", 9)]},
            "control-plane-certificate-expiring",
            "renew-certificates.yml",
        ),
        ("cp-1", {"certificates": [lifetime("etcd/ca.crt", 9)]}, "ca-certificate-expiring", "check-expiration"),
    ],
)
def test_fault_on_a_host_is_found_with_its_command(fleet, name, fields, kind, command):
    (fleet.change_look if fields.keys() & {"steps", "identity"} else fleet.change_reading)(name, **fields)
    found = findings(fleet)
    assert {key: finding.nodes for key, finding in found.items()} == {kind: [name]}
    assert command in found[kind].commands[0]


def test_virtual_address_is_found_only_when_two_hosts_have_it(fleet):
    fleet.change_reading("cp-1", held_addresses=["192.0.2.100"])
    fleet.change_reading("linux-1", held_addresses=["192.0.2.101"])
    assert findings(fleet) == {}
    fleet.change_reading("linux-2", held_addresses=["192.0.2.100"])
    assert {kind: found.nodes for kind, found in findings(fleet).items()} == {"address-contested": ["cp-1", "linux-2"]}


def test_short_lived_certificate_is_not_always_about_to_expire(fleet):
    fleet.change_reading("win-1", certificates=[lifetime("kubelet", 2, days=7)])
    assert findings(fleet) == {}


def test_restart_is_suggested_in_waves_and_keeps_an_operators_cordon(fleet):
    for name in ("win-1", "win-2"):
        fleet.change_reading(name, duplicate_addresses=["10.244.1.5"])
    fleet.cordon("win-1", "kubectl")
    (command,) = findings(fleet)["duplicate-endpoints"].commands
    assert command == f"{PLAY} reboot.yml --limit win-1,win-2"


@pytest.mark.parametrize(
    ("kubelet", "margin", "kinds"), [("1.31.9", 1, []), ("1.30.1", 0, ["skew-limit"]), ("1.29.0", -1, ["skew"])]
)
def test_distance_to_the_skew_limit(fleet, kubelet, margin, kinds):
    fleet.set_kubelet("win-1", kubelet)
    found = node(fleet, "win-1")
    assert (found.skew_margin, found.findings) == (margin, [*kinds, "upgrade-due"])


def test_new_kube_version_is_planned_from_the_api_servers_down(fleet):
    fleet.want("1.34.3")
    upgrade = fleet.report().next_upgrade
    assert (upgrade.due, list(map(str, upgrade.versions)), upgrade.api_servers) == (True, ["1.34.3"], ["cp-1"])
    assert [(wave.nodes, wave.canary) for wave in upgrade.waves[1:3]] == [(["linux-1"], True), (["linux-2"], False)]


def test_drift_is_the_plans_steps_and_a_drain_gives_the_node_a_wave(fleet):
    fleet.change_look("linux-1", steps=[PlanStep("start the kubelet"), PlanStep("new flags", DRAIN)], labels={"a": "b"})
    found = node(fleet, "linux-1")
    assert (found.drift, found.wave) == (["new flags", "start the kubelet", "label it a=b"], 1)


def test_host_that_is_down_or_refused_is_still_due_by_its_nodes_version(fleet):
    fleet.want("1.34.3")
    fleet.change_host("linux-1", reading=None, unread="down")
    fleet.change_reading("win-1", host=Host("win-1", joined=True), refusals=["Its disk is full."])
    for name in ("linux-1", "win-1"):
        assert (node(fleet, name).drift, bool(node(fleet, name).wave)) == (["kubelet 1.33.4 -> 1.34.3"], True)


def test_without_kubeadms_settings_the_nodes_are_still_matched_and_planned(fleet):
    report = report_of(list(fleet.hosts.values()), None, fleet.read, ("cp-1: kubeadm-config is not valid YAML",))
    assert [(finding.kind, finding.severity) for finding in report.findings] == [("cluster-unread", "warning")]
    assert [(found.host, bool(found.wave)) for found in report.nodes] == [(name, True) for name in fleet.nodes]


def test_what_would_stop_the_next_upgrade_is_said(fleet):
    fleet.want("1.35.0")
    assert "skips a minor" in findings(fleet)["upgrade-refused"].details[0].text


def test_cordon_names_the_program_or_our_job(fleet):
    fleet.cordon("linux-1", "kured")
    fleet.cordon("win-1", "mixedfleet.kubeadm")
    mark(fleet, "win-1", CORDON, job="patching")
    found = findings(fleet)
    assert (found["cordoned"].nodes, found["cordoned"].details[0].text) == (
        ["linux-1"],
        "by a user of kured on 2026-03-02",
    )
    assert found["unfinished"].commands == [f"{PLAY} patch-windows.yml --limit win-1"]


def test_node_in_a_live_rollout_raises_no_alarm_until_the_claim_expires(fleet):
    fleet.cordon("win-1", "mixedfleet.kubeadm")
    mark(fleet, "win-1", CORDON, job="upgrade")
    fleet.set_condition("win-1", "Ready", "False", "restarting")
    claim(fleet, "win-1", NOW + 60)
    assert node(fleet, "win-1").findings == ["held"]
    claim(fleet, "win-1", NOW - 60)
    assert node(fleet, "win-1").findings == ["not-ready", "unfinished"]


def test_interrupted_upgrade_of_the_api_servers_is_found(fleet):
    claim(fleet, API_SERVERS, 0, "claimed")
    assert findings(fleet)["api-servers-claimed"].commands == [f"{PLAY} upgrade-cluster.yml"]


def test_node_that_failed_the_probe_is_verified_before_its_rollout_resumes(fleet):
    mark(fleet, "win-2", FAILED, job="patching", reason="no traffic", probe=True)
    assert findings(fleet)["failed"].commands == [
        f"{PLAY} verify.yml --limit win-2",
        f"{PLAY} patch-windows.yml --limit win-2",
    ]


def test_interrupted_removal_is_finished_by_removing(fleet):
    fleet.cordon("win-1", "mixedfleet.kubeadm")
    mark(fleet, "win-1", CORDON, job="removal")
    assert shlex.split(findings(fleet)["unfinished"].commands[0])[3:] == [
        "remove-node.yml",
        "-e",
        '{"node": ["win-1"]}',
    ]


def test_damaged_records_are_findings_and_not_failures(fleet):
    fleet.nodes["win-1"]["metadata"]["annotations"][FAILED] = "{"
    fleet.config_maps[NAME] = {"claims.json": '{"format": 9}'}
    assert set(findings(fleet)) == {"damaged-claims", "damaged-mark"}


def test_node_that_has_reported_nothing_has_a_row(fleet):
    fleet.nodes["bare"] = {"metadata": {"name": "bare"}, "spec": {}, "status": {}}
    assert node(fleet, "bare").findings == ["not-ready", "not-in-inventory"]


def test_ready_node_without_its_network_pod_is_critical(fleet):
    fleet.pods = [pod for pod in fleet.pods if pod[:2] != ("kube-flannel", "win-2")]
    assert (findings(fleet)["network"].nodes, fleet.report().severity) == (["win-2"], "critical")


def test_strays_are_found_on_both_sides(fleet):
    del fleet.hosts["win-3"]
    fleet.hosts["win-9"] = HostStatus(
        "win-9", "windows", reading=Reading(Host("win-9"), joined=True), wanted=NodeSettings()
    )
    found = findings(fleet)
    assert (found["not-in-inventory"].nodes, found["not-in-cluster"].nodes) == (["win-3"], ["win-9"])


def test_pool_that_the_inventory_leaves_to_another_tool_is_only_a_notice(fleet):
    fleet.hosts = {name: host for name, host in fleet.hosts.items() if host.pool == "windows"}
    assert (fleet.report().severity, list(findings(fleet))) == ("notice", ["pool-not-in-inventory"])


def test_no_playbook_is_suggested_without_a_limit_for_nodes_outside_the_inventory(fleet):
    del fleet.hosts["win-3"]
    fleet.set_kubelet("win-3", "1.30.1")
    assert findings(fleet)["skew-limit"].commands == ["kubectl describe node win-3"]


def test_labels_and_taints_are_compared_even_when_the_host_is_down(fleet):
    metadata = fleet.nodes["win-1"]["metadata"]
    metadata["labels"] |= {"old": "x", "theirs": "y"}
    record = {"format": 1, "labels": ["old", "mixedfleet.kubeadm/kube-proxy"], "taints": []}
    metadata["annotations"]["mixedfleet.kubeadm/inventory"] = json.dumps(record)
    wanted = NodeSettings(node_labels={"team": "shop"}, node_taints=["gpu:NoSchedule"])
    fleet.change_host("win-1", reading=None, unread="down", wanted=wanted)
    assert node(fleet, "win-1").drift == ["remove the label old", "label it team=shop", "taint it gpu:NoSchedule"]


SECRET = {"name": "tls", "secret": {"secretName": "web-tls"}}
PROJECTED = {"name": "all", "projected": {"sources": [{"secret": {"name": "web-tls"}}]}}


@pytest.mark.parametrize(
    ("volumes", "pod", "encryption", "warns", "is_found"),
    [
        ([SECRET], {}, "BitLocker is not installed", True, True),
        ([PROJECTED], {"owner": "DaemonSet/agent"}, "BitLocker is suspended", True, True),
        ([], {}, "BitLocker is not installed", True, False),
        ([SECRET], {"phase": "Succeeded"}, "BitLocker is not installed", True, False),
        ([SECRET], {}, "protected by BitLocker", True, False),
        ([SECRET], {}, "BitLocker is not installed", False, False),
    ],
)
def test_warning_of_secrets_on_an_unencrypted_disk(fleet, volumes, pod, encryption, warns, is_found):
    add_pod(fleet, "win-1", *volumes, **pod)
    fleet.change_reading("win-1", encryption=encryption)
    fleet.change_host("win-1", warns_of_secrets=warns)
    found = node(fleet, "win-1")
    assert found.findings == ["secrets-unencrypted"] * is_found
    assert not is_found or found.secrets == ["shop/web-tls"]


def test_without_the_cluster_hosts_still_have_their_findings(fleet):
    fleet.change_reading("cp-1", certificates=[lifetime("apiserver.crt", -1)])
    report = report_of(list(fleet.hosts.values()), None, None, ("cp-1: x509: certificate has expired",))
    assert [finding.kind for finding in report.findings] == ["cluster-unread", "control-plane-certificate-expired"]
    assert {found.in_cluster for found in report.nodes} == {None}


def test_table_of_a_large_fleet_is_short_and_begins_with_the_worst():
    fleet = GeneratedFleet(500)
    fleet.age()
    lines = table_lines(fleet.report())
    assert len(lines) < 100
    assert lines[1].split()[:2] == ["linux-051", "NotReady"]


def test_terminal_is_sent_no_control_character(fleet):
    hostile = "a\x1b]0;x\x07\r\nWARNING: fake\x9b\u202e\ud800"
    fleet.set_condition("win-1", "Ready", "False", hostile)
    fleet.nodes["win-1"]["status"]["nodeInfo"].update(osImage=hostile, containerRuntimeVersion=hostile)
    lines = table_lines(fleet.report())
    assert all(line.isprintable() for line in lines)
    assert r"  win-1: a\x1b]0;x\x07\r\nWARNING: fake\x9b\u202e\ud800" in lines


def test_json_has_its_format_and_every_field_of_a_node(fleet, tmp_path):
    write_report(fleet.report(), tmp_path / "new/folder")
    written = json.loads((tmp_path / "new/folder/status.json").read_text())
    expected = {"name": "win-1", "build": "10.0.26100.4946", "kubelet": "1.33.4", "kube_proxy": "1.33.4"}
    expected |= {"containerd": "2.3.4", "skew_margin": 3, "cordon": None, "pending_reboot": [], "drift": []}
    expected |= {"certificates": [{"name": "kubelet", "expires": "2027-01-26T10:13:20Z", "days_left": 231}]}
    expected |= {"disk": {"path": "C:", "free_bytes": 99 * GIB, "total_bytes": 200 * GIB}}
    assert written["format"] == 1
    assert {key: written["nodes"][3][key] for key in expected} == expected
    assert sorted(path.name for path in (tmp_path / "new/folder").iterdir()) == ["status.html", "status.json"]


def test_folder_that_cannot_be_made_is_refused(fleet, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Refusal, match="Set kube_report_dir"):
        write_report(fleet.report(), tmp_path / "file/reports")


def test_control_plane_that_a_killed_upgrade_left_unwell_does_not_refuse_the_next(fleet):
    fleet.want("1.34.3")
    fleet.set_condition("cp-1", "Ready", "False", "restarting")
    assert "No run of this collection left it so" in str(fleet.report().next_upgrade.refusals)
    fleet.change_look("cp-1", upgrade_interrupted=True)
    assert "No run of this collection left it so" not in str(fleet.report().next_upgrade.refusals)


def test_a_host_that_is_off_for_maintenance_is_one_notice_and_has_no_wave(fleet):
    mark(fleet, "win-2", MAINTENANCE, reason="a disk", since="2027-01-04T02:00:00Z", drained=True, cordoned=True)
    fleet.nodes["win-2"]["spec"]["unschedulable"] = True
    fleet.nodes["win-2"]["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    fleet.hosts["win-2"] = HostStatus("win-2", "windows", unread="no route to host")
    found = findings(fleet)["maintenance"]
    assert (node(fleet, "win-2").findings, node(fleet, "win-2").wave) == (["maintenance"], None)
    assert found.details[0].text == "since 2027-01-04T02:00:00Z: a disk; its host does not answer"
    assert found.commands == [f"""{PLAY} maintenance.yml -e '{{"node": ["win-2"], "kube_maintenance": "end"}}'"""]
    assert any(line.split()[:3] == ["win-2", "NotReady,", "maintenance"] for line in table_lines(fleet.report()))

    del fleet.nodes["win-2"]["spec"]["unschedulable"]
    assert findings(fleet)["maintenance-undrained"].severity == "warning"


def test_node_that_waits_for_a_cloud_controller_is_not_taken_for_one_without_a_network(fleet):
    taint = {"key": "node.cloudprovider.kubernetes.io/uninitialized", "value": "true", "effect": "NoSchedule"}
    fleet.nodes["linux-1"]["spec"]["taints"] = [taint]
    assert {kind: finding.nodes for kind, finding in findings(fleet).items()} == {"uninitialized": ["linux-1"]}


def test_missing_approver_and_provider_id_are_drift(fleet):
    fleet.change_look("win-1", kubelet=KubeletIdentity(rotates=True, provider_id="aws:///a/i-1"))
    said = " ".join(detail.text for detail in findings(fleet)["cluster-drift"].details)
    assert ("install the approver" in said, "its provider_id" in said) == (True, True)
