"""Has kubeadm say, in dry runs on the host, which manifests it would write."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from secrets import token_hex
from typing import Any

from ....module_utils.errors import Refusal
from ....module_utils.linux import paths
from ....module_utils.merging import merged
from ....module_utils.release.versions import Version
from ....module_utils.three_way import value_at
from ...executor.steps import Batch, Step
from ...linux import steps
from ...linux.plans import fetch
from ...linux.programs import patches
from ...linux.remote import Answer
from ...linux.situation import Situation
from .. import drift, pod_patches
from ..documents import host_documents, lacks_key, running_release, to_be
from .pod_trees import split_image

# Carries out steps that leave nothing on the host.
Send = Callable[[Batch], Answer]

# What a dry run is given. PLAIN leaves out the patches, and all that the cluster's configuration adds to a pod.
PLAIN, PRESENT, PLANNED, ECHO = "plain", "present", "planned", "echo"
_ADDITIONS = ("extraArgs", "extraEnvs", "extraVolumes", "imageRepository")
_SIGNING_FLAGS = ("cluster-signing-cert-file", "cluster-signing-key-file")


@dataclass(frozen=True)
class DryRun:
    kubeadm: Version
    given: str
    manifests: dict[str, str] = field(default_factory=dict)
    error: str = ""


@dataclass(frozen=True)
class Preview:
    # The text of each manifest that is to be replaced.
    manifests: dict[str, str] = field(default_factory=dict)
    # Those that have not changed since kubeadm wrote them for us, or since an upgrade of them began.
    untouched: list[str] = field(default_factory=list)
    dry_runs: list[DryRun] = field(default_factory=list)
    # The dry run that is most like what is to come; None when there is no kubeadm.
    planned: DryRun | None = None
    # The text of each patch that is to apply, by its file's name, and of each that is there now.
    patches: dict[str, str] = field(default_factory=dict)
    present_patches: dict[str, str] = field(default_factory=dict)
    has_external_ca: bool = False
    # Why a kubeadm that was asked for could not be had.
    troubles: list[str] = field(default_factory=list)


def preview(
    send: Send, situation: Situation, components: Sequence[str], borrowed: Sequence[Version], echo: Mapping[str, str]
) -> Preview:
    """`borrowed` are kubeadm releases to download for the occasion. `echo` are patches for one more dry run."""
    folder = Path(patches.upgrade_folder(situation.site))
    present = {Path(path).name: text for path, text in situation.texts_in(folder, at_any_depth=True).items()}
    written = {
        **pod_patches.of_target(patches.ours(situation), pod_patches.KUBELET),
        **pod_patches.wanted_files(situation),
    }
    changes = {Path(path).name: text for path, text in written.items() if Path(path).parent == folder}
    planned = {name: text for name, text in {**present, **changes}.items() if text is not None}
    found = Preview(patches=planned, present_patches=present)
    if not components:
        return found
    givens = {PLAIN: {}, PLANNED: planned}
    givens |= {PRESENT: present} if (present, situation.cluster.configuration) != (planned, to_be(situation)) else {}
    givens |= {ECHO: dict(echo)} if echo else {}
    runs, troubles = _dry_runs(send, situation, borrowed, givens)
    target = _release(situation)
    nearest = max(
        (run.kubeadm for run in runs), key=lambda v: (v == target, v.minors_ahead_of(target) <= 0, v), default=None
    )
    pods = {name: pod for name in components if (pod := situation.manifest(name))}
    return replace(
        found,
        manifests={name: pod.text for name, pod in pods.items()},
        untouched=[name for name, pod in pods.items() if situation.state.manifests.get(name) == pod.digest],
        dry_runs=[run for run in runs if run.given != ECHO or run.kubeadm == nearest],
        planned=next((run for run in runs if (run.kubeadm, run.given) == (nearest, PLANNED)), None),
        has_external_ca=lacks_key(situation, "ca"),
        troubles=troubles,
    )


def without_upgrade(situation: Situation) -> dict[str, Any]:
    """The configuration from which a change of settings writes manifests."""
    configuration, etcd = to_be(situation), situation.manifest("etcd")
    # Upgrades may have left etcd out, and then a new flag must not bring a new release.
    if etcd and not situation.cluster.external_etcd and not drift.is_spoken(situation, drift.ETCD_TAG):
        configuration = merged(configuration, {"etcd": {"local": {"imageTag": split_image(etcd.image)[1]}}})
    # kubeadm empties these where it sees a CA with no key, which is hidden from a dry run.
    if lacks_key(situation, "ca"):
        theirs = ("controllerManager", "extraArgs")
        names = [name for name in _SIGNING_FLAGS if not value_at(configuration, (*theirs, name))]
        arguments = [*(value_at(configuration, theirs) or ()), *({"name": name, "value": ""} for name in names)]
        configuration = merged(configuration, {"controllerManager": {"extraArgs": arguments}})
    return configuration


def kept_patches(texts: Mapping[str, str]) -> dict[str, str]:
    """Those that came from kubeadm_patches, in the order of that list."""
    return {name: texts[name] for name in sorted(texts) if patches.MARK in name}


def _release(situation: Situation) -> Version:
    return situation.target if situation.host.needs_control_plane_upgrade else running_release(situation)


def _dry_runs(
    send: Send, situation: Situation, borrowed: Sequence[Version], givens: Mapping[str, Mapping[str, str]]
) -> tuple[list[DryRun], list[str]]:
    programs = _at_hand(situation)
    # Beside our own programs, since hardened hosts run none from /tmp or /var.
    scratch = paths.OURS.with_name(f".mixedfleet-{token_hex(4)}")
    loans = {version: scratch / version.tag for version in borrowed if version not in programs}
    programs |= {version: folder / "kubeadm" for version, folder in loans.items()}
    wanted = [DryRun(version, given) for version in programs for given in givens]
    if not wanted:
        return [], []
    borrowing = [steps.tolerated(fetch.borrow_kubeadm(situation, version, folder)) for version, folder in loans.items()]
    running = [_dry_run(situation, programs[run.kubeadm], run, givens[run.given]) for run in wanted]
    answer = send(Batch([*borrowing, *running], always=[steps.remove(scratch)] if loans else []))
    if answer.error is not None:
        raise Refusal(answer.error)
    lacking = {version: error for number, version in enumerate(loans) if (error := answer.error_of(number))}
    runs = [replace(run, **result) for run, result in zip(wanted, answer.results[len(loans) :], strict=True)]
    troubles = [f"kubeadm {version} could not be had. {error}" for version, error in lacking.items()]
    return [run for run in runs if run.kubeadm not in lacking], troubles


def _at_hand(situation: Situation) -> dict[Version, Path]:
    """A half-done upgrade leaves manifests of two releases, and a kubeadm may have written those of an older one."""
    versions = [*filter(None, situation.facts.components.values()), _release(situation)]
    staged = {version.upstream: fetch.staged("kubeadm", version) for version in versions}
    found = {version: program for version, program in staged.items() if situation.has(program)}
    installed = situation.facts.programs.get("kubeadm")
    return {installed.version: Path(installed.path), **found} if installed and installed.version else found


def _dry_run(situation: Situation, program: Path, run: DryRun, texts: Mapping[str, str]) -> Step:
    release, configuration = _release(situation), situation.cluster.configuration
    if run.given == PLAIN:
        configuration = _plain(configuration)
    elif run.given == PLANNED:
        configuration = to_be(situation) if situation.host.needs_control_plane_upgrade else without_upgrade(situation)
    # Where a CA's key is kept elsewhere, `init` asks for files that only a new cluster's first host has.
    is_external = lacks_key(situation, "ca") or lacks_key(situation, "front-proxy-ca")
    return steps.step(
        "control_plane.dry_run",
        program=str(program),
        phases=[("control-plane", "all"), *([] if situation.cluster.external_etcd else [("etcd", "local")])],
        documents=host_documents(situation, release if release == run.kubeadm else run.kubeadm, configuration),
        patches=texts,
        patch_folder=patches.upgrade_folder(situation.site),
        hidden=str(situation.site.certificates_folder) if is_external else None,
    )


def _plain(section: Any) -> Any:
    if not isinstance(section, Mapping):
        return section
    return {key: _plain(value) for key, value in section.items() if key not in _ADDITIONS}
