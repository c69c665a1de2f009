"""Server-side apply that writes only what differs, so that a rerun sends no write."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Callable, Dict, Iterable, Mapping, Sequence, TypeVar
from urllib.parse import urlencode

from .. import names
from ..errors import Refusal, refuse_if_any
from ..merging import merged
from .client import APPLY_PATCH, ApiError, Client
from .resources import Resources

_HIDDEN = {"data": "(hidden)", "stringData": "(hidden)"}
_LAST_APPLIED = "f:kubectl.kubernetes.io/last-applied-configuration"
# Each race has a winner, so this many runs can write side by side.
_MOST_RACES = 50

Result = TypeVar("Result")
ByPath = Mapping[str, Dict[str, Any]]


@dataclass(frozen=True)
class Change:
    path: str
    wanted: dict[str, Any]
    live: dict[str, Any] | None
    is_deletion: bool = False

    @property
    def title(self) -> str:
        metadata = self.wanted["metadata"]
        title = f"{self.wanted['kind']} {'/'.join(filter(None, [metadata.get('namespace'), metadata['name']]))}"
        return f"the deletion of {title}" if self.is_deletion else title

    def diff(self) -> dict[str, str]:
        before = "" if self.live is None else _shown(projection(self.live, self.wanted))
        after = "" if self.is_deletion else _shown(self.wanted)
        return {"before_header": self.title, "after_header": self.title, "before": before, "after": after}


def projection(live: Any, wanted: Any) -> Any:
    """The live value without the fields that the definition does not mention, such as the server's defaults."""
    if isinstance(wanted, Mapping) and isinstance(live, Mapping):
        # The server leaves empty values out.
        return {
            key: projection(live[key], item) if key in live else item
            for key, item in wanted.items()
            if key in live or not item
        }
    if isinstance(wanted, list) and isinstance(live, list):
        return [projection(*pair) for pair in zip(live, wanted)] + live[len(wanted) :]
    return live


def stamped(definition: Mapping[str, Any]) -> dict[str, Any]:
    """Comparing with the live object cannot show a field that was dropped from a definition. This digest does."""
    digest = hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()[:16]
    return merged(definition, {"metadata": {"annotations": {names.APPLIED_ANNOTATION: digest}}})


def despite_races(attempt: Callable[[], Result]) -> Result:
    """Tries again for as long as another writer, such as another job slice, is quicker."""
    for dummy in range(_MOST_RACES):
        try:
            return attempt()
        except ApiError as error:
            if error.code != 409:
                raise
            cause = error.message
    raise Refusal(f"Another writer was quicker {_MOST_RACES} times: {cause}\nLet it end, then run again.")


def differences(client: Client, objects: Sequence[dict[str, Any]], known: ByPath | None = None) -> list[Change]:
    """Objects that are `known` are not read again."""
    paths, known = list(map(Resources(client).path_of, objects)), known or {}
    live = {**known, **_listed(client, {path: item for path, item in zip(paths, objects) if path not in known})}
    changes = [Change(path, wanted, live.get(path) or client.find(path)) for path, wanted in zip(paths, objects)]
    return [change for change in changes if projection(change.live, change.wanted) != change.wanted]


def read_ours(client: Client, collections: Iterable[str]) -> ByPath:
    """A collection that the cluster does not serve is empty."""
    query, found = urlencode({"labelSelector": names.OURS_SELECTOR}), {}
    for collection in collections:
        listing = client.find(f"{collection}?{query}") or {}
        for item in listing.get("items") or ():
            typed = {"apiVersion": listing["apiVersion"], "kind": listing["kind"][: -len("List")], **item}
            found[f"{collection}/{item['metadata']['name']}"] = typed
    return found


def leftovers(ours: ByPath, families: Sequence[Mapping[str, str]], kept: Sequence[dict[str, Any]]) -> list[Change]:
    """Those that are not `kept`. A family is a `collection` outside any namespace, and a name's `prefix`."""
    wanted, found = {(item["kind"], item["metadata"]["name"]) for item in kept}, []
    starts = tuple(f"{family['collection']}/{family['prefix']}" for family in families)
    for path, item in ours.items():
        kind, name = item["kind"], item["metadata"]["name"]
        if path.startswith(starts) and (kind, name) not in wanted:
            named = {"kind": kind, "metadata": {"name": name}}
            found.append(Change(path, named, named, is_deletion=True))
    return found


def unwanted(client: Client, objects: Sequence[dict[str, Any]]) -> list[Change]:
    """The deletions of those that exist, and are ours."""
    found = []
    for path, named in zip(map(Resources(client).path_of, objects), objects):
        live = client.find(path)
        if live and (live["metadata"].get("labels") or {}).get(names.MANAGED_BY_LABEL) == names.COLLECTION:
            found.append(Change(path, named, live, is_deletion=True))
    return found


def apply(client: Client, changes: Sequence[Change]) -> list[Change]:
    """Returns the changes that the server found to be real. An object that is refused does not stop the others."""
    real, refusals = [], []
    for change in changes:
        try:
            if _revision(despite_races(partial(_apply, client, change))) != _revision(change.live):
                real.append(change)
        except ApiError as error:
            refusals.append(f"The cluster refused {change.title}: {error.message}")
    refuse_if_any(refusals)
    return real


def swap(client: Client, change: Change) -> bool:
    """For a definition that was worked out from the live object: it fails if anyone has written since that was read.

    Server-side apply cannot demand that an object is still absent. Returns whether the change was real.
    """
    if change.live is None:
        written = client.create(change.path.rpartition("/")[0], change.wanted)
    else:
        written = client.replace(change.path, merged(change.live, change.wanted))
    return _revision(written) != _revision(change.live)


def try_pod(client: Client, daemonset: Mapping[str, Any]) -> None:
    """Admission accepts a DaemonSet whose pods it then refuses, so ask it about one pod."""
    metadata, template = daemonset["metadata"], daemonset["spec"]["template"]
    pod = merged(template, {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": metadata["name"] + "-"}})
    try:
        client.create(f"/api/v1/namespaces/{metadata['namespace']}/pods?dryRun=All", pod)
    except ApiError as error:
        raise Refusal(
            f"The cluster would refuse the pods of DaemonSet {metadata['namespace']}/{metadata['name']}: "
            f"{error.message}\nExempt the namespace {metadata['namespace']} from that policy, then run again."
        ) from None


def _listed(client: Client, objects: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """By path. Objects of one kind that share a label take one request, however many they are."""
    collections = defaultdict(list)
    for path, item in objects.items():
        collections[path.rpartition("/")[0]].append(item)
    found = {}
    for collection, (first, *others) in collections.items():
        shared = [
            f"{key}={value}"
            for key, value in (first["metadata"].get("labels") or {}).items()
            if all((other["metadata"].get("labels") or {}).get(key) == value for other in others)
        ]
        for item in client.items(collection, labelSelector=",".join(shared)) if others and shared else ():
            path = f"{collection}/{item['metadata']['name']}"
            if path in objects:
                found[path] = {"apiVersion": first["apiVersion"], "kind": first["kind"], **item}
    return found


def _apply(client: Client, change: Change) -> dict[str, Any]:
    options = {"fieldManager": names.FIELD_MANAGER, "force": "true", "fieldValidation": "Strict"}
    applied = client.patch(change.path, change.wanted, APPLY_PATCH, **options)
    managers = _with_kubectls_fields(applied)
    if not managers:
        return applied
    client.patch(change.path, {"metadata": {"resourceVersion": _revision(applied), "managedFields": managers}})
    return client.patch(change.path, change.wanted, APPLY_PATCH, **options)


def _with_kubectls_fields(item: Mapping[str, Any]) -> list[dict[str, Any]]:
    """What an earlier `kubectl apply` set becomes ours, so that it goes unless the definition has it too.

    `kubectl apply --server-side` does the same. Gives the new managedFields, or nothing if there was no such apply.
    """
    entries = item["metadata"].get("managedFields") or []
    kubectls = [
        entry
        for entry in entries
        if entry["operation"] == "Update"
        and _LAST_APPLIED in entry["fieldsV1"].get("f:metadata", {}).get("f:annotations", {})
    ]
    if not kubectls:
        return []
    ours = [entry for entry in entries if (entry["manager"], entry["operation"]) == (names.FIELD_MANAGER, "Apply")]
    joined = {**reduce(merged, kubectls + ours), "manager": names.FIELD_MANAGER, "operation": "Apply"}
    return [joined, *(entry for entry in entries if entry not in kubectls + ours)]


def _revision(item: Mapping[str, Any] | None) -> str | None:
    return item["metadata"]["resourceVersion"] if item else None


def _shown(item: Mapping[str, Any]) -> str:
    hidden = {key: text for key, text in _HIDDEN.items() if key in item and item.get("kind") == "Secret"}
    return json.dumps({**item, **hidden}, indent=2, sort_keys=True) + "\n"
