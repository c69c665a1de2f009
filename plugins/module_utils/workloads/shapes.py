"""The types of the fields that the rules read. A rule skips a mistyped field, so it is reported here."""

from __future__ import annotations

from typing import Any, Iterator

from .fields import Field
from .findings import REJECTED, Problem, shown
from .templates import Template

_EVERY_KEY = "*"
_WINDOWS_OPTIONS = {"gmsaCredentialSpec": str, "gmsaCredentialSpecName": str, "hostProcess": bool, "runAsUserName": str}
_EITHER_CONTEXT = {
    **dict.fromkeys(("appArmorProfile", "seLinuxOptions", "seccompProfile"), dict),
    **dict.fromkeys(("runAsUser", "runAsGroup"), int),
    "runAsNonRoot": bool,
    "windowsOptions": _WINDOWS_OPTIONS,
}
_CONTAINER = {
    "image": str,
    "securityContext": {
        **_EITHER_CONTEXT,
        **dict.fromkeys(("allowPrivilegeEscalation", "privileged", "readOnlyRootFilesystem"), bool),
        "capabilities": dict,
        "procMount": str,
    },
    "volumeMounts": [{"mountPath": str}],
}
_REQUIREMENTS = [{"key": str, "operator": str, "values": [str]}]
_POD = {
    **dict.fromkeys(("containers", "initContainers", "ephemeralContainers"), (_CONTAINER,)),
    **dict.fromkeys(("hostIPC", "hostNetwork", "hostPID", "hostUsers", "shareProcessNamespace"), bool),
    **dict.fromkeys(("nodeName", "runtimeClassName"), str),
    "affinity": {
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {
                "nodeSelectorTerms": [{"matchExpressions": _REQUIREMENTS, "matchFields": _REQUIREMENTS}]
            }
        }
    },
    "nodeSelector": {_EVERY_KEY: str},
    "os": {"name": str},
    "securityContext": {**_EITHER_CONTEXT, "fsGroup": int, "supplementalGroups": [int], "sysctls": [dict]},
    "tolerations": [dict.fromkeys(("effect", "key", "operator", "value"), str)],
    "volumes": [dict],
}
_DEMANDS = {
    dict: "must be a mapping. Write it as `key: value` pairs.",
    list: "must be a list. Begin each item with a dash.",
    str: "must be text. Put it in quotes.",
    int: "must be a whole number. Write it without quotes; an account's name goes in windowsOptions.runAsUserName.",
    bool: "must be true or false. Write it without quotes.",
}


def mistyped(template: Template) -> Iterator[Problem]:
    yield from _mistyped(template.spec, _POD)
    yield from _misplaced(template)


def _mistyped(field: Field, shape: Any) -> Iterator[Problem]:
    wanted = shape if isinstance(shape, type) else dict if isinstance(shape, dict) else list
    if not field.is_set:
        return
    if not isinstance(field.value, wanted) or (wanted is int and isinstance(field.value, bool)):
        yield Problem(field.path, REJECTED, f"This {_DEMANDS[wanted]}")
    elif isinstance(shape, dict):
        for name in field.names:
            if name in shape or _EVERY_KEY in shape:
                yield from _mistyped(field[name], shape.get(name) or shape[_EVERY_KEY])
    elif not isinstance(shape, type):
        for item in field:
            yield from _mistyped(item, shape[0])


def _misplaced(template: Template) -> Iterator[Problem]:
    """kubectl has the API server reject unknown fields. Other clients drop them, which is no better."""
    for holder in (template.spec, *template.containers):
        context = holder["securityContext"]
        if "windowsOptions" in holder.names:
            yield Problem(holder["windowsOptions"].path, REJECTED, "No such field. Move it into securityContext.")
        for name in context.names:
            if name in _WINDOWS_OPTIONS:
                yield Problem(context[name].path, REJECTED, "No such field. Move it into windowsOptions.")
        for name in context["windowsOptions"].names:
            if name not in _WINDOWS_OPTIONS:
                message = f"No such field. Write one of: {', '.join(_WINDOWS_OPTIONS)}."
                yield Problem(context["windowsOptions"][shown(name)].path, REJECTED, message)
