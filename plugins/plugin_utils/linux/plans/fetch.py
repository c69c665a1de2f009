"""Gets Kubernetes' programs onto a host, each in the way that it was installed.

Each release is staged in a folder of its own, from which its programs can be run before they are installed.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ....module_utils.linux import paths
from ....module_utils.linux.facts import BINARY, Program
from ....module_utils.linux.packages.managers import MANAGERS
from ....module_utils.linux.packages.programs import release_folder
from ....module_utils.release.downloads import Download
from ....module_utils.release.versions import Version
from ...executor.steps import Batch, Step
from .. import steps
from ..situation import Situation

Wanted = Iterable[tuple[str, Version]]


def programs(situation: Situation, required: Sequence[str] = ()) -> dict[str, Program]:
    """A `required` program that the host lacks will be a plain binary."""
    absent = {name: Program(str(paths.PROGRAMS / name), None) for name in required}
    # A kubectl from some other package, such as a cloud's tools, is not ours to replace.
    found = {name: program for name, program in situation.facts.programs.items() if program.package in ("", name)}
    return {**absent, **found}


def installed(situation: Situation) -> dict[str, Version]:
    return {name: program.version for name, program in programs(situation).items() if program.version}


def staged(name: str, version: Version) -> Path:
    return release_folder(version) / name


def require(situation: Situation, wanted: Wanted) -> list[Step]:
    problem = "{} {} is not staged on this host. Run linux_node's `stage` or `prepare` first."
    return [steps.require(source(situation, name, version), problem.format(name, version)) for name, version in wanted]


def download(situation: Situation, wanted: Wanted) -> list[Step]:
    found = []
    for (method, version), names in _lacking(situation, wanted).items():
        parts = [] if method == BINARY else [_packages(situation, method, names, version, for_rollback=False)]
        for name in names:
            if method == BINARY:
                parts.append(file(_binary(situation, name, version), staged(name, version)))
            parts.append(steps.step("programs.verify", name=name, version=version))
        found += steps.named(f"download {', '.join(names)} {version}", *parts)
    return found


def keep(situation: Situation, wanted: Wanted) -> list[Step]:
    """So that installed programs can be installed again with no network."""
    found, present = [], programs(situation)
    for (method, version), names in _lacking(situation, wanted).items():
        copies = [steps.copy(present[name].path, staged(name, version)) for name in names]
        parts = copies if method == BINARY else [_packages(situation, method, names, version, for_rollback=True)]
        found += steps.named(f"keep {', '.join(names)} {version} for a rollback", *parts)
    return found


def borrow_kubeadm(situation: Situation, version: Version, folder: Path) -> Step:
    method = _program(situation, "kubeadm").method
    if method == BINARY:
        return file(_binary(situation, "kubeadm", version), folder / "kubeadm")
    which = {"method": method, "name": "kubeadm", "version": version, "target": situation.target}
    return steps.step("programs.borrow_from_package", **which, folder=str(folder))


def install(situation: Situation, versions: Mapping[str, Version], holds: Sequence[str]) -> Iterator[Step]:
    for name, version in versions.items():
        if (program := _program(situation, name)).method == BINARY:
            yield steps.copy(staged(name, version), program.path)
    for method in MANAGERS:
        if own := {name: version for name, version in versions.items() if _program(situation, name).method == method}:
            yield steps.step("programs.install_packages", method=method, versions=own, holds=holds)


def follow(situation: Situation) -> Iterator[Step]:
    """Makes the package manager's repository and locks agree with the target."""
    for method in MANAGERS:
        if names := [name for name, program in programs(situation).items() if program.method == method]:
            following = steps.step("programs.follow_release", method=method, names=names, version=situation.target)
            yield steps.routine(following)


def file(download: Download, path: Path, mode: int = 0o755) -> Step:
    return steps.step("programs.fetch", download=download, path=str(path), mode=mode)


def import_images(situation: Situation) -> Iterator[Step]:
    """Every time, since the kubelet may have collected the images meanwhile."""
    bundle = situation.site.bundle
    for archive in bundle.image_archives("linux") if bundle else ():
        yield steps.step("programs.import_images", f"import {Path(archive.path).name}", archive=archive.path)


def probes(plan: Batch) -> Batch:
    """Makes sure that the mirrors have what a plan would download, and writes nothing."""
    found = []
    for step in plan.steps:
        if step.do == "programs.fetch":
            found.append(steps.step("programs.probe", download=step.arguments["download"]))
        elif step.do == "programs.fetch_packages":
            found.append(replace(step, arguments={**step.arguments, "dry_run": True}))
    return Batch(found)


def _program(situation: Situation, name: str) -> Program:
    return programs(situation, [name])[name]


def _binary(situation: Situation, name: str, version: Version) -> Download:
    return situation.site.mirrors.kubernetes(version, "linux", situation.host.architecture, name)


def _packages(situation: Situation, method: str, names: list[str], version: Version, *, for_rollback: bool) -> Step:
    which = {"method": method, "names": names, "version": version, "target": situation.target}
    return steps.step("programs.fetch_packages", **which, for_rollback=for_rollback)


def source(situation: Situation, name: str, version: Version) -> Path:
    """The file that a program is installed from, which is the last of its staging to be written."""
    method = _program(situation, name).method
    return staged(name if method == BINARY else f"{name}{MANAGERS[method].SUFFIX}", version)


def _lacking(situation: Situation, wanted: Wanted) -> dict[tuple[str, Version], list[str]]:
    found: dict[tuple[str, Version], list[str]] = {}
    for name, version in dict.fromkeys(wanted):
        if not situation.has(source(situation, name, version)):
            found.setdefault((_program(situation, name).method, version), []).append(name)
    return found
