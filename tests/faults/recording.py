"""Finds the steps of each job, by watching a clean run."""

from __future__ import annotations

import dataclasses
import json
import threading
from collections.abc import Sequence
from pathlib import Path

from tests.faults import facts, landmarks, tokens
from tests.faults.cases import JOBS, Step, Steps
from tests.faults.lanes import Lane
from tests.faults.runs import Listener, Run
from tests.lab.shell import side_by_side, write


class Recorder(Listener):
    def __init__(self, lane: Lane) -> None:
        self.steps: list[Step] = []
        self._lane = lane

    def _downloads(self) -> int:
        return facts.downloads(self._lane.lab, self._lane.host)

    def _survey(self) -> dict[str, landmarks.Mark]:
        return landmarks.survey(self._lane.disk, self._lane.drive)

    def _follow_files(self) -> None:
        """Many files come and go within a step, so one look at its end would miss them."""
        is_over = False
        while not is_over:
            is_over = self._ended.wait(0.2)
            self._touched |= landmarks.differences(self._files, self._survey())

    def begin(self, run: Run, name: str, on_host: bool) -> None:
        lane = self._lane
        has_token = on_host and bool(tokens.names(lane.lab, lane.host))
        self._step = Step(name, on_host, has_token=has_token, kubelet_before=lane.has_kubeconfig)
        self._downloads_before, self._files = self._downloads(), self._survey()
        self._touched: set[str] = set()
        self._ended = threading.Event()
        self._follower = threading.Thread(target=self._follow_files, daemon=True)
        self._follower.start()

    def end(self, name: str, status: str) -> None:
        self._ended.set()
        self._follower.join()
        changed = status == "changed"
        step = dataclasses.replace(
            self._step,
            changed=changed,
            downloads=self._downloads() > self._downloads_before,
            kubelet_after=self._lane.has_kubeconfig,
            landmarks=sorted(self._touched) if self._step.on_host and changed else [],
        )
        if status != "skipped":
            self.steps.append(step)


def record(lanes: Sequence[Lane], logs: Path) -> Steps:
    steps = {}

    def live(lane: Lane) -> None:
        try:
            lane.renew(restarts=True)
            for job in JOBS:
                recorder = Recorder(lane)
                lane.run_cleanly(job, logs / f"{lane.system}-{job}.log", recorder)
                steps[f"{lane.system} {job}"] = recorder.steps
        finally:
            lane.discard()

    side_by_side(live, lanes)
    return steps


def save(steps: Steps, file: Path) -> None:
    plain = {key: [dataclasses.asdict(step) for step in found] for key, found in steps.items()}
    write(file, json.dumps(plain, indent=1, sort_keys=True))


def load(file: Path) -> Steps:
    return {key: [Step(**fields) for fields in found] for key, found in json.loads(file.read_text()).items()}
