"""A node's turn: stages its next release and settings, moves the node to them, and moves it back."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ....module_utils.linux import paths
from ....module_utils.linux.packages.programs import release_folder
from ....module_utils.linux.packages.repositories import minors_in
from ....module_utils.linux.state import Previous
from ....module_utils.records import dump
from ....module_utils.release.versions import Version
from ...executor.steps import Batch, Step
from ...fleet.host import DRAIN, LIVE, RESTART
from .. import steps
from ..difference import Difference
from ..differences import differences
from ..programs import kubeadm, kubelet, patches
from ..query import KUBELET_FILES
from ..situation import Situation
from . import fetch

# The costs of what goes out in a turn.
COSTS = (RESTART, DRAIN)


def due(situation: Situation, found: Sequence[Difference]) -> list[Difference]:
    """The differences that this run mends. What can wait goes along with a drain."""
    begun = situation.state.turn if situation.host.converges else ""
    unfinished = [Difference("finish an interrupted change", begun)] if begun else []
    drains = situation.host.route or any(item.cost == DRAIN and not item.waits for item in (*unfinished, *found))
    return [*unfinished, *(item for item in found if drains or not item.waits)]


def stage(situation: Situation) -> Batch:
    """Changes what disturbs nothing, and puts on the host all that its turn and a rollback need."""
    found = due(situation, differences(situation)) if situation.host.differs else []
    live = [step for item in found if item.cost == LIVE for step in steps.named(item.summary, *item.steps)]
    return Batch([*_stage_release(situation), *(step for item in found for step in item.staging), *live])


def switch(situation: Situation, rollout_id: str) -> Batch:
    """The host's one turn, for its release and all its settings."""
    facts, installed = situation.facts, fetch.installed(situation)
    found = [item for item in due(situation, differences(situation)) if item.cost in COSTS]
    is_there = installed.get("kubelet") == situation.target == facts.running_kubelet
    moves = facts.switching or (bool(situation.host.route) and not is_there)
    if not moves and not found:
        return Batch()
    wanted, hops = _new_versions(situation), situation.host.route or [situation.target]
    planned = fetch.require(situation, [*wanted.items(), *(("kubeadm", hop) for hop in hops)]) if moves else []
    previous = situation.state.previous
    if not previous or not (facts.switching or situation.state.turn or previous.rollout_id == rollout_id):
        previous = Previous("", installed, facts.holds, {}, changes_release=False, restarts_kubelet=False)
    if moves and not previous.changes_release:
        planned += fetch.keep(situation, installed.items())
    drains = moves or any(item.cost == DRAIN for item in found)
    previous = replace(_with_saved(situation, previous, found, moves=moves), rollout_id=rollout_id)
    previous.restarts_kubelet |= drains
    planned.append(steps.note(previous=previous, switching=moves, turn="" if moves else DRAIN if drains else RESTART))

    # kubeadm writes in place, so a full disk leaves a file empty that its next attempt has to read.
    emptied = {path: text for path, text in previous.files.items() if situation.texts.get(path) == ""}
    planned += [steps.write(path, text) for path, text in emptied.items() if path in KUBELET_FILES or moves]
    planned += [step for item in found for step in item.steps]
    planned += _restart_containerd() if previous.restarts_containerd else []
    if moves:
        planned += _upgrade(situation.with_texts(emptied), hops)
        planned += [*fetch.install(situation, wanted, previous.holds), *fetch.follow(situation)]
    planned += [steps.restart_kubelet()] * drains
    planned.append(steps.note(switching=False, turn=""))
    planned += _prune([situation.target, *previous.programs.values()]) if moves else []
    summaries = [f"switch to kubelet {situation.target}"] * moves + [item.summary for item in found]
    return Batch(steps.named("; ".join(summaries), *planned))


def way_back(situation: Situation, rollout_id: str) -> Previous | None:
    """None if that rollout has not changed the host, or has been undone."""
    state, previous = situation.state, situation.state.previous
    if not previous or previous.rollout_id != rollout_id:
        return None
    is_back = fetch.installed(situation) == previous.programs and not _differing(situation, previous)
    is_back &= all(dump(getattr(state, name)) == value for name, value in previous.notes.items())
    return None if is_back and not situation.facts.switching and not state.turn else previous


def roll_back(situation: Situation, rollout_id: str) -> Batch:
    previous = way_back(situation, rollout_id)
    if not previous:
        return Batch()
    if previous.changes_release:
        summary = f"roll back to kubelet {previous.programs['kubelet']}"
        planned = [
            steps.note(switching=True),
            *(steps.remove(release_folder(kept) / "dependencies") for kept in sorted(set(previous.programs.values()))),
            *fetch.install(situation, previous.programs, previous.holds),
        ]
    else:
        summary = "roll back to the previous settings"
        planned = [steps.note(turn=DRAIN if previous.restarts_kubelet else RESTART)]
    # All of them, since the packages that were just installed may have brought their own.
    differing = _differing(situation, previous)
    planned += [steps.write(path, text, shown=path in differing) for path, text in previous.files.items()]
    others = {path: text for path, text in situation.state.placed.items() if path not in previous.files}
    planned.append(steps.note(**{**previous.notes, "placed": {**others, **previous.placed}}))
    # The caller's health gate judges the node, and must get to mark it.
    restarts = [*_restart_containerd()] * previous.restarts_containerd + [
        steps.restart_kubelet()
    ] * previous.restarts_kubelet
    return Batch(steps.named(summary, *planned, *map(steps.tolerated, restarts), steps.note(switching=False, turn="")))


def _stage_release(situation: Situation) -> list[Step]:
    host = situation.host
    if not (host.route or host.needs_control_plane_upgrade):
        return []
    wanted = [*_new_versions(situation).items(), *(("kubeadm", hop) for hop in host.route[:-1])]
    # In mid-switch, what is installed is not what a rollback returns to.
    kept = (
        [] if situation.facts.switching else [pair for pair in fetch.installed(situation).items() if pair not in wanted]
    )
    return [
        *fetch.download(situation, wanted),
        *fetch.keep(situation, kept),
        *map(steps.routine, _trials(situation)),
        *(list(fetch.import_images(situation)) or _pull_images(situation)),
    ]


def _restart_containerd() -> list[Step]:
    return [steps.step("system.restart_containerd"), steps.note(containerd_restart_due=False)]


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


def _with_saved(situation: Situation, previous: Previous, found: Sequence[Difference], *, moves: bool) -> Previous:
    """Adds what is about to change. What an earlier attempt has saved is older, and stays."""
    state, changing = situation.state, [path for item in found for path in item.paths]
    if moves and not previous.changes_release:
        # Other repositories are never changed, so a rollback has no business with their files.
        packaging = [
            path
            for path in situation.facts.packaging_files
            if "versionlock" in Path(path).name or minors_in(situation.texts.get(path, ""))
        ]
        changing += [*KUBELET_FILES, *patches.ours(situation), *packaging]
    new = [path for path in changing if path not in previous.files]
    return replace(
        previous,
        files={**previous.files, **{path: situation.text_of(Path(path)) for path in new}},
        placed={**previous.placed, **{path: state.placed[path] for path in new if path in state.placed}},
        notes={**{name: dump(getattr(state, name)) for item in found for name in item.noted}, **previous.notes},
        changes_release=previous.changes_release or moves,
        restarts_containerd=previous.restarts_containerd or any(item.restarts_containerd for item in found),
    )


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
