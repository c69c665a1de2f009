"""What a restore decides, and what it says of the fleet afterwards."""

from __future__ import annotations

from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.marks import CORDON
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Network
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.etcd.reading import EtcdFacts
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.etcd.snapshot import AUTHORITIES, Snapshot
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.state import PREPARED, STARTED, STOPPED
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.etcd import credentials, differences
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.etcd.decision import Scene, decide, notices, summaries
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.fleet import Fleet
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.host import Host
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.identity import Identity
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.inventory.groups import Inventory
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.plugin_utils.windows.world import NOW, certificate, cluster, pin

CONTROL_PLANE = ["cp-1", "cp-2", "cp-3"]
DAY = 86400


def address(name):
    return f"192.0.2.{name[-1]}"


def snapshot(day=1, **fields):
    usual = Snapshot(
        f"/var/backups/etcd-snapshot-202701{day:02}T000000Z",
        digest=f"of day {day}",
        images={"kube-apiserver": "registry.k8s.io/kube-apiserver:v1.33.4", "etcd": "registry.k8s.io/etcd:3.5.21-0"},
        member="cp-1",
        address=address("cp-1"),
        peer_url=f"https://{address('cp-1')}:2380",
        endpoint="https://api.example.com:6443",
        certificates=dict.fromkeys(AUTHORITIES, certificate("ours", NOW + 100 * DAY)),
        signers=list(AUTHORITIES),
    )
    return replace(usual, **fields)


def node(name, version="1.33.4", authority="ours", **fields):
    identity = Identity(name, [pin(authority)], [address(name)])
    return Host(name, address(name), identity=identity, joined=True, version=Version.parse(version), **fields)


def bare(name):
    return Host(name, address(name), identity=Identity(addresses=[address(name)]))


def scene(on=None, *hosts, wanted="latest", fetched=None, away=(), **fields):
    """`on` are the snapshots, or whole readings, by host. `hosts` are the workers, and the hosts that are unusual."""
    looks = {**{name: node(name) for name in CONTROL_PLANE}, **{host.node_name: host for host in hosts}}
    workers = [name for name in looks if name not in CONTROL_PLANE]
    looks = {name: host for name, host in looks.items() if name not in away}
    readings = {}
    for name in (name for name in CONTROL_PLANE if name in looks):
        found = (on or {}).get(name)
        usual = EtcdFacts(found, address=address(name) * looks[name].joined)
        readings[name] = found if isinstance(found, EtcdFacts) else usual
    fleet = Fleet(Inventory(CONTROL_PLANE, workers, [], list(looks), []), hosts=looks)
    return Scene(fleet, wanted, readings, fetched=EtcdFacts(fetched), now=NOW, **fields)


ON_THE_FIRST, ALL_BARE = {"cp-1": snapshot()}, list(map(bare, CONTROL_PLANE))
TIED = snapshot(endpoint=f"https://{address('cp-1')}:6443")


@pytest.mark.parametrize(
    ("seen", "host", "is_fetched", "builds", "others"),
    [
        (scene({"cp-1": snapshot(1), "cp-2": snapshot(2)}), "cp-2", False, False, ["cp-1", "cp-3"]),
        (scene(ON_THE_FIRST, fetched=snapshot()), "cp-1", False, False, ["cp-2", "cp-3"]),
        (scene({"cp-1": snapshot(problem="cut")}, fetched=snapshot()), "cp-1", True, False, ["cp-2", "cp-3"]),
        (scene({}, *ALL_BARE[:2], fetched=snapshot()), "cp-3", True, False, []),
        (scene({}, *ALL_BARE, fetched=snapshot(address=address("cp-2"), peer_url="")), "cp-2", True, True, []),
        (scene({}, bare("cp-1"), fetched=TIED), "cp-1", True, True, ["cp-2", "cp-3"]),
    ],
)
def test_the_host_that_restores(seen, host, is_fetched, builds, others):
    decided = decide(seen)

    assert (decided.host, decided.restore.is_fetched, decided.restore.builds) == (host, is_fetched, builds)
    assert decided.others == others
    assert list(summaries(decided)) == [host, *others]


@pytest.mark.parametrize(
    ("seen", "reason"),
    [
        (scene(), "no such snapshot"),
        (scene(ON_THE_FIRST, away=["cp-3"]), "cp-3: --limit leaves it out"),
        (scene(ON_THE_FIRST, away=["cp-3"], troubles={"cp-3": "Ansible cannot reach cp-3"}), "cannot reach cp-3"),
        (scene({**ON_THE_FIRST, "cp-2": snapshot(2, problem="it is cut")}), "on cp-2 cannot be restored: it is cut"),
        (scene({**ON_THE_FIRST, "cp-2": snapshot(digest="other")}), "different snapshots"),
        (scene({"cp-1": EtcdFacts(has_external_etcd=True)}), "etcd is external"),
        (scene(ON_THE_FIRST, node("cp-2", authority="theirs")), "of another cluster"),
        (scene({}, *ALL_BARE, node("web-4", authority="theirs"), fetched=snapshot()), "of another cluster"),
        (scene({}, *ALL_BARE, fetched=snapshot(), endpoint="other.example.com:6443"), "kube_control_plane_endpoint"),
        (scene({"cp-2": TIED}), "cp-1 has to restore it"),
        (scene({"cp-1": snapshot(address="192.0.2.9", endpoint="https://192.0.2.9:6443")}), "Give one of them"),
        (replace(scene(ON_THE_FIRST), now=NOW + 101 * DAY), "ca.crt has expired"),
        (scene(ON_THE_FIRST, node("web-4", "1.35.0")), "web-4: its kubelet 1.35.0 cannot work"),
        (scene(ON_THE_FIRST, node("web-4", "1.29.0")), "web-4: its kubelet 1.29.0 cannot work"),
        (scene(ON_THE_FIRST, node("cp-2", of_kubespray=True)), "kubespray"),
        (scene({"cp-1": snapshot(wal_dir="/wal")}), "--wal-dir"),
    ],
)
def test_what_is_refused(seen, reason):
    with pytest.raises(Refusal, match=reason):
        decide(seen)


def test_a_snapshot_from_before_an_upgrade_names_the_kubelets_that_are_ahead_or_unknown():
    upgraded = [node(name, "1.34.3") for name in (*CONTROL_PLANE, "web-4", "web-5")]
    seen = scene(ON_THE_FIRST, *upgraded, node("web-6", authority="theirs"), away=["web-5"])

    assert [notice.partition(":")[0] for notice in notices(seen, decide(seen))] == ["web-4", "web-5"]


def killed(stage, *, is_binding=True, wanted="latest", after=60):
    """cp-1 was restoring the snapshot of day 1, and cp-2 has a newer one."""
    note = replace(decide(scene(ON_THE_FIRST)).restore, stage=stage, is_binding=is_binding, revision=10**9)
    noted = EtcdFacts(restore=note, begun_with=snapshot(folder="/its/own/copy"))
    return note, decide(replace(scene({"cp-1": noted, "cp-2": snapshot(2)}, wanted=wanted), now=NOW + after))


@given(st.sampled_from([PREPARED, STOPPED, STARTED]), st.integers(0, 50 * DAY))
def test_latest_finishes_a_restore_that_has_stopped_something_however_late(stage, after):
    note, decided = killed(stage, after=after)

    assert (decided.host, decided.restore, decided.snapshot.digest) == ("cp-1", note, "of day 1")
    assert decided.others == ([] if stage == STARTED else ["cp-2", "cp-3"])


def test_a_restore_that_stopped_nothing_lapses():
    assert killed(PREPARED, is_binding=False)[1].snapshot.digest == "of day 1"
    assert killed(PREPARED, is_binding=False, after=2 * DAY)[1].snapshot.digest == "of day 2"


def test_another_snapshot_takes_the_place_of_an_unfinished_one_and_spares_what_that_kept():
    note, decided = killed(STARTED, wanted=snapshot(2).folder)

    assert (decided.host, decided.others, decided.replaces) == ("cp-2", ["cp-1", "cp-3"], [note.name])
    assert (decided.restore.is_binding, decided.revision) == (True, note.revision)
    assert decided.restore.kept != note.kept


def test_a_certificate_that_only_an_external_ca_could_issue_is_refused():
    decided = decide(scene({"cp-1": snapshot(signers=["ca", "front-proxy-ca"])}))
    own = {leaf.files[0]: certificate("ours", NOW + DAY) for leaf in credentials.leaves(decided.snapshot)}

    assert credentials.stale(decided, own, NOW) == []
    due = credentials.stale(decided, {**own, "/etcd/peer.crt": certificate("theirs"), "/apiserver.crt": ""}, NOW)
    assert [leaf.phase[1] for leaf in due] == ["apiserver", "etcd-peer"]
    assert [problem.split()[0] for problem in credentials.problems(decided, due)] == ["/etcd/peer.crt"]


@pytest.mark.parametrize(
    ("bridge", "plugin", "is_stale"),
    [("10.244.1.1", "flannel", False), ("10.244.7.1", "flannel", True), ("10.244.7.1", "calico", False)],
)
def test_a_node_whose_pod_range_is_no_longer_its_own_is_found(bridge, plugin, is_stale):
    worker = replace(node("web-4"), identity=Identity("web-4", [pin("ours")], [address("web-4"), bridge, "fd00::4"]))
    then = {"web-4": Node("web-4", pod_cidr="10.244.1.0/24")}
    restored = cluster(nodes=then, ca_hashes=[pin("ours")], pod_cidr="10.244.0.0/16,fd01::/56", network=Network(plugin))

    found = differences.with_other_pod_range(replace(scene({}, worker).fleet, cluster=restored))

    assert found == ({"web-4": "web-4"} if is_stale else {})


def test_each_node_that_differs_is_named():
    workers = [
        node("same-4"),
        node("newer-5", "1.34.3"),
        node("joined-6"),
        bare("wiped-7"),
        node("anew-8"),
        node("off-9"),
    ]
    seen = scene(ON_THE_FIRST, bare("cp-3"), *workers, node("drained-0"), away=["off-9"])
    names = (*CONTROL_PLANE, "same-4", "newer-5", "wiped-7", "anew-8", "off-9", "gone-1")
    then = {name: Node(name, kubelet="v1.33.4") for name in names}
    then["drained-0"] = Node("drained-0", kubelet="v1.33.4", cordoned=True, annotations={CORDON: "{}"})
    restored = replace(seen.fleet, cluster=cluster(nodes=then, ca_hashes=[pin("ours")]))

    first, kept, *lines, last = differences.report(restored, decide(seen), ["anew-8"])

    assert {line.partition(":")[0].strip(): line.partition(": ")[2].split()[0] for line in lines} == {
        "cp-2": "out",
        "cp-3, wiped-7": "re-imaged",
        "newer-5": "upgraded",
        "joined-6": "joined",
        "anew-8": "re-imaged",
        "off-9": "not",
        "drained-0": "cordoned",
        "gone-1": "removed",
    }
    assert snapshot().folder in first
    assert "on cp-1, cp-2." in kept
    assert last == "Now run cluster.yml -e kube_version=1.34.3."
