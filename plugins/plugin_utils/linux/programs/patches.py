"""The folder of patches that kubeadm applies on a host."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from ....module_utils.linux import paths
from ....module_utils.linux.kubeadm import Document, render
from ...executor.steps import Step
from .. import steps
from ..site import Site, section
from ..situation import Situation

MARK = "-mixedfleet+"
_RESOLVER_PATCH = f"kubeletconfiguration-resolver{MARK}merge.json"


def patch_files(patches: Sequence[Document]) -> dict[str, str]:
    """kubeadm applies patches in the order of their names."""
    return {
        f"{item['target']}{number:03}{MARK}{item['type']}.json": json.dumps(item["patch"], indent=1, default=str) + "\n"
        for number, item in enumerate(patches)
    }


def upgrade_folder(site: Site) -> str:
    """An UpgradeConfiguration of the operator's may name another folder than ours."""
    theirs = section(site.extra("UpgradeConfiguration"), "apply", "patches").get("directory")
    return str(Path(str(theirs or site.settings.kubeadm_patches_dir)))


def ours(situation: Situation) -> dict[str, str | None]:
    """What each patch file of ours must hold. With kubeadm_patches unset, the host keeps those that it has."""
    settings, resolver = situation.site.settings, _better_resolver(situation)
    folder = Path(settings.kubeadm_patches_dir)
    is_needed = resolver and not _patches_resolver(situation)
    for_resolver = {str(folder / _RESOLVER_PATCH): render([{"resolvConf": resolver}]) if is_needed else None}
    if settings.kubeadm_patches is None:
        return for_resolver
    found = [path for path in situation.texts_in(folder) if MARK in Path(path).name]
    wanted = {str(folder / name): text for name, text in patch_files(settings.kubeadm_patches).items()}
    return {**dict.fromkeys(found), **wanted, **for_resolver}


def writes(situation: Situation) -> list[Step]:
    differing = {path: text for path, text in ours(situation).items() if situation.texts.get(path) != text}
    return [steps.write(path, text, 0o600, shown=True) for path, text in differing.items()]


def setting(situation: Situation) -> Document:
    """The field that makes kubeadm apply the folder. Without it, an upgrade silently undoes the patches."""
    folder = Path(situation.site.settings.kubeadm_patches_dir)
    coming = {**situation.texts_in(folder, at_any_depth=True), **ours(situation)}
    return {"patches": {"directory": str(folder)}} if any(text is not None for text in coming.values()) else {}


def resolver_problems(situation: Situation) -> Iterator[str]:
    site, named = situation.site, situation.site.kubelet_configuration.get("resolvConf")
    if not named or _better_resolver(situation) or situation.has(Path(str(named))) or _patches_resolver(situation):
        return
    if "resolv-conf" not in f"{situation.facts.kubelet_flags}{site.settings.kubeadm_extra_config}":
        yield (
            f"The cluster's resolvConf is {named}, which this host lacks, so no pod would start. Put that file there, "
            "or add this to its kubeadm_patches: {target: kubeletconfiguration, patch: {resolvConf: /etc/resolv.conf}}"
        )


def _better_resolver(situation: Situation) -> str:
    """The cluster names one resolv.conf for all hosts, however unlike. Where it names none, kubeadm chooses well."""
    named, usable = situation.site.kubelet_configuration.get("resolvConf"), situation.facts.resolvers
    is_standard = named in (paths.USUAL_RESOLVER, paths.RESOLVED_RESOLVER)
    return usable[0] if usable and is_standard and named not in usable else ""


def _patches_resolver(situation: Situation) -> bool:
    """Whether the operator has chosen a resolvConf for this host."""
    settings = situation.site.settings
    there = {Path(path).name: text for path, text in situation.texts_in(Path(settings.kubeadm_patches_dir)).items()}
    staying = [
        text
        for name, text in there.items()
        if name.startswith("kubeletconfiguration") and name != _RESOLVER_PATCH
        if settings.kubeadm_patches is None or MARK not in name
    ]
    return "resolvConf" in f"{staying}{settings.kubeadm_patches}"
