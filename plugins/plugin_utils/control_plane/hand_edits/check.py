"""Refuses an upgrade or a change of settings that would drop edits by hand from the files that kubeadm writes."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ....module_utils.linux import paths
from ...kubelet.document import is_among
from ...linux.kubelet.wanted import Kubelet
from ...linux.programs.kubeadm import rewritten_components
from ...linux.programs.patches import upgrade_folder
from ...linux.site import Site
from ...linux.situation import Situation
from ...support.scrubber import REMOVED, Scrubber
from .. import drift
from ..documents import running_release
from ..obstacles import obstacles
from . import remedies
from .kubelet import kubelet_edits
from .manifests import Edit, edits_in
from .pod_trees import pod_in
from .preview import Preview, Send, kept_patches
from .preview import preview as previewed


@dataclass(frozen=True)
class Verdict:
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # What kubeadm writes for each static pod whose settings change.
    manifests: dict[str, str] = field(default_factory=dict)


def judge_edits(send: Send, situation: Situation) -> Verdict:
    """For the look. An interrupted change is judged once it has been put back."""
    found = _judge_upgrade(send, situation)
    if situation.host.needs_control_plane_upgrade or situation.state.control_plane_change:
        return found
    return Verdict([*found.problems, *judge_settings(send, situation).problems], found.warnings)


def judge_settings(send: Send, situation: Situation) -> Verdict:
    """A change with no upgrade. Only the manifests whose settings differ are written, so only their edits count."""
    changes = drift.changes(situation)
    components = drift.changed_pods(changes)
    if not components:
        return Verdict(list(obstacles(situation, changes, {})))
    borrowed = [running_release(situation).upstream]
    preview = previewed(send, situation, components, borrowed, {})
    if _edits(situation, preview):
        preview = previewed(send, situation, components, borrowed, _echo(preview))
    problems = _problems(situation, preview, _edits(situation, preview), "change")
    planned = preview.planned.manifests if preview.planned and not problems else {}
    return Verdict(problems, manifests={name: planned[name] for name in components if name in planned})


def _judge_upgrade(send: Send, situation: Situation) -> Verdict:
    facts, site, host = situation.facts, situation.site, situation.host
    target, is_upgraded = host.target_version, host.needs_roll or host.needs_control_plane_upgrade
    if not (target and site.cluster and is_upgraded) or facts.kubespray:
        return Verdict()
    discards = site.settings.kubeadm_discard_edits
    if discards and not (host.needs_control_plane_upgrade and drift.changes(situation)):
        return Verdict()
    # A run that was cut short has judged this file, and may have replaced the patches that explain it.
    config = "" if discards or facts.switching or facts.control_plane_upgrade else facts.kubelet_config
    if not host.needs_control_plane_upgrade and not _kubelet_edits(config, situation):
        return Verdict()

    components = rewritten_components(site) if host.needs_control_plane_upgrade else []
    preview = previewed(send, situation, components, [], {})
    if components and (_is_doubtful(preview) or _edits(situation, preview)):
        releases = {version.upstream for version in (*facts.components.values(), target) if version}
        preview = previewed(send, situation, components, sorted(releases), _echo(preview))
    of_kubelet = _kubelet_edits(config, situation, preview.present_patches, preview.patches)
    # Where the ConfigMap has another value, that is as likely to be the change that the upgrade is meant to bring.
    edits = [*_edits(situation, preview), *(edit for edit in of_kubelet if edit.planned is None)]
    return Verdict(
        _problems(situation, preview, edits, "upgrade"),
        [
            f"{remedies.described(edit)}. To keep it, patch {edit.component} in kubeadm_patches."
            for edit in of_kubelet
            if edit.planned is not None
        ],
    )


def _edits(situation: Situation, preview: Preview) -> list[Edit]:
    """Those that the inventory says nothing about."""
    found = [] if situation.site.settings.kubeadm_discard_edits else edits_in(preview, situation.cluster.configuration)
    spoken = {name: drift.spoken_places(situation, name) for name in {edit.component for edit in found}}
    return [edit for edit in found if not any(edit.place[: len(place)] == place for place in spoken[edit.component])]


def _problems(situation: Situation, preview: Preview, edits: Sequence[Edit], noun: str) -> list[str]:
    problems = list(_obstacles(preview))
    if not problems:
        problems = ["\n".join(_refusal(preview, edits, situation.site, noun))] * bool(edits)
        if preview.planned:
            problems += obstacles(situation, drift.changes(situation), preview.planned.manifests)
    return [*map(Scrubber().text, preview.troubles), *problems] if problems else []


def _kubelet_edits(config: str, situation: Situation, *patches: Mapping[str, str]) -> list[Edit]:
    """What the inventory sets, or has set, is put right and is no edit."""
    found = kubelet_edits(config, situation.cluster.kubelet_configuration, patches)
    settled = Kubelet(situation).settled_paths
    return [edit for edit in found if not is_among(tuple(map(str, edit.place)), settled)]


def _is_doubtful(preview: Preview) -> bool:
    """A JSON patch names flags by their places, which only the new release can confirm."""
    return not preview.planned or bool(preview.planned.error) or any("+json." in name for name in preview.patches)


def _echo(preview: Preview) -> dict[str, str]:
    """Patches that make kubeadm write the manifests as they are, in its own spelling: 0.5 becomes 500m."""
    pods = {name: pod_in(name, text) for name, text in preview.manifests.items()}
    return {
        f"{name}+json.json": json.dumps(
            [{"op": "replace", "path": f"/{key}", "value": pod.get(key)} for key in ("metadata", "spec")], default=str
        )
        for name, pod in pods.items()
    }


def _obstacles(preview: Preview) -> Iterator[str]:
    if any(REMOVED in text for text in kept_patches(preview.patches).values()):
        yield f"kubeadm_patches still holds {REMOVED}. Put the value from the host's file in its place."
    elif preview.manifests and not preview.planned:
        yield f"It has no kubeadm to tell whether {paths.MANIFESTS} was edited. Install the one that it runs."
    elif preview.planned and preview.planned.error:
        yield (
            f"kubeadm {preview.planned.kubeadm} cannot write the manifests from the ConfigMap kubeadm-config and the "
            "host's patches. If a `test` fails, its flag has moved: correct the number in its path and in the next. "
            f"{Scrubber().text(preview.planned.error)}"
        )


def _refusal(preview: Preview, edits: Sequence[Edit], site: Site, noun: str) -> Iterator[str]:
    yield f"The {noun} would undo these, since neither kubeadm's ConfigMaps nor a patch has them:"
    yield from (f"  {remedies.described(edit)}" for edit in edits)
    yield "To give them up, run with -e kubeadm_discard_edits=true."
    for setting in dict.fromkeys(filter(None, map(remedies.repository_setting, edits))):
        yield f"To keep the registry, set `{setting}` with `kubectl -n kube-system edit configmap kubeadm-config`."
    planned = preview.planned.manifests if preview.planned else {}
    patches = list(remedies.patches_for([edit for edit in edits if remedies.is_patchable(edit)], planned))
    if patches:
        earlier, folder = list(remedies.patches_in(preview.patches)), upgrade_folder(site)
        yield f"To keep them, put this in the host's variables{', in place of its patches so far' if earlier else ''}:"
        yield remedies.to_paste([*earlier, *patches])
        if folder != site.settings.kubeadm_patches_dir:
            yield f"kubeadm_patches_dir: {json.dumps(folder)}"
