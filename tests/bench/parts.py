"""The measurements on the lab."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from tests.bench import applications, cordons, latency, replicas, samples, sides
from tests.bench.fleet import Fleet
from tests.bench.meter import Meter
from tests.bench.results import Results
from tests.bench.samples import Sample
from tests.bench.sides import Side
from tests.bench.watch import following
from tests.lab.api import Lab, eventually
from tests.lab.layout import MIRROR_URL
from tests.lab.services.web import SLOW_SECONDS
from tests.lab.shell import LabError, write

PARTS = ("join", "rerun", "cordon", "waves", "applications", "many", "controller", "scale")
# A canary, and an ordinary node.
CORDONED_HOSTS = 2
# Hosts, and how many at once: two hosts in two waves, four in two, and four in four.
WAVE_SHAPES = ((2, 1), (4, 3), (4, 1))
APPLICATION_HOSTS, RECOVERY_SECONDS = 6, 900
# The upgrades of the part "applications", in their order.
UPGRADES = ("baseline", "ours", "instant", "instant-off")
# With 25 hosts at work on two cores, PowerShell can take longer to start than WinRM's usual 30 s.
CROWDED = {"ansible_winrm_read_timeout_sec": 150}
DELAY_TOLERANCE_MS = 15
DOWNLOAD = "import sys, urllib.request as web; web.build_opener(web.ProxyHandler({})).open(sys.argv[1]).read()"


@dataclass(frozen=True)
class Choices:
    parts: Sequence[str]
    hosts: int
    many_hosts: int
    delays: Sequence[int]
    rounds: int
    baseline_rounds: int
    many_rounds: int
    upgrades: Sequence[str]


class Bench:
    def __init__(self, lab: Lab, choices: Choices, results: Results) -> None:
        self._lab, self._choices, self._results = lab, choices, results
        counts_requests = bool(set(choices.parts) - {"applications"})
        self._fleet, self._meter = Fleet(lab), Meter(lab, results.folder / "logs", counts_requests)
        self._ours, self._baseline = sides.ours(), sides.baseline(lab, results.folder / "baseline")
        self._delay_ms = 0
        # Hosts that have joined, and are not upgraded yet.
        self._joined: list[str] = []

    def run(self) -> None:
        parts = set(self._choices.parts)
        try:
            if parts & {"join", "rerun", "cordon"}:
                for delay in self._choices.delays:
                    with self._results.attempt(f"the rounds with {delay} ms"), latency.added(self._lab, delay):
                        self._delay_ms = delay
                        self._compare()
            self._delay_ms = 0
            if "waves" in parts:
                with self._results.attempt("upgrades in waves"):
                    self._waves()
            if "applications" in parts:
                self._applications()
            if "many" in parts:
                self._many()
        finally:
            self._fleet.clear()

    def _compare(self) -> None:
        """The sides take turns, so that a drift in the machine's speed meets both."""
        rounds = ((self._ours, self._choices.rounds), (self._baseline, self._choices.baseline_rounds))
        for number in range(max(count for _side, count in rounds)):
            for side in (side for side, count in rounds if number < count):
                with self._results.attempt(f"round {number + 1} of {side.name} with {self._delay_ms} ms"):
                    self._round(side)

    def _round(self, side: Side) -> None:
        parts = set(self._choices.parts)
        self._joined = []
        if parts & {"join", "rerun"}:
            self._join(side, self._choices.hosts)
        if "rerun" in parts:
            with self._results.attempt(f"the rerun of {side.name}"):
                self._rerun(side)
        if parts & {"join", "rerun"} and side is self._ours:
            self._keep(self._meter.run(samples.FLOOR, "", self._joined, sides.FLOOR_COMMAND)[0])
        if "cordon" in parts:
            hosts = self._only_joined(side, 2 * CORDONED_HOSTS)
            self._keep(self._upgrade(samples.UPGRADE, side, hosts[:CORDONED_HOSTS], 1))
            self._keep(self._upgrade_slowly(side, hosts[CORDONED_HOSTS:]))

    def _waves(self) -> None:
        """A failed round may have left either side's hosts, so this joins its own."""
        self._joined = []
        hosts = self._only_joined(self._ours, sum(count for count, _at_once in WAVE_SHAPES))
        for count, at_once in WAVE_SHAPES:
            self._keep(self._upgrade(samples.WAVES, self._ours, hosts[:count], at_once))
            hosts = hosts[count:]

    def _applications(self) -> None:
        """Each upgrade gets hosts of its own, since an earlier one would leave images on them."""
        choices = self._choices
        ours = replace(
            self._ours, variables=self._ours.variables | {"kube_report_dir": str(self._results.folder.resolve())}
        )
        upgrades = (
            (samples.SLOW_PULLS, self._baseline, choices.baseline_rounds),
            (samples.SLOW_PULLS, ours, choices.rounds),
            (samples.INSTANT_PULLS, ours, choices.rounds),
            (samples.INSTANT_PULLS, sides.without_prepull(ours), choices.rounds),
        )
        for number in range(max(choices.rounds, choices.baseline_rounds)):
            for name, (job, side, rounds) in zip(UPGRADES, upgrades, strict=True):
                if name in choices.upgrades and number < rounds:
                    with self._results.attempt(f"round {number + 1} of {side.name} with {job}"):
                        hosts = self._fleet.renew(APPLICATION_HOSTS)
                        if side is self._baseline:
                            self._fleet.build_by_hand(hosts)
                        else:
                            self._meter.run(samples.JOIN, side.name, hosts, side.join())
                        self._fleet.require_working(hosts, sides.OLD_VERSION)
                        self._keep(self._upgrade_under_applications(job, side, hosts))

    def _upgrade_under_applications(self, job: str, side: Side, hosts: Sequence[str]) -> Sample:
        wanted = applications.REPLICAS
        with (
            applications.running(self._lab, hosts) as namespace,
            self._slow_pulls(hosts if job == samples.SLOW_PULLS else ()),
            following(self._lab, f"/api/v1/namespaces/{namespace}/pods", replicas.sighting) as pods,
        ):
            eventually(lambda: replicas.are_whole(pods, wanted))
            start = time.monotonic()
            try:
                sample, load = self._upgrade(job, side, hosts, 1), os.getloadavg()[1]
                eventually(lambda: replicas.are_whole(pods, wanted), RECOVERY_SECONDS)
            finally:
                write(self._meter.next_log(f"{job} {side.name} pods"), replicas.timeline(pods, start))
            lost, pulls = replicas.loss(list(pods), wanted, start), sum(map(self._lab.strikes, hosts))
        if sample.waves != len(hosts):
            raise LabError(f"{len(hosts)} nodes went in {sample.waves} waves, and not one at a time.")
        if job == samples.SLOW_PULLS and not pulls:
            raise LabError("no pull was slow. Restart the mirror from this clone.")
        return replace(
            sample,
            replica_seconds=lost.replica_seconds,
            evictions_per_pod=lost.evictions_per_pod,
            seconds_until_whole=max(sample.seconds, lost.end - start),
            slow_pulls=pulls,
            load=load,
        )

    @contextlib.contextmanager
    def _slow_pulls(self, hosts: Sequence[str]) -> Iterator[None]:
        """Of the applications' images only. The baseline would otherwise wait for kube-proxy's on each node in turn."""
        try:
            for host in hosts:
                self._lab.fault(host, "slow-pulls", only=applications.REPOSITORY)
            yield
        finally:
            for host in hosts:
                self._lab.fault(host, "clear")

    def _many(self) -> None:
        few, many = self._choices.hosts, self._choices.many_hosts
        known = len(samples.select(self._results.samples, job=samples.RERUN, side=samples.OURS, hosts=few, delay_ms=0))
        for count in [few] * max(self._choices.rounds - known, 0) + [many] * self._choices.many_rounds:
            side = replace(self._ours, variables=CROWDED) if count == many else self._ours
            with self._results.attempt(f"{count} hosts"):
                self._join(side, count, with_memory=count == many)
                self._rerun(side, with_memory=count == many)

    def _keep(self, sample: Sample) -> None:
        self._results.add(replace(sample, delay_ms=self._delay_ms))

    def _join(self, side: Side, count: int, with_memory: bool = False, is_kept: bool = True) -> None:
        hosts = self._fleet.renew(count)
        self._check_delay(hosts[0])
        sample = self._meter.run(samples.JOIN, side.name, hosts, side.join(), with_memory)[0]
        self._fleet.require_working(hosts, sides.OLD_VERSION)
        self._joined = hosts
        if is_kept:
            self._keep(sample)

    def _check_delay(self, host: str) -> None:
        seconds = latency.round_trip_seconds(self._lab, host)
        if not self._delay_ms <= seconds * 1000 <= self._delay_ms + DELAY_TOLERANCE_MS:
            raise LabError(f"a round trip takes {seconds * 1000:.0f} ms, not {self._delay_ms}. Is the machine busy?")
        self._keep(Sample(samples.ROUND_TRIP, "", 1, seconds))

    def _rerun(self, side: Side, with_memory: bool = False) -> None:
        sample, play = self._meter.run(samples.RERUN, side.name, self._joined, side.join(), with_memory)
        if play.changed:
            raise LabError(f"the rerun changed {', '.join(sorted(play.changed))}.")
        self._fleet.require_working(self._joined, sides.OLD_VERSION)
        self._keep(sample)

    def _only_joined(self, side: Side, count: int) -> list[str]:
        """Reuse the hosts of this round's join if they are enough."""
        if len(self._joined) < count:
            self._join(side, count, is_kept=False)
        self._fleet.remove(self._joined[count:])
        return self._joined[:count]

    def _upgrade(self, job: str, side: Side, hosts: Sequence[str], at_once: int) -> Sample:
        with cordons.watching(self._lab) as sightings:
            sample = self._meter.run(job, side.name, hosts, side.upgrade(hosts, at_once))[0]
            self._fleet.require_working(hosts, sides.CLUSTER_VERSION)
            eventually(lambda: {cordon.node for cordon in cordons.cordons(sightings)} == set(hosts), 10)
        seen = cordons.cordons(sightings)
        return replace(sample, waves=cordons.count_waves(seen), cordon_seconds=[one.end - one.start for one in seen])

    def _upgrade_slowly(self, side: Side, hosts: Sequence[str]) -> Sample:
        self._lab.fault("mirror", "slow")
        try:
            with ThreadPoolExecutor() as pool:
                download = pool.submit(self._time_download)
                sample = self._upgrade(samples.SLOW_UPGRADE, side, hosts, 1)
        finally:
            self._lab.fault("mirror", "clear")
        if download.result() < SLOW_SECONDS:
            raise LabError("the mirror was not slow. Restart it from this clone.")
        return sample

    def _time_download(self) -> float:
        start = time.monotonic()
        url = f"{MIRROR_URL}/dl.k8s.io/release/v{sides.CLUSTER_VERSION}/bin/windows/amd64/kubelet.exe"
        self._lab.run(sys.executable, "-S", "-c", DOWNLOAD, url)
        return time.monotonic() - start
