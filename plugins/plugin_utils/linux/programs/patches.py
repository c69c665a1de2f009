"""The folder of patches that kubeadm applies on a host."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ....module_utils.linux import paths
from ....module_utils.linux.kubeadm import Document, render
from ...executor.steps import Step
from ...kubelet.patching import TARGET
from .. import steps
from ..site import Site, section
from ..situation import Situation

MARK = "-mixedfleet+"
_RESOLVER_PATCH = f"{TARGET}-resolver{MARK}merge.json"
# These names sort after any other.
_OWN_PATCH = f"{TARGET}~host{MARK}merge.json"
PASSING = f"{TARGET}~passing{MARK}merge.json"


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
    """What each patch file of ours must hold. With kubeadm_patches unset, those that are not on record stay."""
    site, resolver = situation.site, _better_resolver(situation)
    folder, own = Path(site.settings.kubeadm_patches_dir), site.own_kubelet_fields
    is_needed = resolver and not _patches_resolver(situation)
    files: dict[str, str | None] = {
        _RESOLVER_PATCH: render([{"resolvConf": resolver}]) if is_needed else None,
        _OWN_PATCH: render([own]) if own else None,
        PASSING: None,
    }
    if _is_listed(situation):
        found = [Path(path).name for path in situation.texts_in(folder) if MARK in Path(path).name]
        files = {**dict.fromkeys(found), **patch_files(site.settings.kubeadm_patches or ()), **files}
    record = situation.state.kubelet
    earlier = [path for each in (record.patch_folders if record else ()) for path in situation.texts_in(Path(each))]
    left = [path for path in earlier if Path(path).name in files or (_is_listed(situation) and MARK in Path(path).name)]
    return {**dict.fromkeys(left), **{str(folder / name): text for name, text in files.items()}}


def is_for_resolver(path: str) -> bool:
    return Path(path).name == _RESOLVER_PATCH


def is_for_kubelet(path: str) -> bool:
    return Path(path).name.startswith(TARGET)


def writes(situation: Situation, *, only_kubelet: bool = False) -> list[Step]:
    wanted = {path: text for path, text in ours(situation).items() if is_for_kubelet(path) or not only_kubelet}
    differing = {path: text for path, text in wanted.items() if situation.texts.get(path) != text}
    return [steps.write(path, text, 0o600, shown=True) for path, text in differing.items()]


def setting(situation: Situation, *, always: bool = False) -> Document:
    """The field that makes kubeadm apply the folder. Without it, an upgrade silently undoes the patches."""
    folder = Path(situation.site.settings.kubeadm_patches_dir)
    coming = {**situation.texts_in(folder, at_any_depth=True), **ours(situation)}
    is_needed = always or any(text is not None for text in coming.values())
    return {"patches": {"directory": str(folder)}} if is_needed else {}


def while_patched(passing: Mapping[str, str], *runs: Step) -> list[Step]:
    """`passing` are patches that are there only for these runs of kubeadm."""
    return [*(steps.write(path, text, 0o600) for path, text in passing.items()), *runs, *map(steps.remove, passing)]


def resolver_problems(situation: Situation) -> Iterator[str]:
    site, named = situation.site, situation.site.kubelet_configuration.get("resolvConf")
    if not named or _better_resolver(situation) or situation.has(Path(str(named))) or _patches_resolver(situation):
        return
    flags = (situation.facts.kubelet_flags, site.settings.kubeadm_extra_config, site.settings.kubelet_custom_flags)
    if "resolv-conf" not in str(flags):
        yield (
            f"The cluster's resolvConf is {named}, which this host lacks, so no pod would start. Put that file there, "
            "or add this to its kubeadm_patches: {target: kubeletconfiguration, patch: {resolvConf: /etc/resolv.conf}}"
        )


def _is_listed(situation: Situation) -> bool:
    record = situation.state.kubelet
    return situation.site.settings.kubeadm_patches is not None or bool(record and record.has_patches)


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
        if name.startswith("kubeletconfiguration") and name not in (_RESOLVER_PATCH, _OWN_PATCH, PASSING)
        if MARK not in name or not _is_listed(situation)
    ]
    return "resolvConf" in f"{staying}{settings.kubeadm_patches}{situation.site.own_kubelet_fields}"
