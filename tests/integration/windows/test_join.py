"""join-windows.yml on hosts good and bad. A few runs, which are fixtures, serve all the tests; keep their order."""

import json
import re
from types import SimpleNamespace

import pytest

from tests.integration.joining import CONTROL_PLANE_ONLY, Site, failure, taints, words

LAB = CONTROL_PLANE_ONLY
GOOD, BROKEN_KUBELET, WRONG_CHECKSUM, UNFIT, BYSTANDER = MACHINES = [f"win-{number}" for number in range(11, 16)]
LABELS = {"rack": "7", "node-role.kubernetes.io/worker": ""}
KUBELET = "release/v1.33.4/bin/windows/amd64/kubelet.exe"
SECRET_FOLDERS = (r"C:\k", r"C:\etc\kubernetes", r"C:\var\lib\kubelet\pki")
# More names for the bystander, each with a mistake in the inventory.
MISTAKES = {
    "wrong-password": {"ansible_password": "not-the-password"},
    "unreadable-version": {"kube_version": 1.30},
    "too-new": {"kube_version": "v1.34.3"},
    "twin": {},
}
REFUSALS = {
    "wrong-password": ["credentials were rejected", "Check ansible_user and ansible_password"],
    "unreadable-version": ["kube_version is the number 1.3", "in quotes"],
    "too-new": ["newer than the API server (v1.33.4)", "upgrade-cluster.yml"],
    "twin": [f"is also that of {BYSTANDER}", "kube_override_hostname"],
    BYSTANDER: ["is also that of twin", "kube_override_hostname"],
    UNFIT: ["h behind", "w32tm /resync", "Docker is in the way", "Uninstall it", "1.0 GiB free", "Free some space"],
    WRONG_CHECKSUM: [KUBELET, "wrong checksum", "kube_checksums", "Nothing was installed"],
}


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    with Site.of(lab, tmp_path_factory.mktemp("site"), *MACHINES) as site:
        site.set(GOOD, node_labels=LABELS)
        site.set(WRONG_CHECKSUM, kube_checksums={**site.document["all"]["vars"]["kube_checksums"], KUBELET: "ab" * 32})
        for name, variables in MISTAKES.items():
            site.set(name, BYSTANDER, **variables)
        for name in ("clock-behind", "docker", "low-disk"):
            lab.fault(UNFIT, name)
        # A kubelet that has not been started yet must not be taken for one that has exited.
        lab.fault(GOOD, "slow-kubelet-start")
        for name in ("broken-kubelet", "no-reboot-needed"):
            lab.fault(BROKEN_KUBELET, name)
        yield site


def cluster_objects(site):
    kinds = "namespaces,daemonsets,serviceaccounts,clusterrolebindings,runtimeclasses"
    items = site.lab.get(kinds, "--all-namespaces")["items"]
    return {item["metadata"]["uid"]: item["metadata"].get("generation") for item in items}, site.tokens()


def test_check_mode_prints_the_whole_plan_and_changes_nothing(site):
    before = site.holdings(GOOD), cluster_objects(site)
    play = site.join(GOOD, options=("--check", "--diff")).succeeded()
    assert (site.holdings(GOOD), cluster_objects(site)) == before
    assert (site.node(GOOD), play.changed) == (None, {GOOD})
    steps = ("install kubelet 1.33.4", "install the Windows feature Containers", "open TCP 10250", "join as the worker")
    for step in steps:
        assert play.output.count(f"{GOOD}: {step}") == 1, step


def test_missing_windows_group_fails_with_its_remedy(site, tmp_path):
    without = Site(site.lab, tmp_path / "inventory.json")
    groups = site.document["all"]["children"]
    without.lab.inventory.write_text(json.dumps({"kube_control_plane": groups["kube_control_plane"]}))
    play = without.join()
    assert play.code
    assert "kube_windows is missing. List the Windows hosts in it" in words(play.output)


@pytest.mark.slow
def test_stock_flannel_is_refused_and_never_changed(site):
    config_map = ("configmap", "kube-flannel-cfg", "--namespace=kube-flannel")
    original, before = site.lab.get(*config_map)["data"], site.holdings(GOOD)
    stock = original | {"net-conf.json": json.dumps({"Network": "10.244.0.0/16", "Backend": {"Type": "vxlan"}})}
    site.lab.kubectl("patch", *config_map, "--patch", json.dumps({"data": stock}))
    try:
        play = site.join(GOOD)
        assert site.lab.get(*config_map)["data"] == stock
    finally:
        site.lab.kubectl("patch", *config_map, "--patch", json.dumps({"data": original}))
    assert re.search("VNI 1 and port 8472.*4096.*4789", failure(play, GOOD))
    assert site.holdings(GOOD) == before


@pytest.fixture(scope="module")
def first(site):
    """Every host at once, as verbosely as operators paste it into a report."""
    before = {host: site.holdings(host) for host in (WRONG_CHECKSUM, UNFIT, BYSTANDER)}
    calls = site.lab.calls()[GOOD]
    with site.watching_tokens() as secrets:
        play = site.join(options=("-vvv", "--diff", "--become"))
    return SimpleNamespace(play=play, before=before, secrets=secrets, calls=site.lab.calls()[GOOD] - calls)


def test_good_host_joins_while_the_bad_ones_fail_the_run(site, first):
    assert first.play.code
    assert first.play.failed == {*REFUSALS, BROKEN_KUBELET}
    assert site.works(GOOD)
    assert site.node(GOOD)["status"]["nodeInfo"]["kubeletVersion"] == "v1.33.4"


@pytest.mark.parametrize("host", REFUSALS)
def test_bad_host_is_told_every_cause_and_remedy(first, host):
    said = failure(first.play, host)
    assert [text for text in (f"{host}: ", *REFUSALS[host]) if text not in said] == [], said


@pytest.mark.parametrize("host", [WRONG_CHECKSUM, UNFIT, BYSTANDER])
def test_refused_host_is_left_as_it_was(site, first, host):
    assert (site.holdings(host), site.node(host)) == (first.before[host], None)


def test_kubelet_that_exits_is_reported_with_its_log_before_kubeadm_gives_up(site, first):
    said = failure(first.play, BROKEN_KUBELET)
    assert "The kubelet service does not stay running" in said
    assert "failed to initialize the container manager" in said
    assert site.dump(BROKEN_KUBELET)["services"]["kubelet"]["state"] == "Stopped"


def test_token_is_in_no_output_on_no_host_and_gone_from_the_cluster(site, first):
    (secret,) = first.secrets
    assert secret not in first.play.output
    assert site.tokens() == []
    for host in (GOOD, BROKEN_KUBELET):
        # The pattern comes by standard input, so that the search does not find itself.
        search = "grep -rlFf - /c/ /var/lib/windows/calls.jsonl; test $? -le 1"
        assert site.lab.exec(host, "sh", "-c", search, stdin=secret) == ""


def test_first_join_starts_at_most_five_remote_processes(first):
    assert 0 < first.calls <= 5


def test_keys_are_open_to_system_and_administrators_only(site, first):
    dump = site.dump(GOOD)
    for folder in SECRET_FOLDERS:
        assert "D:P" in dump["acls"][folder]
        assert set(re.findall(r";([^;]+)\)", dump["acls"][folder])) == {"SY", "BA"}
    assert [path for path in dump["files"] if path.endswith("admin.conf")] == []


def test_services_start_at_boot_and_recover(site, first):
    dump = site.dump(GOOD)
    assert dump["services"]["kubelet"]["dependencies"] == ["containerd"]
    for name in ("containerd", "kubelet"):
        assert (dump["services"][name]["state"], dump["services"][name]["start_type"]) == ("Running", 2)
        assert "FailureActions" in str(service_key(dump, name))


def service_key(dump, name):
    (values,) = [values for key, values in dump["registry"].items() if key.endswith(rf"\Services\{name}")]
    return values


def test_windows_is_tuned_for_a_node(site, first):
    dump = site.dump(GOOD)
    policy = dump["registry"][r"SOFTWARE\Policies\Microsoft\Windows\WindowsUpdate\AU"]
    assert service_key(dump, r"hns\State") == {"EnableCompartmentNamespace": ["DWord", 1]}
    assert (policy, dump["dynamic_ports"]) == ({"AUOptions": ["DWord", 3]}, {"start": 34000, "count": 31536})


def test_node_has_its_labels_the_default_taint_and_reserved_resources(site, first):
    node = site.node(GOOD)
    assert node["metadata"]["labels"].items() >= LABELS.items()
    assert taints(node) == ["os=windows:NoSchedule"]
    assert (node["status"]["capacity"]["cpu"], node["status"]["allocatable"]["cpu"]) == ("4", "3500m")


def test_only_our_daemonsets_run_on_it_and_their_logs_can_be_read(site, first):
    pods = site.lab.get("pods", "--all-namespaces", f"--field-selector=spec.nodeName={GOOD}")["items"]
    assert sorted(pod["spec"]["serviceAccountName"] for pod in pods) == ["flannel-windows", "kube-proxy-windows"]
    for pod in pods:
        assert site.lab.kubectl("logs", "--namespace=kube-windows", pod["metadata"]["name"]).strip()
    daemonsets = site.lab.get("daemonsets", "--namespace=kube-windows")["items"]
    assert {daemonset["spec"]["updateStrategy"]["type"] for daemonset in daemonsets} == {"OnDelete"}


def test_rerun_for_one_host_changes_nothing_in_one_call_and_touches_no_other(site, first):
    before = site.lab.calls()
    play = site.join(GOOD).succeeded()
    after = site.lab.calls()
    assert play.changed == set()
    assert {host: after[host] - before[host] for host in MACHINES} == dict.fromkeys(MACHINES, 0) | {GOOD: 1}


@pytest.fixture(scope="module")
def second(site, first):
    """The broken kubelet is mended. The good node has drifted, and its variables have changed."""
    before = site.dump(GOOD)
    drift = (
        "Remove-NetFirewallRule -Name mixedfleet-kubelet",
        "sc.exe config kubelet start= demand",
        "sc.exe failure containerd reset= 1 actions= restart/1",
        r"Remove-Item -LiteralPath C:\opt\cni\bin\win-overlay.exe",
        r"$acl = Get-Acl -LiteralPath C:\etc\kubernetes",
        "$acl.SetSecurityDescriptorSddlForm('O:BAG:SYD:PAI(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;FA;;;BU)')",
        r"Set-Acl -LiteralPath C:\etc\kubernetes -AclObject $acl",
    )
    site.powershell(GOOD, "; ".join(drift))
    site.lab.kubectl("label", "node", GOOD, "theirs=kept")
    site.set(GOOD, node_labels={"rack": 8}, node_taints=["gpu=yes:NoSchedule"], kubelet_custom_flags=["--v=4"])
    site.lab.fault(BROKEN_KUBELET, "clear")
    drifted = site.dump(GOOD)
    play = site.join(GOOD, BROKEN_KUBELET).succeeded()
    return SimpleNamespace(play=play, before=before, drifted=drifted, after=site.dump(GOOD))


def test_half_finished_join_is_cleaned_up_and_retried(site, second):
    assert site.works(BROKEN_KUBELET)
    assert site.tokens() == []


@pytest.mark.parametrize(
    "part",
    [
        pytest.param(lambda dump: dump["firewall"], id="firewall"),
        pytest.param(lambda dump: dump["acls"], id="permissions"),
        pytest.param(lambda dump: service_key(dump, "kubelet"), id="start at boot"),
        pytest.param(lambda dump: service_key(dump, "containerd"), id="recovery"),
        pytest.param(lambda dump: dump["files"].get(r"C:\opt\cni\bin\win-overlay.exe"), id="program"),
    ],
)
def test_drift_is_repaired(second, part):
    assert part(second.drifted) != part(second.before)
    assert part(second.after) == part(second.before)


def test_node_in_service_is_not_restarted_for_a_new_setting(second):
    for name in ("containerd", "kubelet"):
        assert second.after["services"][name] == second.before["services"][name]
    assert re.search(f"{GOOD}: These changes need a restart.*upgrade-cluster.yml", words(second.play.output))


def test_labels_and_taints_follow_the_inventory_and_others_stay(site, second):
    node = site.node(GOOD)
    labels = node["metadata"]["labels"]
    assert (labels["rack"], labels["theirs"], "node-role.kubernetes.io/worker" in labels) == ("8", "kept", False)
    assert taints(node) == ["gpu=yes:NoSchedule"]
