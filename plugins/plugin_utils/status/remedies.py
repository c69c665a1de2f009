"""For the nodes of one finding, the commands that mend them, or else that show the cause."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence

from ...module_utils.cluster.rollout.removal import REMOVAL
from ...module_utils.cluster.rollout.waves import CONTROL_PLANE
from ..fleet.jobs import JOBS
from ..windows import layout
from .commands import Commands
from .rows import Row

_PLAYBOOKS = {job.title: job.playbook.removesuffix(".yml") for job in JOBS.values()}


def _hosts(rows: Sequence[Row]) -> list[str]:
    return [row.host.name for row in rows if row.host]


def _on(commands: Commands, playbook: str, rows: Sequence[Row]) -> list[str]:
    """Without a host to name, the playbook would take the whole fleet."""
    return [commands.playbook(playbook, _hosts(rows))] if _hosts(rows) else []


def describe(commands: Commands, rows: Sequence[Row]) -> list[str]:
    return [commands.kubectl("describe", "node", *(row.name for row in rows))] if rows else []


def converge(commands: Commands, rows: Sequence[Row]) -> list[str]:
    windows = [row for row in rows if row.is_windows]
    return _on(commands, "cluster", [row for row in rows if not row.is_windows]) + _on(
        commands, "join-windows", windows
    )


def repair(commands: Commands, rows: Sequence[Row]) -> list[str]:
    """A playbook can mend only a host that answers."""
    return converge(commands, [r for r in rows if r.reading]) + describe(commands, [r for r in rows if not r.reading])


def upgrade(commands: Commands, rows: Sequence[Row]) -> list[str]:
    return _on(commands, "upgrade-cluster", rows) + describe(commands, [row for row in rows if not row.host])


def resume(commands: Commands, rows: Sequence[Row]) -> list[str]:
    by_job, probed = defaultdict(list), []
    for row in rows:
        failure = (row.status.failure if row.status else None) or {}
        cordon = row.status.any_cordon if row.status else None
        by_job[str(failure.get("job") or (cordon and cordon.job) or (row.claim and row.claim.job))].append(row)
        probed += [row] if failure.get("probe") else []
    found = _on(commands, "verify", probed)
    for job, members in by_job.items():
        if job == REMOVAL and _hosts(members):
            found.append(commands.playbook("remove-node", (), "-e", json.dumps({"node": _hosts(members)})))
        elif job == JOBS["run_drained"].title and _hosts(members):
            found.append(commands.playbook("run-drained", _hosts(members), "-e", "kube_tasks=YOUR_FILE"))
        else:
            found += _on(commands, _PLAYBOOKS.get(job, "upgrade-cluster"), members)
    return found + describe(commands, [row for row in rows if not row.host])


def collect_logs(commands: Commands, rows: Sequence[Row]) -> list[str]:
    return _on(commands, "collect-logs", rows)


def ping(commands: Commands, rows: Sequence[Row]) -> list[str]:
    pools = {
        "ping": [r for r in rows if not r.is_windows],
        "ansible.windows.win_ping": [r for r in rows if r.is_windows],
    }
    return [commands.module(_hosts(members), module) for module, members in pools.items() if members]


def restart(commands: Commands, rows: Sequence[Row]) -> list[str]:
    return _on(commands, "reboot", rows)


def finish_updates(commands: Commands, rows: Sequence[Row]) -> list[str]:
    windows, linux = ([row for row in rows if row.is_windows == wanted] for wanted in (True, False))
    return _on(commands, "patch-windows", windows) + restart(commands, linux)


def uncordon(commands: Commands, rows: Sequence[Row]) -> list[str]:
    return [commands.kubectl("uncordon", *(row.name for row in rows))]


def maintenance(action: str, commands: Commands, rows: Sequence[Row]) -> list[str]:
    """For the first node only: the others may still be in a technician's hands."""
    variables = json.dumps({"node": _hosts(rows)[:1], "kube_maintenance": action})
    return [commands.playbook("maintenance", (), "-e", variables)] if _hosts(rows) else describe(commands, rows)


def renew_certificates(commands: Commands, rows: Sequence[Row]) -> list[str]:
    """For the whole fleet: no expired host works again without the others."""
    return [commands.playbook("renew-certificates")]


def list_certificates(commands: Commands, rows: Sequence[Row]) -> list[str]:
    return [commands.as_root(_hosts(rows), "kubeadm certs check-expiration")]


def free_space(commands: Commands, rows: Sequence[Row]) -> list[str]:
    linux, windows = _hosts([r for r in rows if not r.is_windows]), _hosts([r for r in rows if r.is_windows])
    return [
        *([commands.as_root(linux, "du -xhd1 /var/lib /var/log")] if linux else []),
        *([commands.module(windows, "ansible.windows.win_command", "-a", layout.PRUNE_IMAGES)] if windows else []),
    ]


def add_bitlocker(commands: Commands, rows: Sequence[Row]) -> list[str]:
    return [commands.module(_hosts(rows), "ansible.windows.win_feature", "-a", "name=BitLocker")]


def show_control_plane(commands: Commands, rows: Sequence[Row]) -> list[str]:
    return [commands.kubectl("describe", "pods", "--namespace=kube-system", "--selector=tier=control-plane")]


def find_cluster(commands: Commands, rows: Sequence[Row]) -> list[str]:
    if commands.kubeconfig:
        return [commands.kubectl("get", "--raw", "/readyz?verbose")]
    control_plane = [row for row in rows if row.pool == CONTROL_PLANE]
    return collect_logs(commands, [row for row in control_plane if row.reading]) or ping(commands, control_plane)


def look_again(commands: Commands, rows: Sequence[Row]) -> list[str]:
    return [commands.playbook("status")]
