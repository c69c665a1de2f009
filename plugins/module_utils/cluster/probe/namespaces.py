"""Each probe has a namespace of its own, so that no run ever deletes from under another."""

from __future__ import annotations

import json
from typing import Any, Mapping

from ... import names
from ...stamps import created
from ..client import ApiError, Client
from ..rollout.session import Session
from .settings import ProbeSettings
from .state import Setup

_PATH = "/api/v1/namespaces"
_OWNER = names.PREFIX + "probe-run"
# For the dials, the logs, and an API server that is slow.
_SPARE_SECONDS = 1800


def lifetime(settings: ProbeSettings) -> int:
    """No probe takes longer."""
    return settings.kube_probe_pull_timeout + 4 * settings.kube_probe_timeout + _SPARE_SECONDS


def create(session: Session, setup: Setup) -> str:
    """Also deletes what ended runs left. The name is no chance, so a call that is repeated finds the same namespace."""
    others = list(session.client.items(_PATH, labelSelector=names.PROBE_LABEL))
    session.caller.ask_after(
        {_owner(raw).get("run", "") for raw in others if "deletionTimestamp" not in raw["metadata"]}
    )

    by_name = {raw["metadata"]["name"]: raw for raw in others}
    stem, number = f"{names.PROBE_NAMESPACE_PREFIX}{setup.token}", setup.namespaces_used + 1
    while "deletionTimestamp" in by_name.get(f"{stem}-{number}", {}).get("metadata", ()):
        number += 1
    name = f"{stem}-{number}"
    own = by_name.pop(name, None) or session.client.create(_PATH, _namespace(name, session, setup))
    for other, raw in by_name.items():
        is_over = created(raw) + _owner(raw).get("seconds", float("inf")) < created(own)
        is_dead = session.caller.alive.get(_owner(raw).get("run", "")) is False
        is_ours = other.startswith(names.PROBE_NAMESPACE_PREFIX)
        if (is_over or is_dead) and is_ours and "deletionTimestamp" not in raw["metadata"]:
            delete(session.client, other)
            session.changed = True
    setup.namespaces_used = number
    return name


def delete(client: Client, name: str) -> None:
    """With a grace period, the pods of a node that is down would keep the namespace for ever."""
    client.delete(f"{_PATH}/{name}/pods?gracePeriodSeconds=0")
    try:
        client.delete(f"{_PATH}/{name}")
    except ApiError as error:
        if error.reason != "Conflict":  # It is being deleted already.
            raise


def exists(client: Client, name: str) -> bool:
    return client.find(f"{_PATH}/{name}") is not None


def _namespace(name: str, session: Session, setup: Setup) -> dict[str, Any]:
    labels = {
        names.PROBE_LABEL: "true",
        names.MANAGED_BY_LABEL: names.COLLECTION,
        "pod-security.kubernetes.io/enforce": "restricted",
    }
    owner = {"run": session.caller.run, "holder": session.caller.holder, "seconds": lifetime(setup.settings)}
    metadata = {"name": name, "labels": labels, "annotations": {_OWNER: json.dumps(owner)}}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def _owner(raw: Mapping[str, Any]) -> dict[str, Any]:
    """Empty for a namespace that is not as we wrote it, which is then left alone."""
    try:
        owner = json.loads((raw["metadata"].get("annotations") or {}).get(_OWNER, ""))
        return {"run": str(owner["run"]), "seconds": int(owner["seconds"])}
    except (ValueError, KeyError, TypeError):
        return {}
