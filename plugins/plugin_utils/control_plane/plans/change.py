"""Changes a host's static pods, their patches and their certificates as one, or leaves all as it was."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ....module_utils.errors import refuse_if_any
from ....module_utils.linux import paths
from ....module_utils.linux.control_plane.manifests import Manifest, manifest_path
from ....module_utils.linux.control_plane.replacement import staged
from ....module_utils.linux.state import ControlPlaneChange
from ....module_utils.merging import merged
from ...executor.steps import Batch, Step
from ...linux import steps
from ...linux.situation import Situation
from .. import documents, drift, pod_patches
from ..differences import summary
from ..drift import Change
from ..hand_edits.check import judge_settings
from ..hand_edits.pod_trees import pod_in, tree_of
from ..hand_edits.preview import Send

# Each group is steady again before the next restarts.
_ORDER = (("etcd",), ("kube-apiserver",), ("kube-controller-manager", "kube-scheduler"))
TIDYING = (steps.remove(paths.CONTROL_PLANE_CHANGE), steps.note(control_plane_change=None))
PUTTING_BACK = (steps.step("control_plane.put_back"), *TIDYING)


def put_back(situation: Situation) -> Batch:
    """It needs no cluster, since what was interrupted may be keeping the only API server down."""
    if not situation.state.control_plane_change:
        return Batch()
    return Batch(steps.named("put back what an interrupted change of the control plane left", *PUTTING_BACK))


def change(situation: Situation, send: Send) -> Batch:
    """`send` is for kubeadm's dry runs, whose manifests are the ones that are put in place."""
    if not drift.is_compared(situation):
        return Batch()
    found, applied = drift.changes(situation), drift.record(situation, documents.to_be(situation))
    if not found:
        # An upgrade may have brought the settings.
        return Batch([steps.routine(steps.note(control_plane=applied))] * (applied != situation.state.control_plane))
    verdict = judge_settings(send, situation)
    refuse_if_any(verdict.problems)
    node_name = situation.host.node_name
    planned = [
        steps.wait_until_steady(node_name, seconds=0),
        steps.remove(paths.CONTROL_PLANE_CHANGE),
        steps.note(control_plane_change=ControlPlaneChange(node_name)),
        *_replace(situation, found, verdict.manifests),
        # From here on there is nothing to put back.
        steps.note(
            control_plane=applied,
            control_plane_change=ControlPlaneChange(node_name),
            with_manifests=list(verdict.manifests),
        ),
        *TIDYING,
    ]
    lines = "; ".join(summary(situation, each) for each in found)
    return Batch(steps.named(lines, *planned), on_failure=list(PUTTING_BACK))


def aftermath(situation: Situation, culprit: str = "the inventory") -> str:
    """What to say once a change has failed, from a reading taken after it."""
    if situation.state.control_plane_change:
        return (
            "The previous files are back, but the control plane here has not settled with them either. "
            "Look at its containers' logs in /var/log/pods, then run the same command again."
        )
    return (
        "This host runs with its previous manifests, certificates and patches again, and no further host was changed. "
        f"Correct {culprit}, then run the same command again."
    )


def _replace(situation: Situation, found: list[Change], manifests: Mapping[str, str]) -> Iterator[Step]:
    folder, release = situation.site.certificates_folder, documents.running_release(situation)
    patched = pod_patches.pending(situation)
    pods = {name: text for name, text in manifests.items() if _restarts(situation, name, text)}
    issued = [name for name in drift.CERTIFICATES if any(each.part == name for each in found)]
    texts = {**patched, **{str(manifest_path(name)): text for name, text in pods.items()}}
    yield from (steps.write(staged(Path(path)), text, 0o600) for path, text in texts.items() if text is not None)
    for name in issued:
        yield from _issue(situation, name, [each for each in found if each.part == name])
    pairs = [str(folder / f"{name}.{ending}") for name in issued for ending in ("key", "crt")]
    yield steps.step("control_plane.replace_files", replaced=[*patched, *pairs])
    for group in _ORDER:
        if components := [name for name in group if name in pods]:
            yield steps.step("control_plane.replace_pods", components=components)
    if "apiserver" in issued:
        yield steps.step("control_plane.wait_until_served", path=str(folder / "apiserver.crt"))
    if any(each.part == drift.COREDNS for each in found):
        init, configuration = documents.host_documents(situation, release, documents.to_be(situation))
        given = [{**init, **pod_patches.setting(situation)}, configuration]
        yield steps.step(
            "control_plane.write_coredns", program=str(documents.running_kubeadm(situation)), documents=given
        )


def _restarts(situation: Situation, component: str, text: str) -> bool:
    """A manifest that says the same in another layout stays."""
    texts = (situation.texts[str(manifest_path(component))], text)
    old, new = ((tree_of(component, pod_in(component, one)), Manifest(one).image) for one in texts)
    return old != new


def _issue(situation: Situation, name: str, found: list[Change]) -> Iterator[Step]:
    """Beside a copy of the CA, since kubeadm keeps a certificate that it finds. Names that others added stay."""
    folder, certificate = situation.site.certificates_folder, drift.CERTIFICATES[name]
    dropped = [each.old for each in found]
    kept = [host for host in drift.certificate_names(situation, name) or () if host not in dropped]
    names: Any = [*kept, *(each.new for each in found if each.new)]
    for key in reversed(certificate.names):
        names = {key: names}
    configuration = merged(documents.to_be(situation), {**names, "certificatesDir": str(staged(folder))})
    given = documents.host_documents(situation, documents.running_release(situation), configuration)
    for path in (folder / f"{certificate.authority}.{ending}" for ending in ("crt", "key")):
        yield steps.copy(path, staged(path), mode=0o600)
    yield steps.kubeadm(
        documents.running_kubeadm(situation), "init", "phase", "certs", certificate.phase, documents=given
    )
