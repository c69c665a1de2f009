"""Stages a node's next release, moves the drained node to it, and moves it back."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from ....module_utils.linux import paths
from ....module_utils.linux.packages.programs import release_folder
from ....module_utils.linux.packages.repositories import minors_in
from ....module_utils.linux.state import Previous
from ....module_utils.release.versions import Version
from ...executor.steps import Batch, Step
from .. import steps
from ..programs import kubeadm, kubelet, patches
from ..query import KUBELET_FILES
from ..situation import Situation
from . import fetch


def stage(situation: Situation) -> Batch:
    """Puts on the host all that its upgrade and a rollback need, and touches nothing that runs."""
    host = situation.host
    if not (host.needs_roll or host.needs_control_plane_upgrade):
        return Batch()
    wanted = [*_new_versions(situation).items(), *(("kubeadm", hop) for hop in host.route[:-1])]
    # In mid-switch, what is installed is not what a rollback returns to.
    kept = (
        [] if situation.facts.switching else [pair for pair in fetch.installed(situation).items() if pair not in wanted]
    )
    return Batch(
        [
            *fetch.download(situation, wanted),
            *fetch.keep(situation, kept),
            *map(steps.routine, _trials(situation)),
            *(list(fetch.import_images(situation)) or _pull_images(situation)),
        ]
    )


def switch(situation: Situation, rollout_id: str) -> Batch:
    facts, target, installed = situation.facts, situation.target, fetch.installed(situation)
    if not facts.switching and installed.get("kubelet") == target == facts.running_kubelet:
        return Batch()
    wanted, hops = _new_versions(situation), situation.host.route or [target]
    planned = fetch.require(situation, [*wanted.items(), *(("kubeadm", hop) for hop in hops)])
    previous = situation.state.previous
    if not previous or not (facts.switching or previous.rollout_id == rollout_id):
        planned += fetch.keep(situation, installed.items())
        previous = _as_it_is(situation)
    planned.append(steps.note(previous=replace(previous, rollout_id=rollout_id), switching=True))

    # kubeadm writes in place, so a full disk leaves a file empty that its next attempt has to read.
    emptied = {path: text for path, text in previous.files.items() if situation.texts.get(path) == ""}
    planned += [steps.write(path, text) for path, text in emptied.items()]
    planned += _upgrade(situation.with_texts(emptied), hops)
    planned += [*fetch.install(situation, wanted, previous.holds), *fetch.follow(situation), steps.restart_kubelet()]
    planned += [steps.note(switching=False), *_prune([target, *previous.programs.values()])]
    return Batch(steps.named(f"switch to kubelet {target}", *planned))


def way_back(situation: Situation, rollout_id: str) -> Previous | None:
    """None if that rollout has not changed the host, or has been undone."""
    previous = situation.state.previous
    if not previous or previous.rollout_id != rollout_id:
        return None
    is_back = fetch.installed(situation) == previous.programs and not _differing(situation, previous)
    return None if is_back and not situation.facts.switching else previous


def roll_back(situation: Situation, rollout_id: str) -> Batch:
    previous = way_back(situation, rollout_id)
    if not previous:
        return Batch()
    return Batch(
        steps.named(
            f"roll back to kubelet {previous.programs['kubelet']}",
            steps.note(switching=True),
            *(steps.remove(release_folder(kept) / "dependencies") for kept in sorted(set(previous.programs.values()))),
            *fetch.install(situation, previous.programs, previous.holds),
            # All of them, since the packages that were just installed may have brought their own.
            *(
                steps.write(path, text, shown=path in _differing(situation, previous))
                for path, text in previous.files.items()
            ),
            # The caller's health gate judges the node, and must get to mark it.
            steps.tolerated(steps.restart_kubelet()),
            steps.note(switching=False),
        )
    )


def _new_versions(situation: Situation) -> dict[str, Version]:
    return dict.fromkeys(fetch.programs(situation), situation.target)


def _trials(situation: Situation) -> Iterator[Step]:
    site, target = situation.site, situation.target
    problems = list(kubelet.flag_problems(situation.facts.kubelet_flags, target))
    yield steps.step("node.try_kubelet_flags", program=str(fetch.staged("kubelet", target)), problems=problems)
    # kubeadm judges this kind from 1.36 on. Earlier releases pass it unread.
    if site.extra("UpgradeConfiguration"):
        documents = [kubeadm.upgrade_document(site, target, {})]
        yield steps.kubeadm(fetch.staged("kubeadm", target), "config", "validate", documents=documents)


def _pull_images(situation: Situation) -> list[Step]:
    target = situation.target
    receipt = release_folder(target) / "images"
    if not situation.host.needs_control_plane_upgrade or situation.has(receipt):
        return []
    init = {
        "localAPIEndpoint": {"advertiseAddress": situation.host.address},
        "nodeRegistration": {"criSocket": situation.facts.runtime_endpoint or paths.CONTAINERD_SOCKET},
    }
    program, documents = fetch.staged("kubeadm", target), kubeadm.cluster_documents(situation.cluster, target, init)
    pulling = steps.kubeadm(program, "config", "images", "pull", documents=documents, receipt=str(receipt))
    return steps.named(f"pull the control plane's images for {target}", pulling)


def _as_it_is(situation: Situation) -> Previous:
    # Other repositories are never changed, so a rollback has no business with their files.
    packaging = [
        path
        for path in situation.facts.packaging_files
        if "versionlock" in Path(path).name or minors_in(situation.texts.get(path, ""))
    ]
    contents = {path: situation.texts.get(path) for path in (*KUBELET_FILES, *patches.ours(situation), *packaging)}
    return Previous("", fetch.installed(situation), situation.facts.holds, contents)


def _upgrade(situation: Situation, hops: list[Version]) -> Iterator[Step]:
    yield steps.annotate_runtime(situation.host.node_name)
    yield from patches.writes(situation)
    document = kubeadm.upgrade_document(situation.site, situation.target, patches.setting(situation))
    for program in (fetch.staged("kubeadm", hop) for hop in hops):
        if situation.facts.components:
            # A control-plane host has had the other phases already, with its static pods.
            yield steps.kubeadm(program, *kubeadm.kubelet_phase(document))
        else:
            yield steps.kubeadm(program, "upgrade", "node", documents=[document])
    yield steps.step("node.check_runtime_endpoint")


def _prune(kept: Collection[Version]) -> Iterator[Step]:
    spared = [release_folder(version) for version in sorted(set(kept))]
    yield steps.clear(paths.RELEASES, matching="^v", spared=list(map(str, spared)))
    yield from (steps.remove(folder / "dependencies") for folder in spared)


def _differing(situation: Situation, previous: Previous) -> list[str]:
    return [path for path, text in previous.files.items() if situation.texts.get(path) != text]
