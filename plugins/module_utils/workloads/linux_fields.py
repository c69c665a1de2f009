"""The fields that mean something on Linux alone."""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple

from ..release import differences
from ..release.versions import Version
from .fields import Field
from .templates import Template


class LinuxField(NamedTuple):
    name: str
    # What to do in its place, as the end of a sentence.
    instead: str = ""
    # The value that asks for nothing. The API server rejects it too, unless it cannot tell it from none.
    harmless: Any = None
    is_rejected_when_harmless: bool = True
    # Set where older API servers drop the field unseen.
    kept_by: differences.Releases | None = None
    fails_on_the_node: bool = False

    @property
    def fix(self) -> str:
        return f"Remove it{self.instead}."

    def is_dropped_by(self, version: Version | None) -> bool:
        return version is not None and self.kept_by is not None and version not in self.kept_by


_HOST_PROCESS = "; for access to the host, use a HostProcess pod"
_ACCOUNT = ", and name an account such as ContainerUser in windowsOptions.runAsUserName"
_POD = (
    LinuxField("hostPID", _HOST_PROCESS, harmless=False, is_rejected_when_harmless=False),
    LinuxField("hostIPC", _HOST_PROCESS, harmless=False, is_rejected_when_harmless=False),
    LinuxField("hostUsers", harmless=True, kept_by=differences.API_KEEPS_USER_NAMESPACES),
    LinuxField("shareProcessNamespace", harmless=False),
    LinuxField(
        "resources",
        ", and set resources on each container",
        harmless={},
        kept_by=differences.API_KEEPS_POD_RESOURCES,
        fails_on_the_node=True,
    ),
)
_EITHER_CONTEXT = (
    LinuxField("appArmorProfile"),
    LinuxField("seLinuxOptions", harmless={}),
    LinuxField("seccompProfile"),
    LinuxField("runAsUser", _ACCOUNT),
    LinuxField("runAsGroup"),
)
_POD_CONTEXT = (
    *_EITHER_CONTEXT,
    LinuxField("fsGroup"),
    LinuxField("fsGroupChangePolicy"),
    LinuxField("seLinuxChangePolicy", kept_by=differences.API_KEEPS_SELINUX_CHANGE_POLICY),
    LinuxField("supplementalGroups", harmless=[]),
    LinuxField("supplementalGroupsPolicy", kept_by=differences.API_KEEPS_SUPPLEMENTAL_GROUPS_POLICY),
    LinuxField("sysctls", harmless=[], is_rejected_when_harmless=False, fails_on_the_node=True),
)
_CONTAINER_CONTEXT = (
    *_EITHER_CONTEXT,
    LinuxField("allowPrivilegeEscalation", harmless=True),
    LinuxField("capabilities", harmless={}),
    LinuxField("privileged", _HOST_PROCESS, harmless=False),
    LinuxField("procMount", harmless="Default"),
    LinuxField("readOnlyRootFilesystem", "; volumes can still be mounted with readOnly", harmless=False),
)


def linux_fields(template: Template) -> Iterator[tuple[Field, LinuxField]]:
    """Those that the template sets."""
    pod_context, *container_contexts = template.contexts
    places: list[tuple[Field, tuple[LinuxField, ...]]] = [(template.spec, _POD), (pod_context, _POD_CONTEXT)]
    for holder, rules in places + [(context, _CONTAINER_CONTEXT) for context in container_contexts]:
        yield from ((holder[rule.name], rule) for rule in rules if holder[rule.name].is_set)
