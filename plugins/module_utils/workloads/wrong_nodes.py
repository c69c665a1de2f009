"""Pods that could land on the wrong system or the wrong Windows build, or can land nowhere.

Without a cluster, only that is reported which is wrong whether or not the Windows nodes are tainted.
"""

from __future__ import annotations

from typing import Iterator

from .. import names
from ..cluster.nodes import Node
from ..release.releases import SERVER_BUILDS
from ..wording import listed
from .findings import FAILS, NOTE, UNSTEERED, Problem, shown
from .fleet import LINUX, WINDOWS, Fleet, RuntimeClass
from .images import Image, build_of_label, release_name, runs_on
from .placement import Reach, required_terms, systems_of, windows_among
from .templates import Template

_SELECT_WINDOWS = f"the nodeSelector {names.OS_LABEL}: windows"


def linux_steering(template: Template, reach: Reach, fleet: Fleet) -> Iterator[Problem]:
    strays = windows_among(reach.open)
    if reach.systems == {WINDOWS}:
        message = "This selects only Windows nodes, which refuse a pod whose os.name is linux. Correct one of them."
        yield Problem(_selecting_field(template), FAILS, message)
    elif strays and not _is_steered_by_the_unknown(template, fleet):
        where = f"Windows ({_names(strays)})" if fleet.is_live else "Windows"
        cause = "it tolerates their taints" if all(node.taints for node in strays) else "no taint keeps it off"
        yield Problem(
            template.spec["nodeSelector"].path,
            UNSTEERED,
            f"It could land on nodes that run {where}: nothing selects Linux, and {cause}. "
            f"Add the nodeSelector {names.OS_LABEL}: linux, or windows if it is built for that.",
        )


def windows_steering(template: Template, reach: Reach, fleet: Fleet) -> Iterator[Problem]:
    if not windows_among(reach.conceivable):
        yield Problem(_selecting_field(template), FAILS, _why_no_windows_node_could_match(reach))
        return
    candidates = reach.selected if fleet.is_live else reach.conceivable
    is_unsteered = LINUX in systems_of(candidates) and not _is_steered_by_the_unknown(template, fleet)
    if is_unsteered and not reach.placement.is_bound:
        aside = ", and the scheduler does not read os.name" if template.spec["os"].is_set else ""
        yield Problem(
            template.spec["nodeSelector"].path,
            UNSTEERED,
            f"This Windows pod could land on Linux: nothing selects Windows{aside}. "
            f"Add runtimeClassName: windows, or {_SELECT_WINDOWS}.",
        )
    if _is_steered_by_the_unknown(template, fleet):
        return
    if fleet.is_live:
        yield from _nowhere(template, reach, fleet)
    elif reach.placement.obstacles(windows_among(reach.conceivable)[0]):
        message = (
            f"Unless node_taints says otherwise, Windows nodes have the taint {names.WINDOWS_TAINT}, which this pod "
            "does not tolerate. Add the toleration, or runtimeClassName: windows."
        )
        yield Problem(template.spec["tolerations"].path, NOTE, message)


def _why_no_windows_node_could_match(reach: Reach) -> str:
    if reach.conceivable:
        return f"This selects only Linux nodes, where a Windows pod cannot run. Use {_SELECT_WINDOWS}."
    return (
        f"It can land nowhere: no node can match this. A Windows node has {names.OS_LABEL}=windows in lower case, "
        f"kubernetes.io/arch=amd64, and a {names.WINDOWS_BUILD_LABEL} such as 10.0.20348. Select by those values."
    )


def _nowhere(template: Template, reach: Reach, fleet: Fleet) -> Iterator[Problem]:
    present, selected = windows_among(fleet.nodes or []), windows_among(reach.selected)
    if selected and not windows_among(reach.open):
        taints = min((reach.placement.obstacles(node) for node in selected), key=len)
        yield Problem(
            template.spec["tolerations"].path,
            FAILS,
            f"It can land on no Windows node, because it does not tolerate the taint {' or '.join(taints)}. "
            "Add the toleration, or a runtimeClassName that brings it.",
        )
    # Vendors ship a DaemonSet for each kind of node, whether the cluster has that kind or not.
    elif not selected and template.kind != "DaemonSet":
        unmet = [
            shown(f"{item.key} {item.operator} {', '.join(item.values)}".strip())
            for item in reach.placement.requirements
            if not any(item.holds_for({**node.labels, "metadata.name": node.name}) for node in present)
        ]
        cause = f"no Windows node meets {'; '.join(dict.fromkeys(unmet)) or 'all of its selectors at once'}"
        fix = "Change the selectors, or add such a node."
        if not present:
            cause, fix = "the cluster has no Windows node", "Join one with join-windows.yml."
        yield Problem(_selecting_field(template), FAILS, f"It can land nowhere: {cause}. {fix}")


def build_mismatches(template: Template, reach: Reach, fleet: Fleet) -> Iterator[Problem]:
    runtime = fleet.runtime_classes.get(template.spec["runtimeClassName"].text, RuntimeClass())
    # A HostProcess container runs nothing of its base image.
    if template.is_host_process or _has_unknown_class(template, fleet):
        return
    nodes = windows_among(reach.open) or windows_among(reach.selected)
    if not fleet.is_live:
        nodes = windows_among(reach.conceivable)
    hosts = fitting = set(filter(None, map(_build, nodes)))
    for image in (container["image"] for container in template.containers):
        build = Image.parse(image.text).build
        if build is None or not hosts:
            continue
        own = {host for host in hosts if runs_on(build, host, is_hyperv=runtime.is_hyperv)}
        subject = f"{shown(image.text)} is built on Windows {release_name(build)}"
        if not own:
            message = f"{subject}, but the nodes that the pod can land on run {_releases(hosts)}. {_tag_for(hosts)}"
            yield Problem(image.path, FAILS, message)
        elif not own & fitting:
            message = f"{subject}, and no node runs both it and the pod's other images. {_tag_for(fitting)}"
            yield Problem(image.path, FAILS, message)
        else:
            if fleet.is_live and fitting - own:
                unfit = [node for node in nodes if _build(node) in fitting - own]
                advice = _wrong_build(unfit, min(own & fitting), runtime)
                yield Problem(image.path, UNSTEERED, f"{subject}, {advice}")
            fitting = own & fitting


def _wrong_build(unfit: list[Node], right: int, runtime: RuntimeClass) -> str:
    # A build's own class would end a pod's Hyper-V isolation.
    has_class = right in SERVER_BUILDS and not runtime.is_hyperv
    by_class = f"runtimeClassName: windows-{SERVER_BUILDS[right]}, or " if has_class else ""
    return (
        f"but the pod could land on {_names(unfit)}, where that cannot start. "
        f"Use {by_class}the nodeSelector {names.WINDOWS_BUILD_LABEL}: 10.0.{right}."
    )


def _tag_for(builds: set[int]) -> str:
    years = [SERVER_BUILDS[build] for build in sorted(builds) if build in SERVER_BUILDS]
    image = f"an image built on {' or '.join(f'ltsc{year}' for year in years)}" if years else "an image of that build"
    return f"Use {image}, or select a node of the image's own build."


def _build(node: Node) -> int | None:
    return build_of_label(node.labels.get(names.WINDOWS_BUILD_LABEL, ""))


def _releases(builds: set[int]) -> str:
    return " or ".join(map(release_name, sorted(builds)))


def _names(nodes: list[Node]) -> str:
    return listed(node.name for node in nodes)


def _has_unknown_class(template: Template, fleet: Fleet) -> bool:
    name = template.spec["runtimeClassName"].text
    return bool(name) and name not in fleet.runtime_classes


def _is_steered_by_the_unknown(template: Template, fleet: Fleet) -> bool:
    return _has_unknown_class(template, fleet) or (not fleet.is_live and template.spec["nodeName"].is_set)


def _selecting_field(template: Template) -> str:
    spec = template.spec
    selector = spec["nodeSelector"]
    # A selector of the system alone is rarely the one to change.
    narrowing = selector if set(selector.names) - set(names.OS_LABELS) else None
    fields = (spec["nodeName"], narrowing, required_terms(template), spec["runtimeClassName"])
    return next((field for field in fields if field and field.value), selector).path
