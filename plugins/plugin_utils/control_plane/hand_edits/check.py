"""Refuses an upgrade that would drop what was edited by hand in the files that kubeadm writes."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ....module_utils.linux import paths
from ...linux.programs.patches import upgrade_folder
from ...linux.site import Site
from ...linux.situation import LinuxHost, Situation
from ...support.scrubber import REMOVED, Scrubber
from . import remedies
from .kubelet import kubelet_edits
from .manifests import Edit, edits_in, pod_in
from .preview import Preview, Send, kept_patches
from .preview import preview as previewed


@dataclass(frozen=True)
class Verdict:
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def judge_edits(send: Send, situation: Situation) -> Verdict:
    facts, site, host = situation.facts, situation.site, situation.host
    target, is_upgraded = host.target_version, host.needs_roll or host.needs_control_plane_upgrade
    if not (target and site.cluster and is_upgraded) or facts.kubespray or site.settings.kubeadm_discard_edits:
        return Verdict()
    # A run that was cut short has judged this file, and may have replaced the patches that explain it.
    config = "" if facts.switching or facts.control_plane_upgrade else facts.kubelet_config
    if not host.needs_control_plane_upgrade and not kubelet_edits(config, site.kubelet_configuration):
        return Verdict()

    preview = previewed(send, situation, [], {})
    if host.needs_control_plane_upgrade and (_is_doubtful(preview) or edits_in(preview, site.cluster.configuration)):
        releases = {version.upstream for version in (*facts.components.values(), target) if version}
        preview = previewed(send, situation, sorted(releases), _echo(preview))
    of_kubelet = kubelet_edits(config, site.kubelet_configuration, (preview.present_patches, preview.patches))
    # Where the ConfigMap has another value, that is as likely to be the change that the upgrade is meant to bring.
    edits = [*edits_in(preview, site.cluster.configuration), *(edit for edit in of_kubelet if edit.planned is None)]
    problems = list(_obstacles(preview, host)) or ["\n".join(_refusal(preview, edits, site))] * bool(edits)
    return Verdict(
        [*map(Scrubber().text, preview.troubles), *problems] if problems else [],
        [
            f"{remedies.described(edit)}. To keep it, patch {edit.component} in kubeadm_patches."
            for edit in of_kubelet
            if edit.planned is not None
        ],
    )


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


def _obstacles(preview: Preview, host: LinuxHost) -> Iterator[str]:
    if any(REMOVED in text for text in kept_patches(preview.patches).values()):
        yield f"kubeadm_patches still holds {REMOVED}. Put the value from the host's file in its place."
    elif host.needs_control_plane_upgrade and not preview.planned:
        yield f"It has no kubeadm to tell whether {paths.MANIFESTS} was edited. Install the one that it runs."
    elif preview.planned and preview.planned.error:
        yield (
            f"kubeadm {preview.planned.kubeadm} cannot write the manifests from the ConfigMap kubeadm-config and the "
            "host's patches. If a `test` fails, its flag has moved: correct the number in its path and in the next. "
            f"{Scrubber().text(preview.planned.error)}"
        )


def _refusal(preview: Preview, edits: Sequence[Edit], site: Site) -> Iterator[str]:
    yield "The upgrade would undo these, since neither kubeadm's ConfigMaps nor a patch has them:"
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
