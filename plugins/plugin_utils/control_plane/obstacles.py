"""What shows, in the manifests that kubeadm would write, that a change of settings cannot work."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from ...module_utils.linux.control_plane.manifests import Manifest, manifest_path
from ...module_utils.release.versions import image_version
from ...module_utils.three_way import value_at
from ..linux.site import Site, section
from ..linux.situation import Situation
from . import documents, drift
from .configuration import cluster_settings
from .drift import Change
from .hand_edits.pod_trees import Flag, Item, at, main_container, pod_in, split_image, tree_of

_NEW_HOST = "removing the host and joining it again"
_NEW_CLUSTER = "a new cluster"
# A component would come back with another value for one of these, and yet the cluster would be lost or split.
_FIXED_FLAGS = {
    "etcd": dict.fromkeys(("data-dir", "wal-dir", "name", "initial-advertise-peer-urls"), _NEW_HOST),
    "kube-apiserver": {
        **dict.fromkeys(("advertise-address", "secure-port"), _NEW_HOST),
        **dict.fromkeys(("etcd-prefix", "service-cluster-ip-range"), _NEW_CLUSTER),
    },
    "kube-controller-manager": dict.fromkeys(("cluster-cidr", "service-cluster-ip-range"), _NEW_CLUSTER),
}
_ETCD_DATA = ("spec", "volumes", Item("name", "etcd-data"), "hostPath", "path")
_NEEDED_TYPES = ("File", "Directory", "Socket", "CharDevice", "BlockDevice")


def obstacles(situation: Situation, found: list[Change], planned: Mapping[str, str]) -> Iterator[str]:
    yield from _of_certificates(situation, found)
    for component in (name for name in drift.changed_pods(found) if name in planned):
        texts = (situation.texts[str(manifest_path(component))], planned[component])
        old, new = (tree_of(component, pod_in(component, text)) for text in texts)
        yield from _fixed(component, old, new)
        yield from _unmounted(component, old, new)
        yield from _absent_volumes(situation, component)
        if not situation.host.needs_control_plane_upgrade:
            yield from _other_release(situation, component, *(Manifest(text).image for text in texts))
    if planned and value_at(documents.to_be(situation), ("featureGates", "RootlessControlPlane")):
        yield (
            "kubeadm's feature gate RootlessControlPlane is on, and manifests that are written here would run as root. "
            "Turn it off in kubeadm_extra_config, or change the control plane by hand."
        )
    afterwards = situation.with_texts({str(manifest_path(name)): text for name, text in planned.items()})
    for change in drift.changes(afterwards):
        if change.part in planned and change.new and not change.is_patched:
            yield (
                f"{change.part} would not get {change.subject} as it is set, since a patch or a repetition undoes it. "
                "Take one of the two out."
            )


def volume_paths(site: Site) -> list[str]:
    """What a reading has to look for."""
    return [path for component in drift.SECTIONS for path in _needed_paths(site, component).values()]


def _needed_paths(site: Site, component: str) -> dict[str, str]:
    """By the volume's name, the paths that the kubelet does not make for a pod."""
    listed = value_at(cluster_settings(site), (*drift.SECTIONS[component], "extraVolumes"))
    volumes = [section(item) for item in listed] if isinstance(listed, list) else []
    paths = {str(one.get("name")): str(one.get("hostPath")) for one in volumes if one.get("pathType") in _NEEDED_TYPES}
    return {name: path for name, path in paths.items() if path.strip("/")}


def _of_certificates(situation: Situation, found: list[Change]) -> Iterator[str]:
    for name, certificate in drift.CERTIFICATES.items():
        if any(change.part == name for change in found) and documents.lacks_key(situation, certificate.authority):
            names = ", ".join(str(change.new or change.old) for change in found if change.part == name)
            yield (
                f"{name}.crt has to change for {names}, but {certificate.authority}.key is not on this host. "
                f"Have the CA sign a new one, and put it in {situation.site.certificates_folder}."
            )


def _fixed(component: str, old: Any, new: Any) -> Iterator[str]:
    command = (*main_container(component), "command")
    places = {f"--{name}": ((*command, Flag(name)), remedy) for name, remedy in _FIXED_FLAGS.get(component, {}).items()}
    for name, (place, remedy) in {**places, "volume etcd-data": (_ETCD_DATA, _NEW_HOST)}.items():
        before, after = ("".join(at(tree, place) or "unset") for tree in (old, new))
        if before != after:
            yield (
                f"{component}'s {name} would go from {before} to {after}, which cannot change while it runs. "
                f"Keep it as it is: another value takes {remedy}."
            )


def _unmounted(component: str, old: Any, new: Any) -> Iterator[str]:
    """Also where the flag stays, and its volume goes."""
    for flag, path in _unseen_files(component, new).items():
        if _unseen_files(component, old).get(flag) != path:
            where = ".".join(drift.SECTIONS[component])
            yield (
                f"{component}'s --{flag} names {path}, which no volume of its pod holds. "
                f"Add one with its variable for extra volumes, or as {where}.extraVolumes in kubeadm_extra_config."
            )


def _unseen_files(component: str, tree: Any) -> dict[str, str]:
    container = section(at(tree, main_container(component)))
    mounts = [str(mount.get("mountPath")) for mount in section(container.get("volumeMounts")).values()]
    return {
        flag.name: path
        for flag, values in section(container.get("command")).items()
        if isinstance(flag, Flag) and flag.name.endswith(("-file", "config"))
        for path in values
        if path.startswith("/") and not any(map(PurePosixPath(path).is_relative_to, mounts))
    }


def _absent_volumes(situation: Situation, component: str) -> Iterator[str]:
    for name, path in _needed_paths(situation.site, component).items():
        if str(PurePosixPath(path)) not in situation.facts.files.present:
            yield f"{component}'s volume {name} is {path}, which this host lacks. Put it there first."


def _other_release(situation: Situation, component: str, old: str, new: str) -> Iterator[str]:
    before, after = image_version(old), image_version(new)
    if component == "etcd" and before and after and after.minors_ahead_of(before) not in (0, 1):
        yield (
            f"etcd would go from {before} to {after}, and its data can only go forward, by one minor at a time. "
            "Set etcd.local.imageTag accordingly in kubeadm_extra_config."
        )
    is_moved = component != "etcd" and split_image(old)[1] != split_image(new)[1]
    if is_moved and not drift.has_patched_image(situation, component):
        yield (
            f"{component} runs {old}, and a change of its settings would make that {new}. "
            "Bring this host's components to one release first, with kube_version."
        )
