"""Server-side apply that writes only what differs, so that a rerun sends no write."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any, Callable, Iterator, Mapping, Sequence, TypeVar

from .. import names
from ..errors import Refusal
from ..merging import merged
from .client import ApiError, Client

# Comparing with the live object cannot show a field that was dropped from a definition. This digest does.
_DIGEST = names.PREFIX + "applied"
_HIDDEN = {"data": "(hidden)", "stringData": "(hidden)"}
# `kubectl apply` gives a conflict without its reason.
_LOST_RACE = re.compile(r"\((Conflict|AlreadyExists)\)|the object has been modified")
# Each race has a winner, so this many runs can write side by side.
_MOST_RACES = 50

Result = TypeVar("Result")


@dataclass(frozen=True)
class Change:
    wanted: dict[str, Any]
    live: dict[str, Any] | None

    @property
    def title(self) -> str:
        metadata = self.wanted["metadata"]
        return f"{self.wanted['kind']} {'/'.join(filter(None, [metadata.get('namespace'), metadata['name']]))}"

    def diff(self) -> dict[str, str]:
        before = "" if self.live is None else _shown(projection(self.live, self.wanted))
        return {"before_header": self.title, "after_header": self.title, "before": before, "after": _shown(self.wanted)}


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
    digest = hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()[:16]
    return merged(definition, {"metadata": {"annotations": {_DIGEST: digest}}})


def despite_races(attempt: Callable[[], Result]) -> Result:
    """Tries again for as long as another writer, such as another job slice, is quicker."""
    for dummy in range(_MOST_RACES):
        try:
            return attempt()
        except ApiError as error:
            if not _LOST_RACE.search(error.message):
                raise
            cause = error.message
    raise Refusal(f"Another writer was quicker {_MOST_RACES} times: {cause}\nLet it end, then run again.")


def differences(client: Client, objects: Sequence[dict[str, Any]]) -> list[Change]:
    if not objects:
        return []
    answer = client.run("get", "--ignore-not-found", "--output=json", "-f", "-", stdin=_as_list(objects))
    found = {_identity(item): item for item in _items(answer)}
    changes = [Change(wanted, _counterpart(wanted, found)) for wanted in objects]
    return [change for change in changes if projection(change.live, change.wanted) != change.wanted]


def apply(client: Client, changes: Sequence[Change]) -> list[Change]:
    """Returns the changes that the server found to be real."""
    if not changes:
        return []
    options = ["--server-side", "--force-conflicts", f"--field-manager={names.FIELD_MANAGER}", "--output=json"]
    objects = _as_list([change.wanted for change in changes])
    answer = despite_races(lambda: client.run("apply", *options, "-f", "-", stdin=objects))
    applied = {_identity(item): item for item in _items(answer)}
    return [change for change in changes if _revision(change.live) != _revision(_counterpart(change.wanted, applied))]


def swap(client: Client, path: str, change: Change) -> bool:
    """For a definition that was worked out from the live object: it fails if anyone has written since that was read.

    Server-side apply cannot demand that an object is still absent. Returns whether the change was real.
    """
    manager = f"?fieldManager={names.FIELD_MANAGER}"
    if change.live is None:
        written = client.create(path.rpartition("/")[0] + manager, change.wanted)
    else:
        written = client.replace(path + manager, merged(change.live, change.wanted))
    return _revision(written) != _revision(change.live)


def patch(client: Client, change: Change) -> None:
    """Changes some fields of an object that belongs to somebody else."""
    wanted, metadata = change.wanted, change.wanted["metadata"]
    group, dummy, version = wanted["apiVersion"].rpartition("/")
    kind = f"{wanted['kind']}.{version}.{group}" if group else wanted["kind"]
    options = ["--type=merge", f"--namespace={metadata.get('namespace', 'default')}"]
    client.run("patch", kind, metadata["name"], *options, "--patch", json.dumps(wanted))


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


def _as_list(objects: Sequence[Mapping[str, Any]]) -> str:
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


def _items(answer: str) -> Iterator[dict[str, Any]]:
    if answer.strip():
        document = json.loads(answer)
        yield from document["items"] if document["kind"] == "List" else [document]


def _identity(item: Mapping[str, Any]) -> tuple[str, str, str]:
    return item["kind"], item["metadata"].get("namespace", ""), item["metadata"]["name"]


def _counterpart(wanted: Mapping[str, Any], found: Mapping[tuple[str, str, str], Any]) -> Any:
    kind, namespace, name = _identity(wanted)
    return found.get((kind, namespace, name)) or found.get((kind, "", name)) or found.get((kind, "default", name))


def _revision(item: Mapping[str, Any] | None) -> str | None:
    return item["metadata"]["resourceVersion"] if item else None


def _shown(item: Mapping[str, Any]) -> str:
    hidden = {key: text for key, text in _HIDDEN.items() if key in item and item.get("kind") == "Secret"}
    return json.dumps({**item, **hidden}, indent=2, sort_keys=True) + "\n"
