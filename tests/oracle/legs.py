"""One lab's share of a pair: it builds one inventory from bare hosts, and applies the other."""

from __future__ import annotations

import copy
import json
import random
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from tests.faults.runs import Listener, Run
from tests.lab import settings as lab_settings
from tests.lab.api import Lab, Play
from tests.lab.layout import REPOSITORY
from tests.lab.shell import LabError, say, tail, write
from tests.oracle.pairs import Inventory, added
from tests.oracle.readings import read_fleet
from tests.oracle.settings import VERSION, in_folder, write_files

LAB = ("--bare", "--linux", "1", "--windows", "1")
_COMMAND = ("cluster.yml", "--extra-vars=skip_confirmation=yes")
# These findings are about the machine that the lab runs on.
_OF_THE_MACHINE = {"low-disk"}


class Killer(Listener):
    """Kills the controller a moment into one of the run's steps."""

    def __init__(self, dice: random.Random) -> None:
        self._left, self._delay = dice.randint(6, 16), dice.uniform(0, 2)
        self.struck = ""

    def begin(self, run: Run, name: str, on_host: bool) -> None:
        self._left -= 1
        if self._left == 0:
            self.struck = f"{self._delay:.1f} s into '{name}'"
            threading.Timer(self._delay, self._strike, [run]).start()

    def _strike(self, run: Run) -> None:
        if run.is_running:
            run.kill(with_workers=True)


class Leg:
    """Its readings and each run's output stay in `folder`."""

    def __init__(self, lab: Lab, folder: Path) -> None:
        self._own, self._folder = yaml.safe_load(lab.inventory.read_text()), folder
        self._lab = copy.copy(lab)
        self._lab.inventory = lab.path / "oracle/inventory.yml"
        write_files(self._lab.inventory.parent)

    def build(self, inventory: Inventory) -> None:
        self._use(inventory)
        self._play("build", *_COMMAND)
        self._keep("built", read_fleet(self._lab))

    def apply(self, inventory: Inventory, dice: random.Random, kills: int) -> Iterator[str]:
        """Gives what went wrong, but for how the fleet differs from a build."""
        self._use(inventory)
        found = self._status("status-before")
        yield from (f"status.yml showed no drift on {name}" for name, drift in found["drift"].items() if not drift)
        if "cluster-drift" not in found["kinds"]:
            yield "status.yml showed no drift in the cluster's settings"
        for number in range(kills):
            yield from self._killed_run(f"killed-{number + 1}", dice)
        self._play("apply", *_COMMAND)
        found = self._status("status-after")
        yield from (
            f"status.yml still shows drift on {name}: {drift}" for name, drift in found["drift"].items() if drift
        )
        yield from (f"status.yml still reports {kind}" for kind in found["kinds"] - _OF_THE_MACHINE)
        if changed := self._play("rerun", *_COMMAND).changed:
            yield f"a rerun changed {', '.join(sorted(changed))}"
        self._keep("changed", read_fleet(self._lab))

    def _use(self, inventory: Inventory) -> None:
        document, wanted = copy.deepcopy(self._own), in_folder(inventory, self._lab.inventory.parent)
        groups = document["all"]["children"]
        document["all"]["vars"] |= {"kube_version": VERSION, **wanted.get("all", {})}
        for name, group in groups.items():
            own = wanted.get(name, {})
            if name != "kube_windows":
                # The lab has one release of each major version, and settings of its own for it.
                own = added(wanted.get("linux", {}), own)
                major = int(own.pop("containerd_version", "2")[0])
                group["vars"] = group["vars"] | lab_settings.linux_variables(major)
            group["vars"] = added(group["vars"], own)
        write(self._lab.inventory, yaml.safe_dump(document), 0o600)

    def _play(self, name: str, *command: str) -> Play:
        began = time.monotonic()
        process = self._lab.start_playbook(*command)
        try:
            with (self._folder / f"{name}.log").open("w", buffering=1) as log:
                log.writelines(process.stdout or ())
            play = Play(process.wait(), (self._folder / f"{name}.log").read_text())
        finally:
            process.terminate()
        say(f"{self._folder.name}: {name}, {time.monotonic() - began:.0f} s")
        if play.code:
            raise LabError(f"{name} failed:\n{tail(play.output, 40)}")
        return play

    def _status(self, name: str) -> dict[str, Any]:
        self._play(name, "status.yml", f"--extra-vars={json.dumps({'kube_report_dir': str(self._folder / name)})}")
        report = json.loads((self._folder / name / "status.json").read_text())
        drift = {node["name"]: node["drift"] for node in report["nodes"]}
        return {"drift": drift, "kinds": {finding["kind"] for finding in report["findings"]}}

    def _killed_run(self, name: str, dice: random.Random) -> Iterator[str]:
        killer, host = Killer(dice), dice.choice(self._lab.hosts())
        with tempfile.TemporaryDirectory() as scratch:
            run = Run(self._lab, host, REPOSITORY, _COMMAND, Path(scratch), self._folder / f"{name}.log")
            play = run.see_through(killer)
        say(
            f"{self._folder.name}: {f'killed {killer.struck} for {host}' if play.code < 0 else 'ended before the kill'}"
        )
        if play.code > 0:
            yield f"the run that was to be killed failed by itself:\n{tail(play.output)}"

    def _keep(self, name: str, reading: dict[str, Any]) -> None:
        write(self._folder / f"{name}.json", json.dumps(reading, indent=1, sort_keys=True))
