"""The images of the add-ons that kubeadm or we installed, each as a document of the variables that choose them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils.cluster.daemonsets import KUBE_PROXY, DaemonSet
from ...module_utils.cluster.snapshot import Cluster
from ..windows.networks.calico.installation import UPSTREAM_REGISTRY

FLANNEL, CALICO = "flannel", "calico"
_AND = " and "


@dataclass(frozen=True)
class Image:
    """REPOSITORY/name:vVERSION, where the two capitals are variables."""

    containers: tuple[str, ...]
    repository: str
    name: str
    # None where the tag is kubeadm's to choose.
    version: str | None = None


IMAGES = {
    KUBE_PROXY: [Image(("kube-proxy",), "kube_image_repo", "kube-proxy")],
    FLANNEL: [
        Image(("kube-flannel", "install-cni"), "github_image_repo", "flannel-io/flannel", "flannel_version"),
        Image(("install-cni-plugin",), "github_image_repo", "flannel-io/flannel-cni-plugin", "flannel_cni_version"),
    ],
    CALICO: [Image(("calico-node",), "quay_image_repo", "calico/node", "calico_version")],
}


def variables(add_on: str) -> list[str]:
    return list(dict.fromkeys(name for image in IMAGES[add_on] for name in (image.repository, image.version) if name))


def daemonset(cluster: Cluster, add_on: str) -> DaemonSet | None:
    """The one for Linux."""
    return next((found for found in cluster.daemonsets if found.provides == add_on and not found.for_windows), None)


def is_ours(cluster: Cluster, add_on: str) -> bool:
    found = daemonset(cluster, add_on)
    if found is None or not all(name in found.images for image in IMAGES[add_on] for name in image.containers):
        return False
    if add_on == CALICO:
        return bool(cluster.network.objects.get("installation", {}).get("applied"))
    return found.applied or (add_on == KUBE_PROXY and bool(cluster.proxy_configuration))


def found_in(cluster: Cluster, add_on: str) -> dict[str, str]:
    """Where containers disagree on a variable, it has all their values, and so equals none that can be set."""
    found, values = daemonset(cluster, add_on), dict[str, list[str]]()
    for name, value in _values(found.images if found else {}, add_on):
        values.setdefault(name, []).append(value)
    installation = cluster.network.objects.get("installation")
    if add_on == CALICO and installation:
        # The operator's own choice of a registry depends on its release.
        values["quay_image_repo"] = [(installation["spec"].get("registry") or UPSTREAM_REGISTRY).rstrip("/")]
    return {name: _AND.join(dict.fromkeys(each)) for name, each in values.items()}


def for_containers(found: DaemonSet, add_on: str, values: Mapping[str, Any]) -> dict[str, str]:
    """By container. What `values` leaves open stays as it is."""
    images, has = {}, {name: value for name, value in values.items() if _AND not in value}
    for image in IMAGES[add_on]:
        for container in image.containers:
            repository, tag = _split(found.images[container], image)
            name = found.images[container].removesuffix(tag)
            if has.get(image.repository, repository) != repository:
                name = f"{has[image.repository]}/{image.name}"
            # A digest would pin the image whatever its tag says.
            if image.version in has and has[image.version] != _version(tag):
                tag = f":v{has[image.version]}"
            images[container] = name + tag
    return images


def _values(images: Mapping[str, str], add_on: str) -> Iterator[tuple[str, str]]:
    for image in IMAGES[add_on]:
        for reference in (images[name] for name in image.containers if name in images):
            repository, tag = _split(reference, image)
            yield image.repository, repository
            yield from [(image.version, _version(tag))] if image.version else []


def _split(reference: str, image: Image) -> tuple[str, str]:
    """The repository, and all that follows the name."""
    folder, dummy, last = reference.rpartition("/")
    name = last.partition("@")[0].partition(":")[0]
    return folder.removesuffix(f"/{image.name}".rpartition("/")[0]), last.removeprefix(name)


def _version(tag: str) -> str:
    return tag.partition("@")[0].removeprefix(":").removeprefix("v")
