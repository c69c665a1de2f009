"""On the lab, building A and then applying B must give what building B gives. See docs/development/benchmarks.md."""

from __future__ import annotations

import argparse
import json
import os
import random
import sys
from pathlib import Path

import yaml

from tests.lab.layout import REPOSITORY
from tests.lab.shell import LabError, remove_tree, write
from tests.oracle.differences import differences
from tests.oracle.legs import LAB, Leg
from tests.oracle.pairs import draw
from tests.oracle.settings import SETTINGS
from tests.running_lab import running_lab

# Each build is what the other leg's change is compared with, so two labs judge two pairs.
LEGS = {"a-to-b": "b-to-a", "b-to-a": "a-to-b"}


def run_leg(seed: int, name: str, kills: int, output: Path) -> None:
    pair, folder = draw(seed, [setting for setting in SETTINGS if setting.on_lab]), output / name
    first, second = (pair.a, pair.b) if name == "a-to-b" else (pair.b, pair.a)
    remove_tree(folder)
    write(folder / "inventories.yml", yaml.safe_dump_all([first, second]))
    problems: list[str] = []
    with running_lab(*LAB) as lab:
        try:
            leg = Leg(lab, folder)
            leg.build(first)
            for problem in leg.apply(second, random.Random(f"{seed} {name}"), kills):
                problems.append(problem)
        except LabError as error:
            problems.append(str(error))
    write(folder / "problems.json", json.dumps(problems))


def verdict(name: str, output: Path) -> list[str]:
    files = (output / name / "problems.json", output / name / "changed.json", output / LEGS[name] / "built.json")
    problems, changed, built = (json.loads(file.read_text()) if file.exists() else None for file in files)
    found = differences(changed, built) if changed and built else ["it was not compared with a build"]
    return [*(problems or []), *found]


def main(arguments: list[str]) -> bool:
    parser = argparse.ArgumentParser(prog="python -m tests.oracle", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=1, help="how often the applying run is killed first")
    parser.add_argument("--only", choices=LEGS, help="run this leg, and take the other's last readings")
    parser.add_argument("--output", type=Path, default=REPOSITORY / "tests/output/oracle")
    options = parser.parse_args(arguments)
    os.umask(0o022)
    output = options.output.resolve() / f"seed-{options.seed}"
    for name in [options.only] if options.only else LEGS:
        run_leg(options.seed, name, options.kills, output)
    found = {name: verdict(name, output) for name in LEGS}
    for name, problems in found.items():
        print(f"\n{name}: {len(problems)} differences and problems", *problems, sep="\n  ")
    print(f"Each run's output is in {output}.")
    return not any(found.values())


if __name__ == "__main__":
    try:
        sys.exit(not main(sys.argv[1:]))
    except (LabError, OSError) as error:
        sys.exit(f"oracle: {error}")
