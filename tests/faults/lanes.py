"""A host, and the commands that a user would run for it."""

from __future__ import annotations

import json
import threading
from dataclasses import dataclass, field
from pathlib import Path

from tests.faults import tokens
from tests.faults.cases import CONTROL_PLANE, JOIN, REMOVAL, UPGRADE, WINDOWS
from tests.faults.runs import Listener, Run
from tests.lab.api import Lab, eventually
from tests.lab.layout import REPOSITORY
from tests.lab.shell import LabError, tail

# Users' own variables, set so that a broken node holds a lane up for a minute or two instead of five to thirty.
SETTINGS = {
    "kube_gate_timeout": 100,
    "kube_join_timeout": 150,
    "drain_timeout": 240,
    "kube_windows_reboot_timeout": 120,
    # Its peers would be the other lanes' hosts, which are being broken.
    "kube_probe_gate": False,
    "skip_confirmation": True,
}
LEDGER = "metadata.name=mixedfleet-rollout"
# Adding or removing a host rewrites every inventory.
_INVENTORIES = threading.Lock()


@dataclass
class Lane:
    lab: Lab
    host: str
    old: str
    new: str
    scratch: Path
    collection: Path = REPOSITORY
    # The last job that the host came through, or None if it is in no known state.
    reached: str | None = None
    # The files and services of a Windows host as it came, for the removal to put back.
    belongings: set[str] = field(default_factory=set)
    settings: dict[str, object] = field(default_factory=dict)

    @property
    def system(self) -> str:
        return self.host.partition("-")[0]

    @property
    def disk(self) -> Path:
        return self.lab.disk(self.host)

    @property
    def drive(self) -> str:
        """The folder of the disk that is the root of the host's own paths."""
        return "c" if self.system == WINDOWS else ""

    @property
    def has_kubeconfig(self) -> bool:
        return (self.disk / self.drive / "etc/kubernetes/kubelet.conf").is_file()

    def command(self, job: str) -> list[str]:
        # In the scratch folder, the runs' records are searched for secrets too.
        records = {"kube_report_dir": str(self.scratch / "reports")}
        variables = ["--extra-vars", json.dumps({**SETTINGS, **self.settings, **records})]
        if job == JOIN:
            # As the host's own variable, the older version is not taken for the cluster's.
            older = self.scratch / "older.yml"
            older.write_text(json.dumps({"all": {"hosts": {self.host: {"kube_version": self.old}}}}))
            playbook = "join-windows.yml" if self.system == WINDOWS else "cluster.yml"
            return [playbook, "--inventory", str(older), *variables]
        return {
            UPGRADE: ["upgrade-cluster.yml", "--limit", self.host, *variables],
            REMOVAL: ["remove-node.yml", "--extra-vars", f"node={self.host}", *variables],
            CONTROL_PLANE: ["upgrade-cluster.yml", "--extra-vars", f"kube_version={self.new}", *variables],
        }[job]

    def start(self, job: str, log: Path) -> Run:
        log.parent.mkdir(parents=True, exist_ok=True)
        view = self.lab if job == CONTROL_PLANE else self.lab.view_of(self.host)
        return Run(view, self.host, self.collection, self.command(job), self.scratch, log)

    def run_cleanly(self, job: str, log: Path, listener: Listener | None = None) -> None:
        play = self.start(job, log).see_through(listener or Listener())
        if play.code:
            raise LabError(f"{self.host}: the {job} failed with no fault. The end of {log}:\n{tail(play.output)}")
        self.reached = job

    def renew(self, restarts: bool = False) -> None:
        """Starts again from a new host."""
        self.discard()
        with _INVENTORIES:
            self.lab.add(self.host, guest=True, memory_disk=True)
        if self.system == WINDOWS:
            self.belongings = self.look_around()
            if not restarts:
                self.lab.fault(self.host, "no-reboot-needed")

    def look_around(self) -> set[str]:
        """The Containers feature stays after a removal, with its two services, and so may temporary files."""
        found = json.loads(self.lab.exec(self.host, "python3", "-m", "tests.lab.windows.system.inspect"))
        services = {name for name in found["services"] if name.lower() not in ("hns", "vmcompute")}
        files = {path for path in found["files"] if "\\Temp\\" not in path}
        networks = {network["Name"] for network in found["hns"]["networks"]}
        return {*services, *files, *found["firewall"], *networks, json.dumps(found["exclusions"])}

    def discard(self) -> None:
        """Leaves nothing of the host in the way of the other lanes."""
        self.reached = None
        if self.host not in self.lab.hosts():
            return
        self.lab.fault(self.host, "clear")
        with _INVENTORIES:
            self.lab.remove(self.host)
        self.lab.kubectl("delete", "node", self.host, "--ignore-not-found")
        self.lab.kubectl("delete", "pods", "--all-namespaces", f"--field-selector=spec.nodeName={self.host}", "--force")
        for name in tokens.names(self.lab, self.host):
            self.lab.kubectl("delete", "secret", name, "--namespace=kube-system", "--ignore-not-found")
        eventually(self._drop_claim)

    def _drop_claim(self) -> bool:
        """Otherwise the next host of this name would inherit it. The write fails if another came first."""
        for ledger in self.lab.get("configmaps", "--namespace=kube-system", f"--field-selector={LEDGER}")["items"]:
            record = json.loads(ledger["data"]["claims.json"])
            if record["claims"].pop(self.host, None):
                ledger["data"]["claims.json"] = json.dumps(record)
                self.lab.kubectl("replace", "--filename=-", stdin=json.dumps(ledger))
        return True
