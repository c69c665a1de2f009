"""The steps of a restore, in the order of these functions. The note's stage says how far a killed one has come.

Nothing stops before the new data is built, and nothing starts before every old member is gone.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...module_utils.cluster.rollout.ledger import NAME as LEDGER
from ...module_utils.errors import Refusal, refuse_if_any
from ...module_utils.linux import paths
from ...module_utils.linux.control_plane.manifests import STATIC_PODS, manifest_path
from ...module_utils.linux.etcd.snapshot import CONTENTS
from ...module_utils.linux.kubeadm import Document
from ...module_utils.linux.packages.programs import NAMES
from ...module_utils.linux.state import BEGUN, PREPARED, RESETTING, STARTED, STOPPED, Restore
from ...module_utils.names import CONTROL_PLANE_LABEL, OLD_MEMBER_ANNOTATION
from ...module_utils.release.differences import ETCDCTL_RESTORES
from ...module_utils.release.versions import image_version
from ..control_plane.hand_edits.pod_trees import split_image
from ..executor.steps import Batch, Step
from ..fleet.fleet import Fleet
from ..linux import steps
from ..linux.kubelet.wanted import Kubelet
from ..linux.plans import fetch, join
from ..linux.programs import kubeadm, patches
from ..linux.situation import REGISTER, Situation
from . import credentials
from .decision import Decision, is_ahead, version_of
from .differences import with_other_pod_range

# etcd's guide takes this for a week of 1,500 writes a second. An older snapshot needs more.
_BUMP = 1_000_000_000
_WRITES_A_SECOND = 2000
# They name the policy that wrote them, and a kubelet with another exits.
_POLICY_STATES = ("cpu_manager_state", "memory_manager_state")


def trials(situation: Situation, decision: Decision) -> Batch:
    """What has to hold on the host that restores, before anything changes."""
    snapshot, found = decision.snapshot, []
    alive = (
        "{} at {} is running, and belongs to no host of kube_control_plane. It would go on with the old data. "
        "List its host in the inventory, or turn it off for good."
    )
    asked = [("A member of etcd", "etcd/ca", peer) for peer in decision.peers]
    asked += [] if decision.may_serve else [("An API server of this cluster", "ca", snapshot.endpoint)]
    for what, name, url in asked:
        if authority := snapshot.certificates[name]:
            where = {"url": url, "authority": authority, "listed": decision.addresses}
            found.append(steps.step("etcd.require_silence", **where, problem=alive.format(what, url)))
    for path in sorted(set(snapshot.lacking) - set(credentials.files_of(snapshot))):
        problem = f"The snapshot's control plane reads {path}, which is neither in it nor on this host. Put it here."
        found.append(steps.require(path, problem))
    if decision.restore.stage == BEGUN:
        found += fetch.probes(Batch(_downloads(situation, decision))).steps
    return Batch(found)


def room(decision: Decision, name: str) -> Batch:
    """The host that restores needs it for a copy of the snapshot and for the new data."""
    is_new = name == decision.host and decision.restore.stage == BEGUN
    is_due = name != decision.host or decision.restore.stage in (BEGUN, PREPARED)
    return Batch([steps.step("etcd.require_room", size=2 * decision.snapshot.size * is_new)] * is_due)


def begin(situation: Situation, decision: Decision) -> Batch:
    restore, noted = decision.restore, situation.state.restore
    if noted and noted.name == restore.name:
        return Batch()
    _refuse_another(situation, decision, is_lost=restore.name in decision.replaces)
    return Batch(steps.named(f"note the restore of {restore.source}", steps.note(restore=restore)))


def is_due(situation: Situation, decision: Decision, stage: str) -> bool:
    return note_of(situation, decision).stage == stage


def make_room(situation: Situation, decision: Decision) -> Batch:
    emptying = [steps.remove(paths.RESTORE), steps.run("mkdir", "--mode=700", str(paths.RESTORE))]
    return Batch(emptying if is_due(situation, decision, BEGUN) else [])


def prepare(situation: Situation, decision: Decision, now: float) -> Batch:
    """A fetched snapshot has been sent by now."""
    restore, snapshot = note_of(situation, decision), decision.snapshot
    if restore.stage != BEGUN:
        return Batch()
    copies = [steps.copy(Path(restore.source, name), paths.RESTORE / name, 0o600) for name in CONTENTS]
    image, peer = snapshot.images["etcd"], _adapted(snapshot.peer_url, decision)
    # The token gives the new cluster an ID of its own, so that etcd turns every old member away.
    member = (f"--name={restore.node_name}", f"--initial-advertise-peer-urls={peer}")
    cluster = (f"--initial-cluster={restore.node_name}={peer}", f"--initial-cluster-token=restore-{restore.name}")
    building = steps.step(
        "etcd.build_data",
        "build etcd's new data",
        image=image,
        tool=tool_in(image),
        options=[*member, *cluster],
        lowest=decision.revision,
        margin=_BUMP + _WRITES_A_SECOND * max(0, int(now - snapshot.taken)),
    )
    images = {"images": list(snapshot.images.values()), "documents": [_image_settings(decision)]}
    pulling = steps.step("etcd.have_images", program=_kubeadm(situation), **images)
    return Batch([*([] if restore.is_fetched else copies), *_downloads(situation, decision), pulling, building])


def tool_in(image: str) -> str:
    version = image_version(image)
    return "etcdctl" if version and version.upstream in ETCDCTL_RESTORES else "etcdutl"


def commit(situation: Situation, decision: Decision) -> Batch:
    noted = note_of(situation, decision)
    return Batch([] if noted.is_binding else [steps.note(restore=replace(noted, is_binding=True))])


def give_up(situation: Situation, decision: Decision) -> Batch:
    """After a failure that came before anything was stopped, nothing of it stays."""
    noted = situation.state.restore
    is_free = noted and noted.name == decision.restore.name and noted.stage == BEGUN and not noted.is_binding
    return Batch([steps.remove(paths.RESTORE), steps.note(restore=None)] if is_free else [])


def stop(situation: Situation, decision: Decision, *, restores: bool) -> Batch:
    """Any other host is left as one whose reset was cut short, which cluster.yml joins."""
    notes: dict[str, Any] = {"control_plane_upgrade": "", "control_plane_change": None, "manifests": {}}
    if not restores:
        _refuse_another(situation, decision)
        notes |= {"building": RESETTING, "restore": None, "switching": False, "turn": "", "previous": None}
        # Its join clears the folder of certificates, where the operator may have files too.
        folder = f"{decision.snapshot.certificates_folder}/"
        found = (path for path in situation.facts.files.certificates if path.startswith(folder))
        notes["spared"] = credentials.not_kubeadms(decision.snapshot, found)
    elif is_due(situation, decision, PREPARED):
        notes["restore"] = replace(note_of(situation, decision), stage=STOPPED)
        # Only now, since this lets other jobs throw its data away.
        notes["building"] = RESETTING if decision.restore.builds else ""
    else:
        return Batch()
    kept = decision.restore.kept
    stopping = steps.step(
        "etcd.stop", node_name=situation.host.node_name, kept=kept, data_dirs=[decision.snapshot.data_dir]
    )
    given_up = (paths.BEFORE_UPGRADE, paths.CONTROL_PLANE_CHANGE, *([] if restores else [paths.RESTORE]))
    planned = [stopping, *map(steps.remove, given_up), steps.note(**notes)]
    is_bare = restores and decision.host not in decision.keepers
    return Batch(planned if is_bare else steps.named(f"stop the control plane, and keep its data in {kept}", *planned))


def start(situation: Situation, decision: Decision, certificates: Mapping[str, str], now: float) -> Batch:
    """`certificates` are the host's own, by their files."""
    restore, snapshot, program = note_of(situation, decision), decision.snapshot, _kubeadm(situation)
    manifests = [str(manifest_path(name)) for name in STATIC_PODS]
    own = [*credentials.files_of(snapshot), paths.BOOTSTRAP_KUBECONFIG, *paths.KUBESPRAY_SIGNS]
    # A host that is a node keeps its own further static pods, and a new one gets the patches from the inventory.
    folder = situation.site.settings.kubeadm_patches_dir
    own += [*patches.ours(situation), *([] if restore.builds else [paths.MANIFESTS, folder])]
    placing = {"kept": restore.kept, "spared": list(map(str, own)), "swaps": _swaps(decision)}
    stale = credentials.stale(decision, certificates, now)
    refuse_if_any(credentials.problems(decision, stale))
    documents = _documents(situation, decision)
    planned = [
        steps.note(restore=replace(restore, stage=STARTED)),
        steps.run("systemctl", "stop", "kubelet"),
        steps.step("etcd.place_data", "put the new data in place", data_dir=snapshot.data_dir),
        *_older_programs(situation, decision),
        steps.step(
            "etcd.place_files",
            "put the snapshot's manifests and keys in place",
            replaced=[
                *credentials.shared_files(snapshot),
                *filter(None, [snapshot.encryption_configuration]),
                *manifests,
            ],
            **placing,
        ),
        *(step for leaf in stale for step in credentials.issue(leaf, decision, program, documents)),
        *(_configure_kubelet(situation, documents) if restore.builds else [steps.restart_kubelet()]),
        steps.step(
            "control_plane.wait_until_steady", "start the control plane", node_name=restore.node_name, seconds=0
        ),
    ]
    return Batch(planned)


def operators_files(decision: Decision) -> list[str]:
    """What the control plane reads and no join brings, such as the keys for encryption at rest."""
    return credentials.not_kubeadms(decision.snapshot, decision.snapshot.named)


def give_files(situation: Situation, decision: Decision, pieces: Mapping[str, str]) -> Batch:
    """To another control-plane host. With keys of its own, its API server could not read the restored Secrets."""
    kept, keys = decision.restore.kept, decision.snapshot.encryption_configuration
    planned = [
        steps.step("etcd.give_file", f"get {path}", kept=kept, path=path, piece=piece, replaces=path == keys)
        for path, piece in pieces.items()
    ]
    return Batch([*planned, steps.routine(steps.note(spared=sorted({*situation.state.spared, *pieces})))])


def settle(situation: Situation, decision: Decision, restored: Fleet) -> Batch:
    """Once the cluster can be read. It must show no control plane but the one that runs, and no run of long ago."""
    restore, nodes = note_of(situation, decision), situation.cluster.nodes
    documents, planned = _documents(situation, decision), []
    if restore.builds:
        planned += steps.named("give the kubelet the cluster's settings", *_configure_kubelet(situation, documents))
    if not situation.facts.has_own_certificate:
        planned.append(
            steps.kubeadm(_kubeadm(situation), "init", "phase", "kubelet-finalize", "all", documents=documents)
        )
    own = nodes.get(restore.node_name)
    moved = with_other_pod_range(restored)
    planned += [
        steps.step("control_plane.delete_object", f"delete the Node {node}", path=f"/api/v1/nodes/{node}")
        for name, node in moved.items()
        if name not in restored.inventory.control_plane
    ]
    if not (own and own.is_control_plane) or decision.host in moved:
        newcomer = replace(situation.host, step=REGISTER, has_valid_certificate=True)
        planned += join.join(replace(situation, host=newcomer), "", None).steps
    seen = {restored.node_name(name) for name in restored.inventory.control_plane}
    for node in (node for node in nodes.values() if node.is_control_plane and node.name != restore.node_name):
        marks = {} if node.name in seen else {OLD_MEMBER_ANNOTATION: restore.name}
        metadata = {"labels": {CONTROL_PLANE_LABEL: None}, "annotations": marks}
        summary = f"take the label of the control plane off {node.name}"
        planned.append(steps.step("etcd.patch_node", summary, name=node.name, metadata=metadata))
    ledger = f"/api/v1/namespaces/kube-system/configmaps/{LEDGER}"
    planned += [
        steps.step("control_plane.delete_object", "drop the claims of the snapshot's time", path=ledger),
        steps.step("etcd.delete_mirror_pods"),
        # It would make its own again only at its next round, after a minute or more.
        steps.restart_kubelet(),
        steps.wait_until_steady(restore.node_name),
    ]
    return Batch(planned)


def end(situation: Situation, decision: Decision) -> Batch:
    notes: dict[str, Any] = (
        {"building": "", "kubelet": Kubelet(situation).record} if note_of(situation, decision).builds else {}
    )
    return Batch(steps.named("end the restore", steps.note(restore=None, **notes), steps.remove(paths.RESTORE)))


def note_of(situation: Situation, decision: Decision) -> Restore:
    noted = situation.state.restore
    if not noted or noted.name != decision.restore.name:
        raise _overtaken()
    return noted


def _refuse_another(situation: Situation, decision: Decision, *, is_lost: bool = False) -> None:
    noted = situation.state.restore
    if is_lost or (noted and noted.name not in decision.replaces):
        raise _overtaken()


def _overtaken() -> Refusal:
    return Refusal("Another run has begun or ended a restore here since this one was planned. Let it end, then look.")


def _outdated(situation: Situation, decision: Decision) -> list[str]:
    """The programs of a node that has been upgraded since. Those of a host that is built come with its preparation."""
    is_due = not (decision.restore.builds or situation.facts.kubespray) and is_ahead(situation.host, decision.snapshot)
    # The kubelet last, since it is what tells.
    return sorted(fetch.programs(situation)) if is_due else []


def _downloads(situation: Situation, decision: Decision) -> list[Step]:
    return fetch.download(situation, [(name, situation.target) for name in _outdated(situation, decision)])


def _older_programs(situation: Situation, decision: Decision) -> list[Step]:
    versions = dict.fromkeys(_outdated(situation, decision), situation.target)
    installing = [*fetch.follow(situation), steps.note(switching=False, turn="", previous=None)]
    installing += fetch.install(situation, versions, situation.facts.holds)
    return steps.named(f"install {', '.join(versions)} {situation.target}", *installing) if versions else []


def _kubeadm(situation: Situation) -> str:
    return fetch.programs(situation, NAMES)["kubeadm"].path


def _swaps(decision: Decision) -> list[tuple[str, str]]:
    """What makes the manifests of the host that took the snapshot those of the host that restores it."""
    snapshot, restore = decision.snapshot, decision.restore
    if (snapshot.address, snapshot.member) == (restore.address, restore.node_name):
        return []
    edge = r"[\w.:]" if ":" in snapshot.address else r"[\w.]"
    address = (rf"(?<!{edge}){re.escape(snapshot.address)}(?!{edge})", restore.address)
    cluster = f"{restore.node_name}={re.sub(*address, snapshot.peer_url)}"
    return [address, (r"(?<=--name=)[^\s\"']+", restore.node_name), (r"(?<=--initial-cluster=)[^\s\"']+", cluster)]


def _adapted(url: str, decision: Decision) -> str:
    return next((re.sub(*swap, url) for swap in _swaps(decision)), url)


def _image_settings(decision: Decision) -> Document:
    images = decision.snapshot.images
    (server, tag), (etcd, etcd_tag) = (split_image(images[name]) for name in ("kube-apiserver", "etcd"))
    settings = {
        "kubernetesVersion": tag,
        "imageRepository": server.rpartition("/")[0],
        "etcd": {"local": {"imageRepository": etcd.rpartition("/")[0], "imageTag": etcd_tag}},
        **{add_on: {"disabled": True} for add_on in ("dns", "proxy")},
    }
    return kubeadm.document("ClusterConfiguration", settings)


def _documents(situation: Situation, decision: Decision) -> list[Document]:
    """Until the cluster runs, only the snapshot's files and the inventory show its settings."""
    site, snapshot = situation.site, decision.snapshot
    registration = kubeadm.registered(site, situation.host, "JoinConfiguration")["nodeRegistration"]
    local = {"advertiseAddress": decision.restore.address, "bindPort": snapshot.port}
    init = {"localAPIEndpoint": local, "nodeRegistration": registration, **patches.setting(situation)}
    kubelet = kubeadm.document("KubeletConfiguration", site.shared_kubelet_configuration)
    if site.cluster:
        return [*kubeadm.cluster_documents(site.cluster, version_of(snapshot), init), kubelet]
    cluster = kubeadm.document("ClusterConfiguration", _image_settings(decision), credentials.settings(site, decision))
    return [kubeadm.document("InitConfiguration", init), cluster, kubelet]


def _configure_kubelet(situation: Situation, documents: list[Document]) -> Iterator[Step]:
    yield from patches.writes(situation)
    yield steps.run("systemctl", "stop", "kubelet")
    yield from (steps.remove(paths.KUBELET / name) for name in _POLICY_STATES)
    yield steps.kubeadm(_kubeadm(situation), "init", "phase", "kubelet-start", documents=documents)
    yield steps.restart_kubelet()
