"""Brings a case's fault about at its moment, sees that it struck, and ends it."""

from __future__ import annotations

import errno
import threading

from tests.faults import landmarks, tokens
from tests.faults.cases import API_AWAY, Case
from tests.faults.lanes import Lane
from tests.faults.outages import Outage
from tests.faults.runs import Listener, Run
from tests.lab.shell import wait_until

_LAB_FAULTS = {
    "connection-dropped": "unreachable",
    "reply-lost": "reply-lost",
    "disk-full": "disk-full",
    "download-cut": "download-cut",
    "download-corrupt": "download-corrupt",
    "kubelet-crashing": "crashing-kubelet",
    "new-kubelet-crashing": "bad-kubelet",
}
# These can make a Node NotReady whatever the product does.
HARMFUL = ("power-lost", "disk-full", "kubelet-crashing")
# From the strike until the fault is mended, unless the run ends first.
_BRIEF_SECONDS, _LONG_SECONDS = 2, 30


class Injection(Listener):
    def __init__(self, lane: Lane, case: Case, outage: Outage | None) -> None:
        # When the fault was set: "before", "inside", or "after" a step that ended with its landmark unseen.
        self.moment = ""
        self._lane, self._case, self._outage = lane, case, outage
        self._struck = False
        self._step_ended, self._run_ended = threading.Event(), threading.Event()
        self._lurking: threading.Thread | None = None
        self._holding: threading.Thread | None = None

    def begin(self, run: Run, name: str, on_host: bool) -> None:
        if name != self._case.step:
            return
        if self._case.landmark:
            before = landmarks.mark(self._lane.disk / self._case.landmark)
            self._lurking = threading.Thread(target=self._lurk, args=(run, before))
            self._lurking.start()
        else:
            self._set(run, "before")

    def end(self, name: str, status: str) -> None:
        if self._lurking:
            self._step_ended.set()
            self._lurking.join()

    def finish(self) -> bool:
        """Call when the run has ended. Mends the fault, and tells whether it struck."""
        self.end("", "")
        self._run_ended.set()
        if self._holding:
            self._holding.join()
        if self._outage:
            if not self.moment:
                self._outage.attend()
            self._outage.await_end()
        return self._struck

    def _lurk(self, run: Run, before: landmarks.Mark) -> None:
        file = self._lane.disk / self._case.landmark
        while landmarks.mark(file) == before and not self._step_ended.wait(0.01):
            pass
        self._set(run, "after" if self._step_ended.is_set() else "inside")

    def _set(self, run: Run, moment: str) -> None:
        lab, host, fault = self._lane.lab, self._lane.host, self._case.fault
        if not run.is_running:
            return
        self.moment = moment
        if fault in ("controller-killed", "parent-killed"):
            run.kill(with_workers=fault == "controller-killed")
            self._struck = True
        elif fault == "token-expired":
            self._struck = tokens.expire(lab, host)
        elif fault == API_AWAY and self._outage:
            self._outage.attend()
            self._struck = self._outage.struck
        else:
            if fault == "power-lost":
                lab.stop(host)
            else:
                lab.fault(host, _LAB_FAULTS[fault])
            if fault == "kubelet-crashing" and self._lane.has_kubeconfig:
                wait_until(self._has_struck, 5)
            self._holding = threading.Thread(target=self._hold)
            self._holding.start()

    def _has_struck(self) -> bool:
        if self._case.fault == "disk-full":
            return self._refuses_a_write()
        return self._case.fault in ("power-lost", "connection-dropped") or self._lane.lab.strikes(self._lane.host) > 0

    def _refuses_a_write(self) -> bool:
        probe = self._lane.disk / ".probe"
        # A step that deletes files has made room meanwhile.
        self._lane.lab.fault(self._lane.host, "disk-full")
        try:
            probe.write_bytes(bytes(1 << 20))
        except OSError as error:
            return error.errno == errno.ENOSPC
        finally:
            probe.unlink(missing_ok=True)
        return False

    def _hold(self) -> None:
        lab, host, fault = self._lane.lab, self._lane.host, self._case.fault
        is_over = False
        while not (self._struck or is_over):
            is_over = self._run_ended.wait(0.1)
            self._struck = self._has_struck()
        if fault == "new-kubelet-crashing":
            self._run_ended.wait()
        else:
            self._run_ended.wait(_BRIEF_SECONDS if self._case.brief or fault == "power-lost" else _LONG_SECONDS)
        if fault == "power-lost":
            lab.start(host)
        else:
            lab.fault(host, "clear")
