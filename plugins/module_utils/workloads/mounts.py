"""The mounts that a Windows container cannot have.

The kubelet puts C: before a path without a colon, and containerd cleans it. Windows' compute service has the last word.
"""

from __future__ import annotations

import ntpath
import re
from typing import Iterator

from .fields import Field
from .findings import FAILS, IGNORED, NOTE, Problem, shown
from .templates import Template

PIPE = "\\\\.\\pipe\\"
_FORBIDDEN = re.compile(r'[<>:"|?*\x00-\x1f]')
_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)[1-9]", re.IGNORECASE)
_LONGEST_NAME = 255


def mount_problems(template: Template, container: Field) -> Iterator[Problem]:
    sources = {volume["name"].text: volume["hostPath"]["path"].text for volume in template.spec["volumes"]}
    mounts = list(container["volumeMounts"])
    for mount in mounts:
        yield from _options(mount)
        if mount["name"].text in sources:
            yield from _pipe(template, mount, sources[mount["name"].text])
    taken = set()
    # The kubelet mounts a file of its own for the termination message.
    for path in (*(mount["mountPath"] for mount in mounts), container["terminationMessagePath"]):
        if not path.text or path.text.startswith(PIPE):
            continue
        drive, folders = _resolved(path.text)
        flaw = _name_flaw(folders) or _drive_flaw(path.text, drive, folders, template.is_host_process)
        place = ntpath.join(drive, *folders).lower()
        if flaw:
            yield Problem(path.path, FAILS, flaw)
        elif place in taken:
            message = "To Windows this is the path of an earlier mount, and only one can be there. Choose another."
            yield Problem(path.path, IGNORED, message)
        taken.add(place)


def _resolved(path: str) -> tuple[str, list[str]]:
    drive, rest = (path[:2].upper(), path[2:]) if re.match("[A-Za-z]:", path) else ("C:", path)
    return drive, list(filter(None, ntpath.normpath("C:\\" + rest).split("\\")[1:]))


def _name_flaw(folders: list[str]) -> str | None:
    for name in folders:
        forbidden = _FORBIDDEN.search(name)
        if forbidden and forbidden[0] < " ":
            return "This holds a control character, as \\n and \\t become in double quotes. Use single quotes."
        if forbidden:
            return f"A Windows folder's name cannot hold {forbidden[0]}. Write a plain path, such as C:\\data."
        if _DEVICE.fullmatch(name):
            return f"Windows keeps the name {name} for a device. Choose another."
        if len(name) > _LONGEST_NAME:
            return f"A Windows folder's name has at most {_LONGEST_NAME} characters. Shorten it."
    return None


def _drive_flaw(path: str, drive: str, folders: list[str], is_host_process: bool) -> str | None:
    if not folders:
        return "A volume cannot replace drive C:. Mount it at a folder, or as drive D:." if drive == "C:" else None
    below = shown("\\".join(folders))
    # A HostProcess container sees the host's drives.
    if drive != "C:" and not is_host_process:
        return (
            "A container has folders on C: alone, and any other drive is one whole volume. "
            f"Mount it as {drive}, or at C:\\{below}."
        )
    if path[1:2] == ":" and path[2] not in "\\/":
        return f"Without a separator after the drive, the path is not absolute. Write {drive}\\{below}."
    return None


def _pipe(template: Template, mount: Field, source: str) -> Iterator[Problem]:
    path = mount["mountPath"]
    if template.is_host_process and source.startswith(PIPE):
        message = "A HostProcess container cannot mount a named pipe. Remove the mount, and open the pipe directly."
        yield Problem(mount.path, FAILS, message)
    elif path.text and source.startswith(PIPE) != path.text.startswith(PIPE):
        message = f"The container gets a pipe only if both the hostPath and this begin with {PIPE}. Make them agree."
        yield Problem(path.path, IGNORED, message)


def _options(mount: Field) -> Iterator[Problem]:
    propagation, recursive = mount["mountPropagation"], mount["recursiveReadOnly"]
    if propagation.text not in ("", "None"):
        yield Problem(propagation.path, IGNORED, "Mounts never propagate on Windows. Remove it.")
    for part in (mount["subPath"], mount["subPathExpr"]):
        if part.text:
            message = "Kubernetes lists this as unsupported on Windows. Try it on a node, or mount the whole volume."
            yield Problem(part.path, NOTE, message)
    if recursive.text == "Enabled":
        yield Problem(recursive.path, FAILS, "Only Linux has recursive read-only mounts. Remove it; readOnly works.")
