"""Kills a job at each of its steps. In a series of runs, each is killed at the next step that none has met."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import json
import shutil
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tests import budgets, watcher
from tests.faults import facts, leaks, observing, promises, verdicts
from tests.faults.jobs import Job
from tests.faults.kills import Kill, Killer, Stopwatch, TimedStep, kills_for, tasks_of
from tests.faults.labs import NEW, OLD, variables
from tests.faults.lanes import SETTINGS, Lane
from tests.faults.promises import Reading
from tests.faults.runs import Listener, Run
from tests.faults.tokens import Collector
from tests.lab import hosts
from tests.lab.api import Lab
from tests.lab.layout import REPOSITORY, LabFolder
from tests.lab.shell import LabError, say, wait_until, write

_BOOT_SECONDS, _SETTLING_SECONDS = 120, 90


@dataclass
class Sweep:
    """What has come of one job. Only a series that was judged is in it."""

    job: str
    seed: int
    steps: list[TimedStep] = field(default_factory=list)
    # The moment of each kill that struck.
    struck: dict[str, str] = field(default_factory=dict)
    series: int = 0
    # Whether a run with no kill has followed the last series that had any.
    has_ended: bool = False
    findings: list[str] = field(default_factory=list)
    seconds: int = 0

    @property
    def due(self) -> list[Kill]:
        return [kill for kill in kills_for(self.steps, self.seed) if str(kill) not in self.struck]

    @property
    def passed(self) -> bool:
        return self.has_ended and bool(self.struck) and not (self.due or self.findings)

    def __str__(self) -> str:
        word = "FAILED" if self.findings else "passed" if self.passed else "MISSED" if self.has_ended else "UNFINISHED"
        total = len(self.struck) + len(self.due)
        missed = [f"no kill {kill}" for kill in self.due if self.has_ended]
        heading = f"{word} {self.job}: {len(self.struck)} of {total} kills, in {self.series} series ({self.seconds} s)"
        return "\n    ".join([heading, *self.findings, *missed])


def save(sweep: Sweep, output: Path) -> None:
    write(output / sweep.job / "result.json", json.dumps(dataclasses.asdict(sweep), indent=1))


def load(job: str, seed: int, output: Path) -> Sweep:
    file = output / job / "result.json"
    if not file.exists():
        return Sweep(job, seed)
    fields = json.loads(file.read_text())
    return Sweep(**{**fields, "steps": [TimedStep(**step) for step in fields["steps"]]})


def table(sweeps: Sequence[Sweep]) -> str:
    lines = ["| Job | Kills that struck | Inside a step | Series | Seconds | Verdict |", "|---" * 6 + "|"]
    for sweep in sweeps:
        struck, inside = len(sweep.struck), list(sweep.struck.values()).count("inside")
        verdict = str(sweep).partition(" ")[0].lower()
        cells = (sweep.job, f"{struck}/{struck + len(sweep.due)}", inside, sweep.series, sweep.seconds, verdict)
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join([*lines, "", *(str(sweep) for sweep in sweeps if not sweep.passed)])


def carry_on(sweep: Sweep, job: Job, output: Path) -> bool:
    """A clean run, series with kills for as long as any strikes, and so a last run that has to start afresh.

    Tells whether the lab is fit for another job. A finding that leaves it so does not end the sweep.
    """
    while not sweep.has_ended:
        began, folder = time.monotonic(), output / sweep.job / str(sweep.series + 1)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        say(f"{sweep.job}: series {sweep.series + 1}, with {len(sweep.due)} kills to come")
        with tempfile.TemporaryDirectory(prefix="faults-") as scratch:
            series = Series(job, sweep, folder, Path(scratch))
            series.run()
        sweep.has_ended = sweep.series > 0 and not series.struck
        sweep.steps = sweep.steps or series.stopwatch.steps
        sweep.struck |= series.struck
        sweep.series += 1
        sweep.findings += [f"{finding} (series {sweep.series})" for finding in dict.fromkeys(series.findings)]
        sweep.seconds += round(time.monotonic() - began)
        save(sweep, output)
        if not series.leaves_the_lab_fit:
            return False
    return True


class Series:
    """The runs of one command, from a fleet that has the job's work before it until a run ends by itself."""

    def __init__(self, job: Job, sweep: Sweep, folder: Path, scratch: Path) -> None:
        self.stopwatch = Stopwatch()
        self.struck: dict[str, str] = {}
        self.findings: list[str] = []
        self.leaves_the_lab_fit = False
        self._job, self._lab, self._sweep, self._folder, self._scratch = job, job.lab, sweep, folder, scratch
        self._readings: list[Reading] = []
        self._lanes = [Lane(job.lab, host, OLD, NEW, scratch) for host in job.hosts]

    def run(self) -> None:
        try:
            self._job.set_up()
            with Collector(self._lab) as tokens, budgets.watched(self._lab) as guard:
                self._job.begin()
                self._promises = {host: self._job.promise(host) for host in self._job.hosts}
                self._readings.append(self._read())
                is_fit = self._run_until_it_ends() and self._judge_ending()
            self.findings += self._judge_throughout(guard, tokens)
            if is_fit:
                self._job.tidy()
                self.leaves_the_lab_fit = True
        except (LabError, OSError) as error:
            self.findings.append(f"lab: {error}")
        for lane in self._lanes if self.findings else ():
            (self._folder / lane.host).mkdir()
            observing.keep_evidence(lane, self._folder / lane.host)

    def _read(self) -> Reading:
        return {host: {**facts.of_node(self._lab, host), **self._job.read(host)} for host in self._job.hosts}

    def _start(self, log: Path) -> Run:
        own = variables(**SETTINGS, kube_max_unavailable=1, kube_report_dir=str(self._folder / "reports"))
        return Run(self._lab, "", REPOSITORY, [*self._job.command(), own], self._scratch, log)

    def _run_until_it_ends(self) -> bool:
        """Tells whether it ended well."""
        last = "with no kill"
        while True:
            killer = Killer([kill for kill in self._sweep.due if str(kill) not in self.struck])
            listener: Listener = killer if self._sweep.steps else self.stopwatch
            log = self._folder / f"{len(self.struck) + 1:02}.log"
            try:
                play = self._start(log).see_through(listener)
            finally:
                killer.finish()
            if not killer.struck:
                if play.code:
                    self.findings.append(f"rerun: {last}, the command ended with {play.code}; see {log.name}")
                return not play.code
            self.struck[str(killer.struck)], last = killer.moment, f"after a kill {killer.struck}"
            say(f"{self._sweep.job}: killed {killer.moment} '{killer.struck.step}'")
            self._look_after_a_kill(last)
            if self._came_too_late(killer.struck):
                return True

    def _look_after_a_kill(self, when: str) -> None:
        """An operator would wait for a host that restarts. The API server is not waited for."""
        wait_until(self._hosts_are_up, _BOOT_SECONDS, pause=1)
        with contextlib.suppress(LabError, OSError):
            self._readings.append(self._read())
            self.findings += [f"{finding}, {when}" for finding in promises.broken(self._promises, self._readings[-1])]

    def _hosts_are_up(self) -> bool:
        with contextlib.suppress(LabError):
            return all(map(hosts.is_ready, LabFolder(self._lab.path).hosts()))
        return False

    def _came_too_late(self, kill: Kill) -> bool:
        """After the last step's last write the job is finished, and the same command would rightly start afresh."""
        if kill.delay is None or kill.step not in [step.name for step in tasks_of(self._sweep.steps)[-1]]:
            return False
        # The step's process on the host may outlive the controller.
        time.sleep(self._sweep.steps[-1].seconds)
        with contextlib.suppress(LabError, OSError):
            return not (self._undone() or self._left_behind() or self._unhealthy())
        return False

    def _undone(self) -> list[str]:
        self._readings.append(self._read())
        start, end = self._readings[0], self._readings[-1]
        return [*promises.undone(self._promises, start, end), *promises.broken(self._promises, end)]

    def _left_behind(self) -> list[str]:
        found = []
        for lane in self._lanes:
            ending = observing.ending(lane, self._sweep.job)
            ending = dataclasses.replace(ending, cordoned=ending.cordoned and not self._job.leaves_out)
            found += [f"{finding} ({lane.host})" for finding in verdicts.nothing_left(ending)]
            found += [f"fleet: {lane.host} still has {path}" for path in ending.leftovers]
        return found

    def _unhealthy(self) -> list[str]:
        found = []
        for lane in self._lanes:
            version = str(self._readings[-1][lane.host]["kubelet version"]).removeprefix("v")
            unwanted = verdicts.fleet_as_wanted(observing.ending(lane, self._sweep.job), self._sweep.job, version)
            found += [f"{finding} ({lane.host})" for finding in unwanted]
        return found

    def _judge_ending(self) -> bool:
        """Tells whether the fleet is in order."""
        self.findings += [*self._undone(), *promises.repeated(self._promises, self._readings)]
        disorder = self._left_behind()
        self._job.follow_up()
        # Only health gets time to settle.
        if not wait_until(lambda: not self._unhealthy(), 0 if disorder else _SETTLING_SECONDS, pause=5):
            disorder += self._unhealthy()
        self.findings += disorder
        return not disorder

    def _judge_throughout(self, guard: budgets.Guard, tokens: Collector) -> list[str]:
        events = [event for event in guard.events if event.name not in self._job.downed]
        workers = {host for host in self._job.hosts if self._job.drains and not host.startswith("cp")}
        records = list((self._folder / "reports").glob("runs/*.json"))
        leaked = (observing.leaked(lane, tokens.secrets_of(lane.host), self._folder) for lane in self._lanes)
        return [
            *watcher.violations(events, max_unavailable=1),
            *budgets.breaches(guard.events, guard.needed),
            *(f"budget: no pod was moved off {host}" for host in sorted(workers - guard.moved_from())),
            *promises.cordoned_again(guard.events),
            *(["secret: no record of a run was seen, so none could be searched"] * (not records and not self.struck)),
            *itertools.chain(*leaked),
            *_stray_keys(self._lab),
        ]


def _stray_keys(lab: Lab) -> list[str]:
    places = (lab.disk(host) / name for host in lab.hosts("cp") for name in ("tmp", "var/tmp", "root/.ansible"))
    return [f"secret: {finding}" for finding in leaks.find(leaks.PRIVATE_KEYS, leaks.files_below(*places))]
