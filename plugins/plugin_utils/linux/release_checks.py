"""Settings of a host or its cluster that the release which it is to get no longer takes, or does not take yet."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils.linux import paths
from ...module_utils.linux.facts import Facts
from ...module_utils.linux.kubelet import UNIT
from ...module_utils.release import differences
from ...module_utils.release.versions import Version
from .kubelet.wanted import Kubelet
from .programs.kubelet import PASSING_FLAGS, custom_flags, removed_flags
from .site import Site, section
from .situation import JOIN, LinuxHost, Situation


def problems(facts: Facts, site: Site, host: LinuxHost, target: Version) -> Iterator[str]:
    if host.step == JOIN:
        yield from removed_flags(_flags_after_join(facts, site), target)
    else:
        yield from removed_flags(Kubelet(Situation(facts, site, host)).flags_by_place(), target)
        yield from _emptied_flags(facts, host)
    if site.is_control_plane and (host.needs_control_plane_upgrade or not site.cluster):
        yield from _etcd(site, target)


def warnings(site: Site, target: Version) -> Iterator[str]:
    targets = [patch["target"] for patch in site.settings.kubeadm_patches or ()]
    if site.is_control_plane and "kubeproxydaemonset" in targets and target not in differences.KUBEADM_PATCHES_PROXY:
        yield (
            f"kubeadm {target} ignores the patch for kubeproxydaemonset in kubeadm_patches. "
            f"It takes effect from {differences.KUBEADM_PATCHES_PROXY.first.minor_line} on."
        )


def _flags_after_join(facts: Facts, site: Site) -> dict[str, list[str]]:
    """A join writes kubeadm's file anew. Other files that the unit reads, such as /etc/default/kubelet, stay."""
    rewritten = (UNIT, str(paths.KUBELET_FLAGS))
    kept = {place: flags for place, flags in facts.kubelet_flags.items() if place not in rewritten}
    kind = "JoinConfiguration" if site.cluster else "InitConfiguration"
    asked = _argument_names(section(site.extra(kind), "nodeRegistration"), "kubeletExtraArgs")
    custom = {"kubelet_custom_flags": [f"--{name}" for name in custom_flags(site)]}
    return {**kept, f"the {kind} in kubeadm_extra_config": [f"--{name}" for name in asked], **custom}


def _emptied_flags(facts: Facts, host: LinuxHost) -> Iterator[str]:
    if set(facts.kubelet_flags.get(str(paths.KUBELET_FLAGS), ())) - {f"--{name}" for name in PASSING_FLAGS}:
        return
    for hop in (*host.waypoints, *host.route):
        if hop in differences.KUBEADM_CANNOT_RUN_TWICE:
            variable = "kube_version" if hop == host.target_version else "kube_route_versions"
            yield (
                f"kubeadm {hop} would leave no flag in {paths.KUBELET_FLAGS}, and fails on such a file, so an upgrade "
                f"that was cut short could not be finished. Name {differences.KUBEADM_CANNOT_RUN_TWICE.avoided(hop)} "
                f"or a later patch in {variable}."
            )


def _etcd(site: Site, target: Version) -> Iterator[str]:
    """kubeadm finds these out by replacing etcd's manifest and waiting for minutes, with etcd down."""
    if site.cluster and section(site.extra("UpgradeConfiguration"), "apply").get("etcdUpgrade") is False:
        return
    etcd = section(site.cluster.configuration if site.cluster else site.extra("ClusterConfiguration"), "etcd", "local")
    place = "`kubectl -n kube-system edit configmap kubeadm-config`" if site.cluster else "kubeadm_extra_config"
    pinned = Version.parse_or_none(etcd.get("imageTag"))
    if pinned and pinned not in differences.ETCD_HAS_FEATURE_GATES and target in differences.KUBEADM_NEEDS_ETCD_3_6:
        yield (
            f"etcd is pinned to {pinned}, which exits on the flags that kubeadm {target} gives it. "
            f"Take etcd.local.imageTag out, or name a 3.6 release, in {place}."
        )
    is_new = pinned in differences.ETCD_EXITS_ON_EXPERIMENTAL if pinned else target in differences.KUBEADM_RUNS_ETCD_3_7
    gone = [f"--{name}" for name in _argument_names(etcd, "extraArgs") if name.startswith("experimental-")]
    if is_new and gone:
        yield (
            f"etcd is started with {', '.join(gone)}, and the etcd that it would get has no experimental flags. "
            f"Put what `etcd --help` of 3.6 names for each in its place, under etcd.local.extraArgs in {place}."
        )


def _argument_names(part: Mapping[str, Any], key: str) -> list[str]:
    arguments = part.get(key)
    return [str(section(argument).get("name")) for argument in arguments] if isinstance(arguments, list) else []
