"""What the API server admits, but a Windows node refuses or silently ignores."""

from __future__ import annotations

from typing import Iterator

from .. import names
from .fields import Field
from .findings import FAILS, IGNORED, Problem, shown
from .fleet import WINDOWS, Fleet
from .images import Image
from .linux_fields import linux_fields
from .mounts import PIPE, mount_problems
from .placement import Reach, windows_among
from .systems import program_of
from .templates import Template

_FLANNEL_BACKEND = "flannel.alpha.coreos.com/backend-type"
# The API server writes this into every volume that names no mode.
_DEFAULT_MODE = 0o644
_LINUX_VOLUMES = ("nfs", "iscsi", "fc", "cephfs", "rbd", "glusterfs")
_LINUX_SHELLS = ("sh", "bash", "/bin/sh", "/bin/bash", "/usr/bin/sh", "/usr/bin/bash", "/usr/bin/env")
_POWERSHELLS = ("powershell", "powershell.exe", "pwsh", "pwsh.exe")
_CONTAINER_ACCOUNTS = ("containeradministrator", "containeruser")


def on_windows(template: Template, reach: Reach, fleet: Fleet) -> Iterator[Problem]:
    yield from _linux_settings(template, fleet)
    yield from _pod_settings(template, fleet)
    for volume in template.spec["volumes"]:
        yield from _volume(volume)
    for container in template.containers:
        yield from _programs(template, container)
        yield from _account(template, container)
        yield from _devices(container)
        yield from mount_problems(template, container)
    if not template.is_host_process:
        yield from _host_ports(template, reach, fleet)


def _linux_settings(template: Template, fleet: Fleet) -> Iterator[Problem]:
    for field, rule in linux_fields(template):
        if field.value == rule.harmless:
            continue
        if rule.fails_on_the_node and not rule.is_dropped_by(fleet.version):
            yield Problem(field.path, FAILS, f"A Windows node refuses a pod that sets {rule.name}. {rule.fix}")
        else:
            yield Problem(field.path, IGNORED, f"{rule.name} has no effect on Windows. {rule.fix}")


def _pod_settings(template: Template, fleet: Fleet) -> Iterator[Problem]:
    network, dns = template.spec["hostNetwork"], template.spec["dnsPolicy"]
    if network.is_true and not template.is_host_process:
        message = "The pod gets an address of the pod network all the same. Remove it, or use a HostProcess pod."
        yield Problem(network.path, IGNORED, message)
    if dns.text == "ClusterFirstWithHostNet":
        fix = (
            "a HostProcess pod uses the host's resolver" if template.is_host_process else "ClusterFirst is the default"
        )
        yield Problem(dns.path, IGNORED, f"Windows does not support this policy. Remove it: {fix}.")
    label = template.pod["metadata"]["labels"][names.OS_LABEL]
    if label.is_set and label.text != WINDOWS:
        message = "A node refuses a pod that is labelled with another system than its own. Write windows, or remove it."
        yield Problem(label.path, FAILS, message)
    for options in (context["windowsOptions"] for context in template.contexts):
        name = options["gmsaCredentialSpecName"]
        if name.text and not options["gmsaCredentialSpec"].is_set and fleet.has_gmsa_webhook is False:
            message = (
                "Only the gMSA webhook turns this name into credentials, and the cluster has none. "
                "Install the webhook, or put the credential spec's JSON into gmsaCredentialSpec."
            )
            yield Problem(name.path, IGNORED, message)


def _volume(volume: Field) -> Iterator[Problem]:
    for kind in _LINUX_VOLUMES:
        if volume[kind].is_set:
            message = (
                f"A Windows node cannot mount {kind}. Use a CSI driver that supports Windows, such as that for SMB."
            )
            yield Problem(volume[kind].path, FAILS, message)
    medium, host_path = volume["emptyDir"]["medium"], volume["hostPath"]
    if medium.text == "Memory":
        yield Problem(medium.path, IGNORED, "Windows has no tmpfs, so the files are written to disk. Remove it.")
    elif medium.text.startswith("HugePages"):
        yield Problem(medium.path, FAILS, "Windows containers have no huge pages. Remove it.")
    if host_path["type"].text in ("BlockDevice", "CharDevice") and not host_path["path"].text.startswith(PIPE):
        yield Problem(host_path["type"].path, FAILS, "Windows has no device files. Remove the volume.")
    sources = [volume[kind] for kind in ("configMap", "secret", "downwardAPI", "projected")]
    projected = [source[kind] for source in volume["projected"]["sources"] for kind in source.names]
    modes = [source["defaultMode"] for source in sources]
    modes += [item["mode"] for source in sources + projected for item in source["items"]]
    for mode in modes:
        if mode.value not in (None, _DEFAULT_MODE):
            message = "File modes have no effect on Windows. Remove it; to forbid writing, mount with readOnly."
            yield Problem(mode.path, IGNORED, message)


def _programs(template: Template, container: Field) -> Iterator[Problem]:
    image = Image.parse(container["image"].text)
    if image.is_linux:
        yield Problem(
            container["image"].path,
            FAILS,
            f"{shown(container['image'].text)} is built for Linux alone, and all of a pod's containers run on one "
            "system. Use a Windows image, or move the container to a pod of its own.",
        )
    # A HostProcess container also finds the host's programs.
    if not image.is_base or template.is_host_process:
        return
    actions = [container[probe] for probe in ("startupProbe", "livenessProbe", "readinessProbe")]
    actions += [container["lifecycle"][hook] for hook in ("postStart", "preStop")]
    for command in (container["command"], *(action["exec"]["command"] for action in actions)):
        program = program_of(command).lower()
        if program in _LINUX_SHELLS:
            yield Problem(command.path, FAILS, f"The image has no {program}. Use cmd /c, or PowerShell on Server Core.")
        elif program in _POWERSHELLS and image.repository.endswith("nanoserver"):
            yield Problem(command.path, FAILS, "Nano Server has no PowerShell. Use cmd /c, or a Server Core image.")


def _account(template: Template, container: Field) -> Iterator[Problem]:
    user = template.effective(container, "windowsOptions", "runAsUserName")
    non_root = template.effective(container, "runAsNonRoot")
    if template.is_host_process:
        if user.text.lower() in _CONTAINER_ACCOUNTS:
            message = "The host has no such account. Name NT AUTHORITY\\Local service, or a local group of the host."
            yield Problem(user.path, FAILS, message)
        if non_root.is_true:
            message = "This does not limit a HostProcess container. Remove it, and choose a weaker runAsUserName."
            yield Problem(non_root.path, IGNORED, message)
    elif non_root.is_true and user.text.lower() == _CONTAINER_ACCOUNTS[0]:
        message = (
            "With runAsNonRoot, no container starts as ContainerAdministrator. Run as ContainerUser, or remove it."
        )
        yield Problem(non_root.path, FAILS, message)


def _devices(container: Field) -> Iterator[Problem]:
    if container["volumeDevices"].value:
        message = "Windows cannot attach a raw block device. Use volumeMode: Filesystem, and volumeMounts."
        yield Problem(container["volumeDevices"].path, FAILS, message)
    for amounts in (container["resources"][kind] for kind in ("requests", "limits")):
        for name in amounts.names:
            if name.startswith("hugepages-") and amounts[name].value not in (0, "0"):
                message = "No Windows node offers huge pages, so the pod stays Pending. Remove it."
                yield Problem(amounts[name].path, FAILS, message)


def _host_ports(template: Template, reach: Reach, fleet: Fleet) -> Iterator[Problem]:
    backends = {node.annotations.get(_FLANNEL_BACKEND) for node in windows_among(reach.selected)}
    if fleet.is_live and "vxlan" not in backends:
        return
    for port in (item["hostPort"] for container in template.containers for item in container["ports"]):
        if port.value:
            message = "With Flannel's VXLAN, a Windows node opens no host port. Use a Service of type NodePort."
            yield Problem(port.path, IGNORED, message)
