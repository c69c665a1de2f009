"""Reads what the verdicts judge, from the API server and the host. It takes nothing from the collection."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tests.faults import leaks, tokens
from tests.faults.cases import REMOVAL, WINDOWS
from tests.faults.lanes import LEDGER, Lane
from tests.faults.verdicts import Ending
from tests.lab.api import Lab, is_ready
from tests.lab.disks import windows_password
from tests.lab.layout import LabFolder
from tests.lab.shell import LabError

_UNFINISHED = (
    *("c/k/switching", "c/k/join.json", "c/mixedfleet.kubeadm-staging", "c/etc/kubernetes/bootstrap-kubelet.conf"),
    *("etc/kubernetes/bootstrap-kubelet.conf", "var/lib/mixedfleet/before-upgrade"),
    *(f"var/lib/mixedfleet/{name}" for name in ("restore", "revival", "control-plane-change")),
)
_NOTES_OF_UNFINISHED_WORK = ("restore", "revival", "renewed", "control_plane_change")
_OF_A_LINUX_NODE = (
    *("etc/kubernetes/kubelet.conf", "etc/kubernetes/pki/ca.crt", "var/lib/kubelet/pki", "var/lib/mixedfleet"),
    *("opt/mixedfleet", "usr/local/bin/kubelet", "etc/systemd/system/kubelet.service"),
)
_STATE = "var/lib/mixedfleet/state.json"
_WINDOWS_PROCESSES = "from tests.lab.windows.system import processes; print(*(p.name for p in processes.running()))"


def _items(lab: Lab, path: str) -> list[Any]:
    return list(json.loads(lab.kubectl("get", "--raw", f"/api/v1/{path}"))["items"])


def _kubelet_runs(lane: Lane) -> bool:
    if lane.system == WINDOWS:
        return "kubelet" in lane.lab.exec(lane.host, "python3", "-c", _WINDOWS_PROCESSES).split()
    return lane.lab.exec(lane.host, "systemctl", "show", "--property=SubState", "--value", "kubelet") == "running\n"


def _leftovers(lane: Lane, job: str) -> list[str]:
    if job == REMOVAL and lane.system == WINDOWS:
        return sorted(lane.look_around() - lane.belongings)
    paths, file = (*_UNFINISHED, *(_OF_A_LINUX_NODE if job == REMOVAL else ())), lane.disk / _STATE
    state = json.loads(file.read_text()) if file.is_file() else {}
    notes = [f"{name} in {_STATE}" for name in _NOTES_OF_UNFINISHED_WORK if state.get(name)]
    return [*(path for path in paths if (lane.disk / path).exists()), *notes]


def ending(lane: Lane, job: str) -> Ending:
    lab, host = lane.lab, lane.host
    ledgers = _items(lab, f"namespaces/kube-system/configmaps?fieldSelector={LEDGER}")
    records = [json.loads(ledger["data"]["claims.json"]) for ledger in ledgers]
    claims = {name for record in records for name in record["claims"]}
    common: dict[str, Any] = {
        "kubelet_runs": _kubelet_runs(lane),
        "claimed": bool(claims & {host, "the control plane"}),
        "remembered": any(f'"{host}"' in json.dumps(record.get("progress")) for record in records),
        "tokens": tokens.names(lab, host),
        "leftovers": _leftovers(lane, job),
    }
    nodes = _items(lab, f"nodes?fieldSelector=metadata.name%3D{host}")
    if not nodes:
        return Ending(has_node=False, **common)
    pods = _items(lab, f"pods?fieldSelector=spec.nodeName%3D{host}")
    static = [pod for pod in pods if pod["metadata"].get("labels", {}).get("component", "").startswith("kube-")]
    daemons = [pod for pod in pods if "DaemonSet" in str(pod["metadata"].get("ownerReferences"))]
    images = {pod["spec"]["containers"][0]["image"].rpartition(":")[2] for pod in static}
    return Ending(
        has_node=True,
        ready=is_ready(nodes[0]),
        versions={nodes[0]["status"]["nodeInfo"]["kubeletVersion"], *images},
        network_pods=sum(map(is_ready, daemons)),
        cordoned=bool(nodes[0]["spec"].get("unschedulable")),
        annotations=list(nodes[0]["metadata"].get("annotations", {})),
        **common,
    )


def _journal(lab: Lab, host: str) -> tuple[str, bytes]:
    return f"the journal of {host}", lab.exec(host, "journalctl", "--output=cat", "--since=-20min").encode()


def _on_hosts(lane: Lane) -> Iterator[tuple[str, bytes]]:
    """etcd's own files are left out, since a token has to be stored there."""
    yield from leaks.files_below(*(lane.lab.disk("cp-1") / folder for folder in ("root", "tmp", "var/tmp", "var/log")))
    yield _journal(lane.lab, "cp-1")
    if lane.system != "cp":
        yield from leaks.files_below(lane.disk)
    if lane.system == WINDOWS:
        # The registry and the event logs. The account's own password has to be there too.
        state = LabFolder(lane.lab.path).host(lane.host).windows_state
        yield from (found for found in leaks.files_below(state) if not found[0].endswith("/machine.json"))
    else:
        yield _journal(lane.lab, lane.host)


def leaked(lane: Lane, token_secrets: Sequence[str], logs: Path) -> list[str]:
    secrets = {windows_password(LabFolder(lane.lab.path)): "the WinRM password"}
    secrets |= dict.fromkeys(token_secrets, "a bootstrap token")
    on_controller = leaks.find(secrets | leaks.PRIVATE_KEYS, leaks.files_below(logs, lane.scratch))
    return [f"secret: {finding}" for finding in (*on_controller, *leaks.find(secrets, _on_hosts(lane)))]


def keep_evidence(lane: Lane, folder: Path) -> None:
    """What explains a failed case, before its host is thrown away."""
    with contextlib.suppress(LabError, OSError):
        (folder / "node.txt").write_text(lane.lab.kubectl("describe", "node", lane.host))
    with contextlib.suppress(LabError, OSError):
        if lane.system == WINDOWS:
            script = "find /c -type f -printf '%s %p\\n'; find /c/var/log -name '*.log' -exec tail -v -n 40 {} +"
        else:
            script = "find /etc/kubernetes /opt /var/lib/mixedfleet -printf '%s %p\\n'; journalctl --lines=400"
        (folder / "host.txt").write_text(lane.lab.exec(lane.host, "sh", "-c", f"{script}; true"))
