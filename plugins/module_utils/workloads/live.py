"""Reads a cluster's nodes and workloads."""

from __future__ import annotations

from typing import Any, Iterator, Mapping, Sequence

from ..cluster.client import ApiError, Client
from ..cluster.nodes import read_nodes
from ..errors import refuse_if_any
from ..release.versions import Version
from .findings import shown
from .fleet import Fleet, RuntimeClass
from .policy_trials import refused_trials
from .templates import API_VERSIONS, Template, templates_in


def read_fleet(client: Client, trials: Sequence[str] = ()) -> Fleet:
    classes = client.items("/apis/node.k8s.io/v1/runtimeclasses")
    version = Version.parse_or_none(client.get("/version")["gitVersion"])
    return Fleet(
        nodes=read_nodes(client),
        runtime_classes={raw["metadata"]["name"]: RuntimeClass.from_api(raw) for raw in classes},
        version=version,
        has_gmsa_webhook=_has_gmsa_webhook(client),
        refused_trials=refused_trials(client, trials),
    )


def _has_gmsa_webhook(client: Client) -> bool | None:
    try:
        found = list(client.items("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"))
    except ApiError as error:
        # The rest of the check is of use to someone who may not read these.
        if error.reason != "Forbidden":
            raise
        return None
    return any("gmsa" in webhook["name"] for raw in found for webhook in raw.get("webhooks") or [])


def read_templates(client: Client, namespaces: Sequence[str] = ()) -> Iterator[Template]:
    """Each once, at the object that people edit. What an unknown controller made stands in for that controller."""
    present = {raw["metadata"]["name"] for raw in client.items("/api/v1/namespaces")} if namespaces else set()
    refuse_if_any(
        f"The cluster has no namespace '{shown(name)}'. Correct it." for name in namespaces if name not in present
    )
    owners_seen = set()
    for raw in _objects(client, namespaces):
        owner = next((item for item in raw["metadata"].get("ownerReferences") or [] if item.get("controller")), None)
        if _is_over(raw):
            continue
        if owner and owner["kind"] != "Node":
            if API_VERSIONS.get(owner["kind"]) == owner["apiVersion"] or owner["uid"] in owners_seen:
                continue
            owners_seen.add(owner["uid"])
        yield from templates_in(raw)


def _objects(client: Client, namespaces: Sequence[str]) -> Iterator[dict[str, Any]]:
    for scope in [f"namespaces/{name}/" for name in dict.fromkeys(namespaces)] or [""]:
        for kind, api_version in API_VERSIONS.items():
            root = "/api" if api_version == "v1" else "/apis"
            for raw in client.items(f"{root}/{api_version}/{scope}{kind.lower()}s"):
                yield {**raw, "apiVersion": api_version, "kind": kind}


def _is_over(raw: Mapping[str, Any]) -> bool:
    """Whether it will start no further pod. A pod that failed may have done so for a reason that the check knows."""
    status, metadata = raw.get("status") or {}, raw["metadata"]
    is_complete = any(
        item["type"] == "Complete" and item["status"] == "True" for item in status.get("conditions") or []
    )
    is_old_revision = raw["kind"] == "ReplicaSet" and "ownerReferences" in metadata and not raw["spec"].get("replicas")
    return "deletionTimestamp" in metadata or status.get("phase") == "Succeeded" or is_complete or is_old_revision
