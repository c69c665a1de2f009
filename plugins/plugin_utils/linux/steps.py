"""The steps that kubeadm_remote can carry out, each with the words that a plan shows for it.

`do` names a function in module_utils/linux/steps.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from ...module_utils.linux.kubeadm import Document
from ...module_utils.records import dump
from ..executor.steps import Step


def step(do: str, summary: str = "", /, **arguments: Any) -> Step:
    """Without a summary, it is a part of something that another step names."""
    return Step(do, dump(arguments), summary, quiet=not summary)


def named(summary: str, *steps: Step) -> list[Step]:
    """One line for several steps. It goes with the last, so it is reported only when all are done."""
    return [*(replace(part, quiet=True) for part in steps[:-1]), replace(steps[-1], summary=summary, quiet=False)]


def tolerated(step: Step) -> Step:
    return replace(step, may_fail=True)


def routine(step: Step) -> Step:
    """It runs every time, and is no change by itself."""
    return replace(step, transient=True)


def run(*command: str, summary: str = "") -> Step:
    return step("system.run", summary, command=command)


def note(*, with_manifests: Sequence[str] = (), **fields: Any) -> Step:
    """`fields` are those of the host's State. `with_manifests` are components whose present digests go in too."""
    return step("files.note", fields=fields, manifests=with_manifests)


def note_entry(field: str, key: str, value: Any) -> Step:
    """Sets one key in a mapping of the host's State. None takes it out."""
    return step("files.note_entry", field=field, key=key, value=value)


def require(path: object, problem: str) -> Step:
    return routine(step("files.require", path=str(path), problem=problem))


def write(path: object, text: str | None, mode: int | None = None, *, shown: bool = False) -> Step:
    """None deletes the file."""
    writing = step("files.write", path=str(path), text=text, mode=mode)
    return replace(writing, shown_text=text or "") if shown else writing


def copy(source: object, path: object, mode: int | None = 0o755) -> Step:
    return step("files.copy", source=str(source), path=str(path), mode=mode)


def remove(path: object) -> Step:
    return step("files.remove", path=str(path))


def clear(folder: object, *, matching: str = "", spared: Collection[str] = ()) -> Step:
    return step("files.clear", folder=str(folder), matching=matching, spared=list(spared))


def kubeadm(program: object, *arguments: str, documents: Sequence[Document] = (), receipt: str | None = None) -> Step:
    """What it prints goes to the file `receipt`."""
    return step("node.kubeadm", program=str(program), arguments=arguments, documents=documents, receipt=receipt)


def pull_images(program: object, documents: Sequence[Document], receipt: str | None = None) -> Step:
    """Those of the control plane."""
    remedy = (
        "containerd pulls with the settings that it runs with now. If the inventory has a new login, CA or proxy for "
        "this, run cluster.yml first with kube_version and kube_image_repo as they were. Otherwise check the registry."
    )
    pulling = kubeadm(program, "config", "images", "pull", documents=documents, receipt=receipt)
    return pulling.explained_by(lambda error: f"{error}\n{remedy}")


def restart_kubelet() -> Step:
    return step("node.restart_kubelet")


def annotate_runtime(node_name: str, kubectl: str = "kubectl") -> Step:
    return step("node.annotate_runtime", node_name=node_name, kubectl=kubectl)


def wait_until_running(node_name: str, seconds: int = 5) -> Step:
    return routine(step("control_plane.wait_until_running", node_name=node_name, seconds=seconds))


def wait_until_steady(node_name: str, seconds: int = 5) -> Step:
    return routine(step("control_plane.wait_until_steady", node_name=node_name, seconds=seconds))
