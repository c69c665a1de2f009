"""What the API server rejects, as far as it has to do with a pod's system, privileges or placement."""

from __future__ import annotations

from typing import Iterator

from ..release.differences import API_KEEPS_USER_NAMESPACES
from ..release.versions import Version
from .accounts import bad_accounts
from .findings import REJECTED, Problem, shown
from .fleet import LINUX, WINDOWS, Fleet
from .linux_fields import linux_fields
from .placement import required_terms, requirement_flaw
from .shapes import mistyped
from .templates import API_VERSIONS, Template

_TAINT_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def rejections(template: Template, fleet: Fleet) -> Iterator[Problem]:
    if template.is_admitted:
        return
    yield from _kind(template)
    yield from mistyped(template)
    yield from _declared_system(template, fleet.version)
    for context in template.contexts:
        yield from bad_accounts(context["windowsOptions"])
    yield from _host_process(template)
    yield from _privileges(template)
    yield from _namespaces(template, fleet.version)
    yield from _runtime_class(template, fleet)
    yield from _tolerations(template)
    yield from _affinity(template)


def _kind(template: Template) -> Iterator[Problem]:
    if not template.is_custom:
        for key, right in (("apiVersion", API_VERSIONS[template.kind]), ("kind", template.kind)):
            if template.owner[key].text != right:
                yield Problem(key, REJECTED, f"The API server serves no such kind. Write {key}: {right}.")


def _declared_system(template: Template, version: Version | None) -> Iterator[Problem]:
    system = template.spec["os"]["name"]
    if system.text == WINDOWS:
        for field, rule in linux_fields(template):
            is_harmless = field.value == rule.harmless
            if not rule.is_dropped_by(version) and (rule.is_rejected_when_harmless or not is_harmless):
                even = ", whatever its value" if is_harmless else ""
                yield Problem(field.path, REJECTED, f"A Windows pod may not set {rule.name}{even}. {rule.fix}")
    elif system.text == LINUX:
        for options in (context["windowsOptions"] for context in template.contexts):
            if options.is_set:
                message = "A Linux pod may not set windowsOptions. Remove them, or set os.name to windows."
                yield Problem(options.path, REJECTED, message)
    elif isinstance(template.spec["os"].value, dict):
        yield Problem(system.path, REJECTED, "This names no system. Write windows or linux, in lower case.")


def _host_process(template: Template) -> Iterator[Problem]:
    of_pod, *of_containers = (context["windowsOptions"]["hostProcess"] for context in template.contexts)
    for own in of_containers:
        if of_pod.is_set and own.is_set and own.value != of_pod.value:
            yield Problem(own.path, REJECTED, "This differs from the pod's hostProcess. Set it on the pod alone.")
        elif template.is_host_process and not (own.is_true or of_pod.is_true):
            message = "Either every container is HostProcess or none is. Set hostProcess on the pod, or split the pod."
            yield Problem(own.path, REJECTED, message)
    network = template.spec["hostNetwork"]
    if template.is_host_process and not network.is_true:
        yield Problem(network.path, REJECTED, "A HostProcess pod uses the host's network. Set hostNetwork: true.")


def _privileges(template: Template) -> Iterator[Problem]:
    for container in template.containers:
        context = container["securityContext"]
        is_privileged, escalation = context["privileged"].is_true, context["allowPrivilegeEscalation"]
        is_admin = any(item.text == "CAP_SYS_ADMIN" for item in context["capabilities"]["add"])
        if escalation.value is False and (is_privileged or is_admin):
            message = "This cannot be false in a container that is privileged or has CAP_SYS_ADMIN. Remove one of them."
            yield Problem(escalation.path, REJECTED, message)
        for propagation in (mount["mountPropagation"] for mount in container["volumeMounts"]):
            if propagation.text == "Bidirectional" and not is_privileged:
                message = "Bidirectional needs a privileged container, which only Linux has. Remove it."
                yield Problem(propagation.path, REJECTED, message)


def _namespaces(template: Template, version: Version | None) -> Iterator[Problem]:
    spec = template.spec
    if spec["hostPID"].is_true and spec["shareProcessNamespace"].is_true:
        yield Problem(spec["shareProcessNamespace"].path, REJECTED, "This and hostPID exclude each other. Remove one.")
    if version and version not in API_KEEPS_USER_NAMESPACES:
        return
    if spec["hostUsers"].value is False:
        for shared in (spec[name] for name in ("hostNetwork", "hostPID", "hostIPC")):
            if shared.is_true:
                yield Problem(shared.path, REJECTED, "This and hostUsers: false exclude each other. Remove one.")
    else:
        for mount in (context["procMount"] for context in template.contexts[1:]):
            if mount.text == "Unmasked":
                yield Problem(mount.path, REJECTED, "Unmasked needs hostUsers: false, on Linux. Remove it.")


def _runtime_class(template: Template, fleet: Fleet) -> Iterator[Problem]:
    name, selector = template.spec["runtimeClassName"], template.spec["nodeSelector"]
    # The template itself is stored, so its owner looks healthy.
    outcome = "" if template.kind == "Pod" else ", so every pod of this template is rejected"
    if name.text in fleet.runtime_classes:
        for key, value in fleet.runtime_classes[name.text].node_selector.items():
            if key in selector.names and selector[key].text != value:
                cause = f"RuntimeClass {shown(name.text)} selects {shown(key)}={shown(value)}{outcome}"
                yield Problem(selector[key].path, REJECTED, f"{cause}. Remove this, or choose another class.")
    elif name.text and fleet.is_live:
        known = ", ".join(map(shown, sorted(fleet.runtime_classes)))
        fix = f"Create it, or name one of: {known}." if known else "Create it, or remove this."
        yield Problem(name.path, REJECTED, f"The cluster has no RuntimeClass {shown(name.text)}{outcome}. {fix}")


def _tolerations(template: Template) -> Iterator[Problem]:
    for toleration in template.spec["tolerations"]:
        operator, effect = toleration["operator"], toleration["effect"]
        if operator.text not in ("", "Equal", "Exists"):
            yield Problem(operator.path, REJECTED, "This is no operator of a toleration. Write Equal or Exists.")
        elif operator.text == "Exists" and toleration["value"].text:
            yield Problem(operator.path, REJECTED, "Exists takes no value. Write Equal, or remove the value.")
        elif operator.text != "Exists" and not toleration["key"].text:
            yield Problem(operator.path, REJECTED, "Only Exists needs no key. Name the taint's key.")
        if effect.text not in ("", *_TAINT_EFFECTS):
            yield Problem(effect.path, REJECTED, f"This is no effect. Write one of: {', '.join(_TAINT_EFFECTS)}.")
        elif toleration["tolerationSeconds"].is_set and effect.text != "NoExecute":
            yield Problem(effect.path, REJECTED, "Only NoExecute takes tolerationSeconds. Remove the seconds.")


def _affinity(template: Template) -> Iterator[Problem]:
    required = required_terms(template)
    if required.is_set and not required["nodeSelectorTerms"].value:
        yield Problem(
            required["nodeSelectorTerms"].path, REJECTED, "There is no term. Add one, or remove the affinity."
        )
    for term in required["nodeSelectorTerms"]:
        for expression in term["matchExpressions"]:
            flaw = requirement_flaw(expression)
            if flaw:
                yield flaw
