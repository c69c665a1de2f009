"""Finds what a control plane's manifests hold that kubeadm did not put there, and that an upgrade would drop."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .pod_trees import Flag, Item, Key, Place, at, main_container, pod_in, split_image, tree_of
from .preview import ECHO, PLAIN, Preview

# kubeadm mounts each of these only if the host has it at the time.
_CA_FOLDERS = (
    *("/etc/ca-certificates", "/etc/pki/ca-trust", "/etc/pki/tls/certs"),
    *("/usr/local/share/ca-certificates", "/usr/share/ca-certificates"),
)
_CA_ITEMS = {
    item for path in _CA_FOLDERS for item in (Item("mountPath", path), Item("name", path[1:].replace("/", "-")))
}
# etcd reads these only while it has no data. kubeadm writes others in a join than in an upgrade.
_BOOTSTRAP_FLAGS = {Flag("initial-cluster"), Flag("initial-cluster-state"), Flag("initial-cluster-token")}
_SIGNING_FLAGS = {Flag("cluster-signing-cert-file"), Flag("cluster-signing-key-file")}
# An upgrade can leave etcd out, so its manifest may be the work of a kubeadm that is long gone. None is for nothing.
_EARLIER_ETCD: dict[Key, Sequence[Any]] = {
    Flag("experimental-initial-corrupt-check"): (None, ["true"]),
    Flag("experimental-watch-progress-notify-interval"): (None, ["5s"]),
    **dict.fromkeys((Flag("feature-gates"), Flag("watch-progress-notify-interval")), (None,)),
    **dict.fromkeys(("ports", "priority", "readinessProbe"), (None,)),
    "path": ("/health", "/health?exclude=NOALARM&serializable=true", "/health?serializable=false"),
    "port": (2381,),
}
_START_PATIENCE = ("startupProbe", "failureThreshold")


@dataclass(frozen=True)
class Edit:
    component: str
    place: Place
    # What is there, and what the upgrade would put there. None is for nothing.
    present: Any
    planned: Any


def edits_in(preview: Preview, configuration: Mapping[str, Any]) -> list[Edit]:
    """A value is an edit when no dry run has it: so a setting or patch that is new, or gone, is none."""
    if not preview.planned or preview.planned.error:
        return []
    echoed = next((run.manifests for run in preview.dry_runs if run.given == ECHO), {})
    pods = {name: pod_in(name, echoed.get(name, text)) for name, text in preview.manifests.items()}
    found = []
    for name in (name for name in pods if name in preview.planned.manifests and name not in preview.untouched):
        runs = [run for run in preview.dry_runs if run.given != ECHO and name in run.manifests]
        written = [pod_in(name, run.manifests[name]) for run in runs]
        trees = [tree_of(name, pod) for pod in (pods[name], pod_in(name, preview.planned.manifests[name]), *written)]
        own_tags = [_tag(pod) for run, pod in zip(runs, written, strict=True) if run.given == PLAIN]
        is_earlier_etcd = name == "etcd" and _tag(pods[name]) not in own_tags
        found += [
            edit
            for edit in _differences(name, (), trees[0], trees[1], trees[2:])
            if not (is_earlier_etcd and edit.present in _EARLIER_ETCD.get(edit.place[-1], ()))
            and not _follows_from_the_host(edit, preview.has_external_ca, configuration)
            and not (edit.place[-2:] == _START_PATIENCE and edit.present == _timeout_of_the_build(pods))
        ]
    return found


def _differences(component: str, place: Place, present: Any, planned: Any, written: Sequence[Any]) -> Iterator[Edit]:
    if present in written:
        return
    if not isinstance(present, dict) or not isinstance(planned, dict):
        yield Edit(component, place, present, planned)
        return
    for key in {**present, **planned}:
        others = [at(tree, (key,)) for tree in written]
        yield from _differences(component, (*place, key), present.get(key), planned.get(key), others)


def _follows_from_the_host(edit: Edit, has_external_ca: bool, configuration: Mapping[str, Any]) -> bool:
    """What an upgrade works out anew, or a dry run leaves out."""
    key = edit.place[-1]
    is_rootless = at(dict(configuration), ("featureGates", "RootlessControlPlane"))
    return bool(
        (key in _CA_ITEMS and edit.present is None)
        or (key in _BOOTSTRAP_FLAGS and edit.component == "etcd")
        or (key in _SIGNING_FLAGS and has_external_ca and edit.present == [""])
        or (is_rootless and "securityContext" in edit.place)
    )


def _timeout_of_the_build(pods: Mapping[str, Any]) -> Any:
    """`init` and `join` give every pod the same start-up time, from a timeout of theirs that the cluster forgets."""
    names = [name for name in ("kube-scheduler", "kube-controller-manager") if name in pods]
    # The scheduler is upgraded last, so it alone may be left from the build.
    alike = [name for name in names if _tag(pods[name]) == _tag(pods[names[0]])]
    values = {at(tree_of(name, pods[name]), (*main_container(name), *_START_PATIENCE)) for name in alike}
    return values.pop() if len(values) == 1 else 0


def _tag(pod: Mapping[str, Any]) -> str:
    return split_image(str(at(next(iter(pod["spec"]["containers"]), None), ("image",))))[1]
