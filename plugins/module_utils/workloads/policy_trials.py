"""What the collection's admission policy refuses. The API server is asked, so exemptions and `warn` count as they are.

It is asked about a made-up template with one setting and the pod's placement, so nothing else of a manifest leaves the
controller.
"""

from __future__ import annotations

import json
from typing import Any, Iterable, Iterator, Mapping
from urllib.parse import quote

from .. import names
from ..cluster.admission import policy
from ..cluster.client import ApiError, Client
from .fields import Field
from .findings import REJECTED, Problem, shown
from .fleet import LINUX, WINDOWS, Fleet
from .templates import Template

_PLACEMENT = ("os", "nodeName", "nodeSelector", "affinity", "tolerations", "runtimeClassName")


def trials_for(template: Template, system: str) -> Iterator[tuple[Field, str]]:
    """Each setting that the policy may refuse to a pod for that system, with the question to ask about it."""
    # A Linux DaemonSet is admitted, and kept off Windows nodes afterwards.
    if not template.namespace or (system == LINUX and template.kind == "DaemonSet"):
        return
    placement = {key: template.spec[key].value for key in _PLACEMENT} if system == LINUX else {"os": {"name": WINDOWS}}
    switches = (context["windowsOptions"]["hostProcess"] for context in template.contexts)
    switch = next((found for found in switches if found.is_true), None)
    if switch is not None and system != LINUX:
        spec = {"hostNetwork": True, "securityContext": {"windowsOptions": {"hostProcess": True}}}
        yield switch, json.dumps([template.namespace, {**placement, **spec}])
    for path in (volume["hostPath"]["path"] for volume in template.spec["volumes"]):
        if path.text:
            volumes = [{"name": "trial", "hostPath": {"path": path.text}}]
            yield path, json.dumps([template.namespace, {**placement, "volumes": volumes}])


def trials_in(templates: Iterable[Template], manifests: Iterable[Mapping[str, Any]]) -> list[str]:
    """Leaves out the namespaces that the manifests themselves exempt."""
    namespaces = (Field(manifest)["metadata"] for manifest in manifests if manifest.get("kind") == "Namespace")
    exempt = {
        item["name"].text for item in namespaces if item["labels"][policy.POD_SECURITY_LABEL].text == "privileged"
    }
    judged = (item for item in templates if item.namespace not in exempt)
    return sorted(
        {trial for item in judged for system in (LINUX, WINDOWS) for dummy, trial in trials_for(item, system)}
    )


def refused_trials(client: Client, trials: Iterable[str]) -> list[str]:
    return [trial for trial in trials if _is_refused(client, *json.loads(trial))]


def _is_refused(client: Client, namespace: str, settings: Mapping[str, Any]) -> bool:
    spec = {"containers": [{"name": "trial", "image": "trial"}], **settings}
    path = f"/api/v1/namespaces/{quote(namespace, safe='', errors='replace')}/podtemplates?dryRun=All"
    try:
        client.create(path, {"metadata": {"generateName": "trial-"}, "template": {"spec": spec}})
    except ApiError as error:
        # Any other refusal, such as of a namespace that is yet to be made, says nothing about the manifest.
        return f"ValidatingAdmissionPolicy '{policy.NAME}'" in error.message
    return False


def refusals(template: Template, system: str, fleet: Fleet) -> Iterator[Problem]:
    fix = f"Add the nodeSelector {names.OS_LABEL}: linux" if system == LINUX else "Remove it"
    for field, trial in trials_for(template, system) if fleet.refused_trials else ():
        if trial in fleet.refused_trials:
            label = f"{policy.POD_SECURITY_LABEL}=privileged"
            yield Problem(
                field.path,
                REJECTED,
                f"This can give control of a Windows node, so the admission policy {policy.NAME} refuses it. "
                f"{fix}, or run: kubectl label namespace {shown(template.namespace)} {label} --overwrite",
            )
