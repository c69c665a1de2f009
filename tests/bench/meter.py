"""Runs a playbook on the lab, and counts what it cost."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Sequence
from pathlib import Path

from tests.bench.audit import AuditLog, listing, reads_and_writes
from tests.bench.memory import PeakMemory
from tests.bench.samples import Sample
from tests.lab import cgroups
from tests.lab.api import Lab, Play
from tests.lab.layout import LabFolder
from tests.lab.shell import LabError, tail

FORKS = 25


class Meter:
    def __init__(self, lab: Lab, logs: Path, counts_requests: bool) -> None:
        """Counting the API's requests takes a restart of its server."""
        self._lab, self._logs, self._audit = lab, logs, AuditLog(lab) if counts_requests else None
        logs.mkdir(parents=True, exist_ok=True)

    def run(
        self, job: str, side: str, hosts: Sequence[str], command: Sequence[str], with_memory: bool = False
    ) -> tuple[Sample, Play]:
        """Sampling the memory costs the run a little processor time."""
        log = self.next_log(f"{job} {side} {len(hosts)}")
        calls, requests = self._lab.calls(), self._winrm_requests(hosts)
        position = self._audit.position() if self._audit else []
        start = time.monotonic()
        with self._lab.start_playbook(*command, f"--forks={FORKS}") as process, log.open("w", buffering=1) as output:
            self._share_cores(process.pid)
            memory = PeakMemory(process.pid)
            try:
                with memory if with_memory else contextlib.nullcontext():
                    for line in process.stdout or ():
                        output.write(f"{time.monotonic() - start:7.2f} {line}")
                    code, seconds = process.wait(), time.monotonic() - start
            finally:
                process.terminate()
        play = Play(code, re.sub(r"(?m)^ *[\d.]+ ", "", log.read_text()))
        if code:
            raise LabError(f"ansible-playbook exited with {code}. The end of {log}:\n{tail(play.output)}")
        reads = writes = None
        if self._audit:
            events = self._audit.since(position)
            log.with_suffix(".requests").write_text(listing(events))
            reads, writes = reads_and_writes(events)
        calls_now, requests_now = self._lab.calls(), self._winrm_requests(hosts)
        sample = Sample(
            job,
            side,
            len(hosts),
            seconds,
            processes=max(calls_now[host] - calls[host] for host in hosts),
            winrm_requests=max(requests_now[host] - requests[host] for host in hosts),
            api_reads=reads,
            api_writes=writes,
            peak_mib=memory.mib if with_memory else None,
        )
        return sample, play

    def next_log(self, title: str) -> Path:
        name = re.sub(r"\W+", "-", title)
        return self._logs / f"{len(list(self._logs.glob('*.log'))) + 1:03}-{name}.log"

    def _share_cores(self, pid: int) -> None:
        """Make the controller one more host. Ansible spins while all forks are busy, which would take a whole core."""
        for group in cgroups.child(LabFolder(self._lab.path), "controller"):
            (group / "cgroup.procs").write_text(str(pid))

    def _winrm_requests(self, hosts: Sequence[str]) -> dict[str, int]:
        folder = LabFolder(self._lab.path)
        tallies = {host: folder.name_host(host).windows_state / "winrm-requests" for host in hosts}
        return {host: tally.stat().st_size if tally.exists() else 0 for host, tally in tallies.items()}
