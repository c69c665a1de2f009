from __future__ import annotations

from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Cluster
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import state
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.facts import Facts, Program
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.names import CONTROL_PLANE_LABEL, OLD_MEMBER_ANNOTATION
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.skew import FleetVersions
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import preflight as refusals
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.settings import LinuxSettings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.site import Site
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.situation import Credentials, assess

V = Version.parse
BARE = Facts("Web-1", distributions=["debian"], addresses=["192.0.2.7"], default_address="192.0.2.7")
NOBODY, VALID = Credentials(), Credentials("web-1", usable=True, from_this_cluster=True)
NODE = Node("web-1", kubelet="v1.33.4", address="192.0.2.7")
CONTROL_PLANE = ["kube_control_plane"]


def member(version="1.33.4", **more):
    programs = {name: Program(f"/usr/bin/{name}", V(version), "apt", name) for name in ("kubeadm", "kubelet")}
    joined = replace(BARE, programs=programs, has_kubeconfig=True, has_own_certificate=True, kubelet_active=True)
    return replace(joined, **more)


def site(*nodes, version="1.33.4", target=None, groups=(), **settings):
    cluster = version and Cluster(
        V(version), FleetVersions({"cp-1": V(version)}), nodes={node.name: node for node in nodes}
    )
    return Site(LinuxSettings(kube_version=target and V(target), **settings), cluster=cluster, groups=list(groups))


def problems(facts, credentials, where, job, **more):
    case = refusals.Case(facts, credentials, where, assess(facts, credentials, where, job), **more)
    return "\n".join(refusals.problems(case, job))


@pytest.mark.parametrize(
    ("facts", "credentials", "nodes", "step"),
    [
        (BARE, NOBODY, [], "join"),
        (BARE, NOBODY, [NODE], "join"),
        (member(), VALID, [], "register"),
        (member(), VALID, [NODE], "nothing"),
        (member(), replace(VALID, usable=False), [NODE], "renew"),
        (member(kubelet_active=False), VALID, [NODE], "start"),
        (member(building=state.JOINING), VALID, [NODE], "finish"),
        (member(building=state.RESETTING), VALID, [NODE], "join"),
        (member(building=state.JOINING_CONTROL_PLANE), VALID, [NODE], "join"),
        (
            member(building=state.JOINING_CONTROL_PLANE),
            VALID,
            [replace(NODE, labels={CONTROL_PLANE_LABEL: ""})],
            "nothing",
        ),
    ],
)
def test_membership_is_judged_from_both_the_host_and_the_cluster(facts, credentials, nodes, step):
    host = assess(facts, credentials, site(*nodes), "join")

    assert (host.node_name, host.step, host.needs_join) == ("web-1", step, step != "nothing")
    assert not problems(facts, credentials, site(*nodes), "join")


@pytest.mark.parametrize("is_binding", [False, True])
def test_a_restore_keeps_other_jobs_away_once_it_may_have_stopped_something(is_binding):
    note = state.Restore("20270104T130212Z", "/a/snapshot", False, "", "web-1", "", is_binding=is_binding)
    facts = member(files=replace(BARE.files, state=state.State(restore=note)))

    assert ("restore-etcd.yml" in problems(facts, VALID, site(NODE), "join")) == is_binding
    assert not problems(facts, VALID, site(NODE), "reset")


def test_an_old_member_that_a_restore_could_not_stop_is_refused_until_it_is_wiped():
    where = site(replace(NODE, annotations={OLD_MEMBER_ANNOTATION: "20270104T130212Z"}), groups=CONTROL_PLANE)
    returned = member(components={"kube-apiserver": V("1.33.4")})

    assert "old data" in problems(returned, VALID, where, "join")
    assert not problems(returned, VALID, where, "reset")
    assert "old data" not in problems(BARE, NOBODY, where, "join")


def test_an_init_that_the_operator_finished_by_hand_is_never_thrown_away():
    begun = member(building=state.INIT_STARTING, has_own_certificate=False)
    finished = replace(begun, has_own_certificate=True)

    assert assess(begun, NOBODY, site(version=None), "join").init_interrupted
    assert assess(finished, VALID, site(version=None), "join").joined


@pytest.mark.parametrize("building", ["", state.JOINING, state.INIT_FINISHING])
def test_a_control_plane_that_lost_its_kubelet_conf_is_refused_and_not_wiped(building):
    facts = member(has_kubeconfig=False, components={"kube-apiserver": V("1.33.4")}, building=building)

    assert "Restore its /etc/kubernetes/kubelet.conf" in problems(
        facts, NOBODY, site(NODE, groups=CONTROL_PLANE), "join"
    )


def test_a_node_keeps_the_name_in_its_certificate_when_the_host_is_renamed():
    assert assess(member(hostname="other"), VALID, site(NODE), "upgrade").node_name == "web-1"


@pytest.mark.parametrize(
    ("facts", "node_version", "needs_roll"),
    [
        (member("1.34.3"), "v1.34.3", False),
        (member("1.33.4"), "v1.33.4", True),
        (member("1.34.3"), "v1.33.4", True),
        (member("1.34.3", switching=True), "v1.34.3", True),
    ],
)
def test_a_node_is_rolled_until_the_new_kubelet_runs_and_the_switch_is_finished(facts, node_version, needs_roll):
    where = site(replace(NODE, kubelet=node_version), version="1.34.3")

    assert assess(facts, VALID, where, "upgrade").needs_roll == needs_roll


def test_a_worker_far_behind_goes_by_every_minor_and_prefers_releases_in_use():
    where = site(replace(NODE, kubelet="v1.31.2"), Node("other", kubelet="v1.33.4"), version="1.34.3")

    host = assess(member("1.31.2"), VALID, where, "upgrade")

    assert host.route == [V("1.32.0"), V("1.33.4"), V("1.34.3")]
    assert host.changes == ["kubelet 1.31.2 to 1.34.3 (apt), by way of kubeadm 1.32.0, 1.33.4"]


def test_a_host_that_never_joined_passes_an_upgrade_untouched():
    host = assess(BARE, NOBODY, site(target="1.34.3"), "upgrade")

    assert not host.joined
    assert not host.needs_roll
    assert not problems(BARE, NOBODY, site(target="1.34.3"), "upgrade")


def test_an_interrupted_control_plane_upgrade_is_due_though_every_version_is_new():
    facts = member(components={"kube-apiserver": V("1.34.3")}, control_plane_upgrade="apply")

    host = assess(facts, VALID, site(NODE, version="1.34.3", groups=CONTROL_PLANE), "upgrade")

    assert host.needs_control_plane_upgrade
    assert host.upgrade_interrupted


@pytest.mark.parametrize(
    ("distributions", "machine", "expected"),
    [
        (["ubuntu", "debian"], "aarch64", ("debian", "arm64", ["conntrack", "iproute2"])),
        (["rocky", "rhel", "centos", "fedora"], "x86_64", ("rhel", "amd64", ["conntrack-tools", "iproute"])),
    ],
)
def test_each_family_gets_its_own_package_names(distributions, machine, expected):
    commands = ["ethtool", "iptables", "modprobe", "mount"]

    host = assess(
        replace(BARE, distributions=distributions, machine=machine, commands=commands), NOBODY, site(), "join"
    )

    assert (host.family, host.architecture, host.missing_packages) == expected


@pytest.mark.parametrize(
    ("changes", "where", "reason"),
    [
        ({"distributions": ["alpine"]}, site(), "It runs alpine"),
        ({"machine": "s390x"}, site(), "Use amd64 or arm64"),
        ({"has_systemd": False}, site(), "systemd is not running"),
        ({"hostname": "localhost.localdomain"}, site(), "cannot name a node"),
        ({"hostname": "web_1"}, site(), "cannot name a node"),
        ({"default_address": ""}, site(), "no one clear address. Set ip"),
        ({}, site(ip="192.0.2.99"), "one of its addresses: 192.0.2.7"),
        ({"api_trouble": "No route to host"}, site(), "No route to host"),
        ({"busy_ports": [10250]}, site(), "port 10250"),
        ({"busy_ports": [6443]}, site(groups=CONTROL_PLANE), "port 6443"),
        ({"has_etcd_data": True}, site(groups=CONTROL_PLANE), "etcd's data"),
        ({"cpus": 1}, site(groups=CONTROL_PLANE), "one processor"),
        ({"memory_mib": 900}, site(groups=CONTROL_PLANE), "900 MiB"),
        ({}, site(replace(NODE, address="192.0.2.8")), "which is another machine"),
        ({}, site(version=None), "kube_version is not set"),
        ({}, site(target="1.34.3"), "newer than the API server"),
        ({}, site(version="1.35.1", target="1.31.4"), "too far behind the API server"),
        ({}, site(target="1.32.3", groups=CONTROL_PLANE), "too old for this host"),
        ({}, site(version=None, target="1.30.9"), "Use 1.31 or newer"),
        ({"cgroup_version": 1}, site(version="1.35.1"), "cgroup v1"),
    ],
)
def test_a_host_that_cannot_join_is_refused_with_the_reason(changes, where, reason):
    assert reason in problems(replace(BARE, **changes), NOBODY, where, "join")


def test_a_newer_version_is_accepted_when_the_upgrade_comes_first():
    assert not problems(BARE, NOBODY, site(target="1.34.3"), "join", upgrade_follows=True)


@pytest.mark.parametrize(
    ("target", "said"),
    [
        (None, "part-way to 1.34.3"),
        ("1.34.3", "newer than the API server (v1.33.4)"),
        ("1.33.4", ""),
    ],
)
def test_a_worker_never_joins_ahead_of_the_oldest_api_server(target, said):
    where = site(version="1.34.3", target=target)
    where.cluster.versions.apiservers["cp-2"] = V("1.33.4")

    found = problems(BARE, NOBODY, where, "join")

    assert (said in found, bool(found)) == (True, bool(said))
    assert bool(problems(BARE, NOBODY, replace(where, groups=CONTROL_PLANE), "join")) == (target == "1.33.4")


def test_a_vendors_suffix_names_no_download():
    where = replace(site(), settings=read_settings(LinuxSettings, {"kube_version": "v1.33.4-eks-113cf36"}))
    assert assess(BARE, NOBODY, where, "join").target_version.tag == "v1.33.4"


def test_a_wrong_clock_is_refused():
    assert "7 h behind" in problems(BARE, NOBODY, site(), "join", clock_offset=-7 * 3600)
    assert "4 min behind" in problems(BARE, NOBODY, site(), "join", clock_offset=-250)
    assert not problems(BARE, NOBODY, site(), "join", clock_offset=-230)


@pytest.mark.parametrize("job", ["join", "upgrade", "reset", "none"])
def test_a_member_of_another_cluster_is_refused_for_every_job(job):
    assert "another cluster" in problems(member(), replace(VALID, from_this_cluster=False), site(), job)


def test_kubespray_hosts_are_refused_only_when_they_would_change():
    facts = member(kubespray=True)

    assert "--limit kube_windows" in problems(facts, VALID, site(NODE, version="1.34.3"), "upgrade")
    assert "--limit kube_windows" in problems(facts, VALID, site(NODE), "reset")
    assert not problems(facts, VALID, site(NODE), "upgrade")
    assert not problems(facts, VALID, site(NODE), "join")


@pytest.mark.parametrize(
    ("place", "refused"), [("/etc/default/kubelet", True), ("/var/lib/kubelet/kubeadm-flags.env", False)]
)
def test_a_removed_flag_is_refused_unless_kubeadm_takes_it_out_itself(place, refused):
    facts = member("1.34.3", kubelet_flags={place: ["--pod-infra-container-image"]})

    found = problems(facts, VALID, site(replace(NODE, kubelet="v1.34.3"), version="1.35.1"), "upgrade")

    assert (f"Take it out of {place}" in found) == refused


def test_a_distributions_own_package_is_not_replaced():
    programs = {
        name: Program(f"/usr/bin/{name}", V("1.33.4"), "dnf", "kubernetes1.33") for name in ("kubeadm", "kubelet")
    }

    assert "kubernetes1.33" in problems(member(programs=programs), VALID, site(NODE, version="1.34.3"), "upgrade")


@pytest.mark.parametrize(("version", "count"), [("1.37.9", 0), ("1.38.0", 1)])
def test_an_unknown_version_gets_a_warning_and_no_refusal(version, count):
    where = site(NODE, version=version)
    for facts, credentials, job in ((BARE, NOBODY, "join"), (member("1.37.0"), VALID, "upgrade")):
        case = refusals.Case(facts, credentials, where, assess(facts, credentials, where, job))

        assert not refusals.problems(case, job)
        assert sum("newer than this collection knows" in text for text in refusals.warnings(case, job)) == count


@pytest.mark.parametrize("flag", ["--containerd", "--log-cadvisor-usage", "--storage-driver-db"])
def test_a_cadvisor_flag_is_refused_from_the_release_that_drops_it(flag):
    facts = member("1.36.0", kubelet_flags={"/etc/default/kubelet": [flag, "--housekeeping-interval"]})

    assert not problems(facts, VALID, site(NODE, version="1.36.5"), "upgrade")
    assert problems(facts, VALID, site(NODE, version="1.37.1"), "upgrade") == (
        f"The kubelet is started with {flag}, on which kubelet 1.37.1 exits. Take it out of /etc/default/kubelet."
    )


def test_an_unknown_containerd_gets_a_warning():
    where = site(containerd_version=V("2.4.0"))

    (warning,) = refusals.warnings(refusals.Case(BARE, NOBODY, where, assess(BARE, NOBODY, where, "join")), "join")

    assert "containerd 2.4 is newer" in warning
