"""Brings containerd, runc, the CNI plugins and crictl to their versions, on a new host or a node.

A version that is set replaces what is there, and is taken back when it is dropped. On a node, no default does.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ....module_utils.linux import paths
from ....module_utils.linux.facts import BINARY
from ....module_utils.linux.state import Pin
from ....module_utils.release.releases import DEFAULT_CONTAINERD
from ....module_utils.release.versions import Version
from ...executor.steps import Step
from .. import steps
from ..programs import packages
from ..programs.packages import PACKAGES, Release
from ..situation import Situation

_ARCHIVE = paths.OURS / "download"
_NEEDED_CNI_PLUGINS = ("bridge", "host-local", "loopback", "portmap")


@dataclass(frozen=True)
class Move:
    name: str
    # None where it is missing, half installed, or does not tell.
    old: Version | None
    # None takes it away.
    new: Version | None
    folder: Path
    # Whether somebody else's programs are replaced, or come back.
    takes_over: bool = False
    gives_back: bool = False
    # Only the record is out of date.
    is_idle: bool = False

    @property
    def source(self) -> Path:
        return _original(self.name) if self.gives_back else paths.RELEASES / f"{self.name}-{self.new}"

    @property
    def summary(self) -> str:
        if self.is_idle:
            return f"note that {self.name}_version is no longer set"
        return f"{self.name} {self.old or 'none'} -> {'its own ' * self.gives_back}{self.new or 'none'}"


def moves(situation: Situation) -> list[Move]:
    names = [name for name in PACKAGES if situation.runs_containerd or name not in ("containerd", "runc")]
    return [move for name in names if (move := _move(situation, name))]


def containerd_version(situation: Situation) -> Version:
    """The one that the host is to have."""
    facts, move = situation.facts, _move(situation, "containerd")
    kept = facts.foreign_containerd or (facts.containerd and facts.containerd.version)
    return (move.new if move else kept) or DEFAULT_CONTAINERD


def problems(situation: Situation) -> Iterator[str]:
    for move in moves(situation):
        found, variable = situation.facts.runtime.get(move.name), f"{move.name}_version"
        if move.takes_over and found and found.method != BINARY:
            yield (
                f"{variable} is {move.new}, but {found.path} is {move.old or 'another'} and belongs to the package "
                f"{found.package}. Change that with {found.method}, or unset {variable} for this host."
            )
        elif (
            move.name == "containerd"
            and situation.host.joined
            and not found
            and move.name not in situation.state.archives
        ):
            yield f"{variable} is set, but it has no containerd in the usual folders. Unset {variable} for this host."


def doubts(situation: Situation) -> Iterator[str]:
    found = situation.facts.runtime.get("cni")
    if found and situation.site.settings.cni_version and not (found.version or _recorded(situation, "cni")):
        yield f"{found.path} does not tell its version, and is taken for {PACKAGES['cni'].default}."


def download(situation: Situation, move: Move) -> list[Step]:
    if move.is_idle or move.gives_back or not move.new or situation.has(move.source):
        return []
    wanted = _release(situation, move.name, move.new).download
    fetching = steps.step("programs.fetch", download=wanted, path=str(_ARCHIVE), mode=0o600)
    which = {"name": move.name, "version": move.new, "is_archive": wanted.name.endswith("gz")}
    unpacking = steps.step("programs.unpack", archive=str(_ARCHIVE), folder=str(move.source), **which)
    return steps.named(f"download {wanted.name}", fetching, unpacking, steps.remove(_ARCHIVE))


def install(situation: Situation, move: Move) -> Iterator[Step]:
    """The record says that it is half installed for as long as it is."""
    name, pin = move.name, situation.state.pins.get(move.name, Pin())
    version = packages.chosen(situation.site.settings).get(name)
    if move.is_idle:
        yield steps.note_entry("pins", name, None)
        return
    yield from download(situation, move)
    if move.takes_over and not pin.folder:
        yield keep(name, move.folder, _original(name))
        pin = Pin(folder=str(move.folder), original=move.old)
    if version or name in situation.state.pins:
        yield steps.note_entry("pins", name, Pin(None, pin.folder, pin.original))
    if not pin.folder:
        yield steps.note_entry("archives", name, "")
    if name == "containerd":
        yield steps.note(containerd_restart_due=True)
    source = move.source if move.new or move.gives_back else None
    yield put(name, source, move.folder, overwrites=bool(pin.folder), claims=not move.gives_back)
    yield from map(steps.remove, (_ARCHIVE, source) if source and not move.gives_back else ())
    if not pin.folder:
        yield steps.note_entry("archives", name, move.new and _release(situation, name, move.new).download.path)
    yield steps.note_entry("pins", name, version and Pin(version, pin.folder, pin.original))


def keep(name: str, folder: Path, copy: Path) -> Step:
    return steps.step("programs.keep", folder=str(folder), names=PACKAGES[name].programs, copy=str(copy))


def put(name: str, source: Path | None, folder: Path, *, overwrites: bool = True, claims: bool = False) -> Step:
    which = {"source": source and str(source), "folder": str(folder), "names": PACKAGES[name].programs}
    return steps.step("programs.put", **which, overwrites=overwrites, claims=claims)


def give_back(situation: Situation) -> list[Step]:
    return [put(name, _original(name), Path(pin.folder)) for name, pin in situation.state.pins.items() if pin.folder]


def _move(situation: Situation, name: str) -> Move | None:
    state, package, found = situation.state, PACKAGES[name], situation.facts.runtime.get(name)
    pin, version = state.pins.get(name), packages.chosen(situation.site.settings).get(name)
    is_half_made = state.archives.get(name) == "" or (pin is not None and pin.version is None)
    is_theirs = found is not None and found.path not in state.placed
    # Debian builds the CNI plugins without their version.
    assumed = _recorded(situation, name) or package.default if name == "cni" else None
    old = found.version or assumed if found and not is_half_made else None
    folder = Path(pin.folder) if pin and pin.folder else Path(found.path).parent if found else package.folder
    if pin and pin.folder and not version:
        return Move(name, old, pin.original, folder, gives_back=True)
    is_whole = _is_present(situation, name)
    stays = situation.host.joined or (is_whole and (is_theirs or name not in state.archives))
    if stays and not (version or pin or is_half_made):
        return None
    new = version or package.default
    if old == new and not is_half_made and (is_whole or not new):
        return Move(name, old, new, folder, is_idle=True) if pin and not version else None
    takes_over = bool(version) and is_theirs and (old != new or bool(pin and pin.folder))
    return Move(name, old, new, folder, takes_over=takes_over)


def _is_present(situation: Situation, name: str) -> bool:
    facts = situation.facts
    if name == "cni":
        return all(situation.has(paths.CNI_PROGRAMS / plugin) for plugin in _NEEDED_CNI_PLUGINS)
    return name in (*facts.runtime, *facts.commands) or (name == "containerd" and bool(facts.foreign_containerd))


def _recorded(situation: Situation, name: str) -> Version | None:
    pin, archive = situation.state.pins.get(name), situation.state.archives.get(name)
    return pin.version if pin else Version.parse_or_none(Path(archive).parent.name) if archive else None


def _original(name: str) -> Path:
    return paths.RELEASES / f"{name}-original"


def _release(situation: Situation, name: str, version: Version) -> Release:
    site, host = situation.site, situation.host
    return packages.release(name, version, site.mirrors, host.architecture, tuple(situation.facts.glibc))
