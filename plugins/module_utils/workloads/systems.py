"""Which system a pod is meant for. Few say so outright, so the evidence is taken in order of strength."""

from __future__ import annotations

import re
from typing import Iterator

from .. import names
from ..cluster.scheduling import Requirement
from .fields import Field
from .fleet import LINUX, WINDOWS
from .images import Image
from .placement import Reach, requirements_in, systems_of
from .templates import Template

# A pod whose affinity names both systems has an image for each.
EITHER = "either"
_WINDOWS_PROGRAM = re.compile(r"(cmd|powershell)\Z|.*\.(exe|bat|cmd)\Z|[a-z]:[\\/]", re.IGNORECASE)
_WINDOWS_PATH = re.compile(r"[a-z]:([\\/]|\Z)|\\\\", re.IGNORECASE)


def intended_system(template: Template, reach: Reach) -> str:
    declared = (template.spec["os"]["name"].text or template.spec["os"].text).lower()
    if declared in (LINUX, WINDOWS):
        return declared
    images = [Image.parse(container["image"].text) for container in template.containers]
    if template.is_host_process or any(image.is_windows for image in images):
        return WINDOWS
    for system in (LINUX, WINDOWS):
        if reach.systems == {system}:
            return system
    if any(image.is_linux for image in images):
        return LINUX
    if any(map(_asks_for_windows, reach.placement.requirements)):
        return EITHER if LINUX in systems_of(reach.conceivable) else WINDOWS
    return WINDOWS if any(image.hints_at_windows for image in images) or any(_hints(template)) else LINUX


def _asks_for_windows(requirement: Requirement) -> bool:
    if requirement.key == names.WINDOWS_BUILD_LABEL:
        return requirement.operator in ("In", "Exists")
    is_about_system = requirement.key in names.OS_LABELS and requirement.operator == "In"
    return is_about_system and any(value.lower() == WINDOWS for value in requirement.values)


def _hints(template: Template) -> Iterator[bool]:
    """A toleration is none: Linux agents tolerate everything."""
    spec = template.spec
    for options in (context["windowsOptions"] for context in template.contexts):
        # Charts for either system write `hostProcess: false` to meet a policy.
        yield any(options[name].text for name in options.names)
    yield WINDOWS in spec["runtimeClassName"].text
    for preferred in spec["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"]:
        yield any(map(_asks_for_windows, requirements_in(preferred["preference"])))
    for volume in spec["volumes"]:
        yield bool(_WINDOWS_PATH.match(volume["hostPath"]["path"].text))
    for container in template.containers:
        yield bool(_WINDOWS_PROGRAM.match(program_of(container["command"])))
        yield any(_WINDOWS_PATH.match(mount["mountPath"].text) for mount in container["volumeMounts"])


def program_of(command: Field) -> str:
    return next((word.text for word in command), "")
