"""The jobs of a running fleet: how each gets work to do, its command, and what it promises."""

from __future__ import annotations

import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tests.faults import facts
from tests.faults.labs import OLD, run_cleanly, variables
from tests.faults.promises import Facts, Promise
from tests.integration import debs
from tests.lab.api import Lab
from tests.lab.shell import write

_WORKERS = ("linux-1", "win-1")
_REASON = "a new disk"
_IN_SERVICE = Promise({"cordon": False, "time of maintenance": None}, kept=["kubelet version"])
_REPLACED = "/var/lib/mixedfleet/replaced-*"


def _with(values: Facts, *, new: Sequence[str] = (), once: str = "") -> Promise:
    return replace(_IN_SERVICE, values={**_IN_SERVICE.values, **values}, new=[*new, *filter(None, [once])], once=once)


class Job:
    # Whether every host must have had pods under a budget moved off it, and whether it stays out of service.
    drains, leaves_out = True, False
    # The hosts that are NotReady by design, until `follow_up`.
    downed: Sequence[str] = ()

    def __init__(self, lab: Lab, files: Path) -> None:
        """`files` is the operator's own folder on the controller."""
        self.lab, self.files = lab, files

    @property
    def hosts(self) -> Sequence[str]:
        return _WORKERS

    def command(self) -> list[str]:
        raise NotImplementedError

    def promise(self, host: str) -> Promise:
        raise NotImplementedError

    def read(self, host: str) -> Facts:
        """Besides the facts of its Node."""
        return {}

    def set_up(self) -> None:
        """Gives the job work, before the pods under a budget are there."""

    def begin(self) -> None:
        """The same, once they are."""

    def follow_up(self) -> None:
        """What the job tells its operator to run next."""

    def tidy(self) -> None:
        """Leaves every node in service, for the next."""

    def _limit(self) -> str:
        return f"--limit={','.join(self.hosts)}"


def _maintenance(action: str) -> list[str]:
    reason: Mapping[str, str] = {"kube_maintenance_reason": _REASON} if action == "start" else {}
    return ["maintenance.yml", variables(node=",".join(_WORKERS), kube_maintenance=action, **reason)]


class MaintenanceStart(Job):
    leaves_out = True

    def command(self) -> list[str]:
        return _maintenance("start")

    def promise(self, host: str) -> Promise:
        values = {
            "cordon": True,
            "reason for maintenance": _REASON,
            "list of pods to evict": [],
            "note of a whole drain": True,
        }
        return Promise(values, new=["time of maintenance"], once="time of maintenance")

    def read(self, host: str) -> Facts:
        return {"list of pods to evict": facts.evictable_pods(self.lab, host)}

    def tidy(self) -> None:
        run_cleanly(self.lab, *_maintenance("end"))


class MaintenanceEnd(Job):
    drains = False

    def command(self) -> list[str]:
        return _maintenance("end")

    def promise(self, host: str) -> Promise:
        return _with({"reason for maintenance": None}, new=["cordon"])

    def set_up(self) -> None:
        run_cleanly(self.lab, *_maintenance("start"))


class RunDrained(Job):
    def command(self) -> list[str]:
        return ["run-drained.yml", self._limit(), variables(kube_tasks=str(self.files / "tasks.yml"))]

    def promise(self, host: str) -> Promise:
        return _with({"state as the tasks found it": ["cordoned=true,pods=0"]}, once="count of the tasks' runs")

    def set_up(self) -> None:
        get, node = f"{self.lab.path}/kubectl get", "{{ kube_host.node_name }}"
        note = self.files / "{{ inventory_hostname }}"
        cordon = f"$({get} node {node} --output=jsonpath={{.spec.unschedulable}})"
        pods = f"$({get} pods --field-selector=spec.nodeName={node} --output=name | wc -l)"
        scripts = {
            "Note the state of the node": f'echo "cordoned={cordon},pods={pods}" >>{note}.states',
            "Do the work": f"sleep 2; echo done >>{note}.runs",
        }
        tasks = [
            {"name": name, "ansible.builtin.shell": script, "delegate_to": "localhost"}
            for name, script in scripts.items()
        ]
        write(self.files / "tasks.yml", json.dumps(tasks))
        for host in self.hosts:
            write(self.files / f"{host}.states", "")
            write(self.files / f"{host}.runs", "")

    def read(self, host: str) -> Facts:
        states, runs = ((self.files / f"{host}.{kind}").read_text().split() for kind in ("states", "runs"))
        return {"state as the tasks found it": sorted(set(states)), "count of the tasks' runs": len(runs)}


class Reboot(Job):
    @property
    def hosts(self) -> Sequence[str]:
        return [*self.lab.hosts("cp"), *_WORKERS]

    def command(self) -> list[str]:
        return ["reboot.yml", self._limit()]

    def promise(self, host: str) -> Promise:
        return _with({}, once="boot ID")

    def read(self, host: str) -> Facts:
        return facts.of_boot(self.lab, host)


class PatchLinux(Job):
    @property
    def hosts(self) -> Sequence[str]:
        return [*self.lab.hosts("cp")[-1:], "linux-1"]

    def command(self) -> list[str]:
        return ["patch-linux.yml", self._limit()]

    def promise(self, host: str) -> Promise:
        values = {"version of the package": "2", "need of a restart": False, "dpkg's complaint": ""}
        return replace(_with(values, once="boot ID"), kept=["kubelet version", "runtime", "apt's preferences"])

    def set_up(self) -> None:
        for host in self.hosts:
            debs.offer_update(self.lab, host, postinst=f"sleep 3; {debs.ASKS_FOR_A_RESTART}")

    def read(self, host: str) -> Facts:
        return {
            **facts.of_boot(self.lab, host),
            "version of the package": debs.version_on(self.lab, host),
            "dpkg's complaint": self.lab.exec(host, "sh", "-c", "dpkg --audit; true"),
            "runtime": self.lab.exec(host, "containerd", "--version"),
            "apt's preferences": self.lab.exec(host, "sh", "-c", "apt-mark showhold; ls /etc/apt/preferences.d"),
        }


class PatchWindows(Job):
    @property
    def hosts(self) -> Sequence[str]:
        return self.lab.hosts("win")

    def command(self) -> list[str]:
        return ["patch-windows.yml"]

    def promise(self, host: str) -> Promise:
        return _with({"list of updates": ["KB9000001"], "need of a restart": False}, once="boot ID")

    def set_up(self) -> None:
        for host in self.hosts:
            self.lab.fault(host, "updates")

    def read(self, host: str) -> Facts:
        return facts.of_boot(self.lab, host)

    def tidy(self) -> None:
        for host in self.hosts:
            self.lab.fault(host, "clear")


class RollBack(Job):
    def command(self) -> list[str]:
        return ["roll-back.yml", variables(node=",".join(self.hosts))]

    def promise(self, host: str) -> Promise:
        values = {"cordon": False, "kubelet version": f"v{OLD}", "kubelet's configuration": self._settings[host]}
        return Promise(values, new=["kubelet version"], kept=["count of downloads"], once="kubelet version")

    def set_up(self) -> None:
        self._settings = {host: facts.kubelet_settings(self.lab, host) for host in self.hosts}
        run_cleanly(self.lab, "upgrade-cluster.yml", self._limit())

    def read(self, host: str) -> Facts:
        return {
            "kubelet's configuration": facts.kubelet_settings(self.lab, host),
            "count of downloads": facts.downloads(self.lab, host),
        }


class OnTheControlPlane(Job):
    drains = False

    @property
    def hosts(self) -> Sequence[str]:
        return self.lab.hosts("cp")


class RenewCertificates(OnTheControlPlane):
    def command(self) -> list[str]:
        return ["renew-certificates.yml"]

    def promise(self, host: str) -> Promise:
        new = [*facts.RENEWED, "process of kube-controller", "process of kube-scheduler"]
        promise = _with({"use of the certificate on its disk": True}, new=new, once="served certificate")
        return replace(promise, kept=["pki/ca.crt"])

    def read(self, host: str) -> Facts:
        return facts.of_certificates(self.lab, host)


class BackupEtcd(OnTheControlPlane):
    """One snapshot is kept, so that each run after the first also prunes."""

    @property
    def hosts(self) -> Sequence[str]:
        return ["cp-1"]

    def command(self) -> list[str]:
        return [
            "backup-etcd.yml",
            variables(etcd_backup_retention_count=1, etcd_backup_fetch_dir=str(self.files / "copies")),
        ]

    def promise(self, host: str) -> Promise:
        counts = {"count of snapshot folders": 1, "count of copy folders": 1, "copy of the newest": True}
        always = {"damaged snapshot": None, "damaged copy": None}
        return replace(_with(counts, new=["newest snapshot"]), always=always)

    def read(self, host: str) -> Facts:
        found = {
            **facts.of_snapshots(self.lab.disk(host) / "var/backups", "snapshot"),
            **facts.of_snapshots(self.files / "copies", "copy"),
        }
        return {**found, "copy of the newest": found["newest copy"] == found["newest snapshot"]}


class RestoreEtcd(OnTheControlPlane):
    def command(self) -> list[str]:
        return ["restore-etcd.yml", variables(etcd_snapshot="latest")]

    def promise(self, host: str) -> Promise:
        values = {"list of ConfigMaps": [self._before], "jump of the revision": True, "replaced data's copy": True}
        return _with(values)

    def _note(self, name: str) -> None:
        note = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {"campaign": "restore"}}}
        self.lab.kubectl("create", "--filename=-", stdin=json.dumps(note))

    def begin(self) -> None:
        self.downed = self.hosts[1:]
        self._before, self._after = (f"{moment}-{secrets.token_hex(8)}" for moment in ("before", "after"))
        self._note(self._before)
        run_cleanly(self.lab, "backup-etcd.yml")
        self.lab.kubectl("delete", "configmap", self._before)
        self._note(self._after)
        self._revision = facts.of_config_maps(self.lab)[1]

    def read(self, host: str) -> Facts:
        names, revision = facts.of_config_maps(self.lab)
        search = f"grep --recursive --files-with-matches --no-messages {self._after} {_REPLACED}; true"
        return {
            "list of ConfigMaps": names,
            # etcd's guide bumps it by a thousand million.
            "jump of the revision": revision >= self._revision + 10**9,
            "replaced data's copy": "/member/" in self.lab.exec(host, "sh", "-c", search),
        }

    def follow_up(self) -> None:
        run_cleanly(self.lab, "cluster.yml", "--limit=kube_control_plane")

    def tidy(self) -> None:
        self.lab.kubectl("delete", "configmaps", "--selector=campaign")
        for host in self.hosts:
            self.lab.exec(host, "sh", "-c", f"rm -rf {_REPLACED}")


# The quickest first, so that a campaign that is cut short has shown the most.
JOBS: dict[str, type[Job]] = {
    "backup-etcd": BackupEtcd,
    "maintenance-start": MaintenanceStart,
    "maintenance-end": MaintenanceEnd,
    "run-drained": RunDrained,
    "renew-certificates": RenewCertificates,
    "restore-etcd": RestoreEtcd,
    "patch-windows": PatchWindows,
    "roll-back": RollBack,
    "patch-linux": PatchLinux,
    "reboot": Reboot,
}
