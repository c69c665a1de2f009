"""kube_skew_check's arguments and result, for the module and for its action plugin."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Callable, Mapping

from ..errors import refuse_if_any
from ..records import dump
from . import skew
from .versions import Version

CONTROL_PLANE = ("apiservers", "controller_managers", "schedulers")
ARGUMENTS: dict[str, dict[str, Any]] = {
    "target_version": {"type": "raw"},
    **{option: {"type": "dict"} for option in (*CONTROL_PLANE, "nodes")},
}


def unreadable(params: Mapping[str, Any]) -> list[str]:
    problems = ["apiservers is empty. Name at least one, or leave it out."] if params["apiservers"] == {} else []
    written = {} if params["target_version"] in (None, "") else {"target_version": params["target_version"]}
    for option in CONTROL_PLANE:
        written.update({f"{host}: its entry in {option}": value for host, value in (params[option] or {}).items()})
    for name, node in (params["nodes"] or {}).items():
        if not isinstance(node, dict) or not node.get("kubelet") or set(node) - {"kubelet", "kube_proxy", "kubeadm"}:
            problems.append(f"{name}: a node is a mapping with kubelet, and optionally kube_proxy and kubeadm.")
        else:
            written.update({f"{name}: {key}": value for key, value in node.items() if value not in (None, "")})
    for subject, value in written.items():
        try:
            Version.parse(value)
        except ValueError as error:
            problems.append(f"{subject} {error}")
    return problems


def parsed(versions: Mapping[str, Any]) -> dict[str, Version]:
    return {key: Version.parse(value) for key, value in versions.items() if value}


def check(params: Mapping[str, Any], read_live_fleet: Callable[[], skew.FleetVersions] | None = None) -> dict[str, Any]:
    """The live fleet is read only when no API server is given."""
    refuse_if_any(unreadable(params))
    fleet = read_live_fleet() if read_live_fleet and not params["apiservers"] else skew.FleetVersions({})
    given: dict[str, Any] = {option: parsed(params[option]) for option in CONTROL_PLANE if params[option]}
    nodes = {name: skew.NodeVersions(**parsed(node)) for name, node in (params["nodes"] or {}).items()}
    fleet = replace(fleet, nodes={**fleet.nodes, **nodes}, **given)

    result: dict[str, Any] = {"changed": False}
    if params["target_version"]:
        target = Version.parse(params["target_version"])
        violations = skew.upgrade_violations(fleet, target)
        result["steps"] = [] if violations else skew.upgrade_steps(fleet, target)
    else:
        violations = skew.violations(fleet)
    if violations:
        result.update(failed=True, msg="\n".join(violation.message for violation in violations))
    return {**result, "violations": dump(violations)}
