"""Records every change to Nodes and pods on the lab's API server, and judges the record afterwards.

It imports nothing from the collection, so that it shares none of its mistakes.

    python -m tests.watcher record LAB FILE     until FILE.stop appears or the lab goes down
    python -m tests.watcher judge FILE --max-unavailable 1 --min-available 2
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import re
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tests.lab.api import Lab
from tests.lab.shell import LabError

# The label of the pods whose disruption budget is watched.
GUARDED_APP = "web"


@dataclasses.dataclass(frozen=True)
class Event:
    # etcd's revision, which orders events of all kinds.
    revision: int
    kind: str
    name: str
    gone: bool = False
    # For a Node its pool; for a pod what it is.
    role: str = ""
    minor: int = 0
    available: bool = False
    # A Node that is cordoned, or a pod that is being deleted.
    withdrawn: bool = False
    # Where a pod runs.
    node: str = ""


def event_from(kind: str, raw: dict[str, Any], gone: bool = False) -> Event:
    metadata, status = raw["metadata"], raw["status"]
    labels = metadata.get("labels", {})
    ready = any(item["type"] == "Ready" and item["status"] == "True" for item in status.get("conditions", []))
    if kind == "nodes":
        is_control_plane = "node-role.kubernetes.io/control-plane" in labels
        name, version = metadata["name"], status["nodeInfo"]["kubeletVersion"]
        role = "control-plane" if is_control_plane else status["nodeInfo"]["operatingSystem"]
        withdrawn = bool(raw["spec"].get("unschedulable"))
    else:
        name, version = f"{metadata['namespace']}/{metadata['name']}", raw["spec"]["containers"][0]["image"]
        role = labels.get("component") or labels.get("k8s-app") or labels.get("app", "")
        withdrawn = "deletionTimestamp" in metadata
    minor = re.search(r"v1\.(\d+)\.", version)
    revision, available = int(metadata["resourceVersion"]), ready and not withdrawn
    node = raw["spec"].get("nodeName", "")
    return Event(revision, kind, name, gone, role, int(minor[1]) if minor else 0, available, withdrawn, node)


class Watcher:
    def __init__(self, lab: Lab) -> None:
        self.events: list[Event] = []
        self._lab = lab
        self._stopping = threading.Event()
        self._streams: dict[str, subprocess.Popen[str]] = {}
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> Watcher:
        revisions = {kind: self._list(kind) for kind in ("nodes", "pods")}
        # The fleet as first seen counts as one state, whatever the order in which it came about.
        self.events = [dataclasses.replace(event, revision=0) for event in self.events]
        self._threads = [threading.Thread(target=self._follow, args=item) for item in revisions.items()]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        time.sleep(1)
        self._stopping.set()
        for thread in self._threads:
            while thread.is_alive():
                for stream in list(self._streams.values()):
                    stream.terminate()
                thread.join(0.5)

    def _list(self, kind: str) -> int:
        listing = json.loads(self._lab.kubectl("get", "--raw", f"/api/v1/{kind}"))
        revision = int(listing["metadata"]["resourceVersion"])
        present = [event_from(kind, item) for item in listing["items"]]
        missing = {event.name for event in self.events if event.kind == kind} - {event.name for event in present}
        self.events.extend([*present, *(Event(revision, kind, name, gone=True) for name in missing)])
        return revision

    def _follow(self, kind: str, revision: int) -> None:
        while not self._stopping.is_set():
            command = [
                f"{self._lab.path}/kubectl",
                "get",
                "--raw",
                f"/api/v1/{kind}?watch=1&resourceVersion={revision}",
            ]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as stream:
                self._streams[kind] = stream
                for line in stream.stdout or ():
                    change: dict[str, Any] = json.loads(line) if line.endswith("\n") else {"type": "ERROR"}
                    if change["type"] != "ERROR":
                        self.events.append(event_from(kind, change["object"], change["type"] == "DELETED"))
            # A restarted API server has forgotten the old revisions.
            while not self._stopping.wait(1):
                try:
                    revision = self._list(kind)
                    break
                # A host that goes down takes the files with it by which kubectl finds its way.
                except (LabError, OSError):
                    continue


def states(events: Iterable[Event]) -> Iterator[list[Event]]:
    """The cluster after each revision."""
    ordered = sorted(events, key=lambda event: event.revision)
    latest: dict[tuple[str, str], Event] = {}
    for event, following in zip(ordered, [*ordered[1:], None], strict=True):
        # A static pod's mirror is missing for a moment when it is replaced, while its API server still counts.
        if not (event.gone and "kube-apiserver" in event.name):
            latest[event.kind, event.name] = event
        if following is None or following.revision != event.revision:
            yield [found for found in latest.values() if not found.gone]


def violations(events: Iterable[Event], max_unavailable: int, min_available: int = 0) -> list[str]:
    found = set()
    for state in states(events):
        servers = [event.minor for event in state if event.role == "kube-apiserver"]
        for event in state:
            is_bound = event.kind == "nodes" or (event.role == "kube-proxy" and event.minor)
            if is_bound and not max(servers) - 3 <= event.minor <= min(servers):
                found.add(f"skew: {event.name} at 1.{event.minor} beside an API server at 1.{min(servers)}")
        down = Counter(event.role for event in state if event.kind == "nodes" and not event.available)
        for pool, count in down.items():
            if count > (1 if pool == "control-plane" else max_unavailable):
                found.add(f"unavailable: {count} {pool} nodes at once")
        serving = sum(event.role == GUARDED_APP and event.available for event in state)
        if serving < min_available:
            found.add(f"budget: only {serving} pods of {GUARDED_APP} were ready")
    return sorted(found)


def taken_out(events: Iterable[Event]) -> list[str]:
    """The nodes that were unavailable at some time, in the order in which they first were."""
    ordered = sorted(events, key=lambda event: event.revision)
    return list(dict.fromkeys(e.name for e in ordered if e.kind == "nodes" and not e.available and not e.gone))


def record(lab: Lab, file: Path) -> None:
    """FILE.started appears once the watch is on, and FILE when it is over."""
    stop = file.with_suffix(".stop")
    for stale in (file, stop):
        stale.unlink(missing_ok=True)
    with Watcher(lab) as watcher:
        file.with_suffix(".started").touch()
        while lab.is_running and not stop.exists():
            time.sleep(0.5)
    if lab.is_running:
        partial = file.with_suffix(".partial")
        partial.write_text(json.dumps([dataclasses.asdict(event) for event in watcher.events]))
        partial.rename(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    recording, judging = verbs.add_parser("record"), verbs.add_parser("judge")
    recording.add_argument("lab", type=Path)
    for verb in (recording, judging):
        verb.add_argument("file", type=Path)
    judging.add_argument("--max-unavailable", type=int, required=True)
    judging.add_argument("--min-available", type=int, required=True)
    given = parser.parse_args()
    if given.verb == "record":
        record(Lab(given.lab), given.file)
        return
    events = [Event(**fields) for fields in json.loads(given.file.read_text())]
    found = violations(events, given.max_unavailable, given.min_available)
    print(json.dumps({"violations": found, "taken_out": taken_out(events)}))


if __name__ == "__main__":
    main()
