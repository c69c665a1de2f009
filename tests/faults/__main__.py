"""A seeded campaign of faults over join, upgrade and removal. See docs/development/benchmarks.md."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from tests.faults import cases, labs, proof, recording, results
from tests.faults.campaign import Campaign
from tests.faults.cases import CONTROL_PLANE, Case, Life
from tests.lab.layout import REPOSITORY, VERSIONS
from tests.lab.shell import LabError, say


def numbers(text: str) -> list[int]:
    """Such as 7,12-15."""
    spans = [part.split("-") for part in text.split(",")]
    return [number for span in spans for number in range(int(span[0]), int(span[-1]) + 1)]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=100, help="draw at least so many")
    parser.add_argument("--only", type=numbers, help="run these of them, such as 7,12-15, with the last recording")
    parser.add_argument("--output", type=Path, default=REPOSITORY / "tests/output/faults")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--report", action="store_true", help="run nothing, and print the latest results")
    mode.add_argument("--proof", action="store_true", help="show that cases fail when safeguards are taken out")
    return parser


def cases_of(lives: Sequence[Life]) -> list[Case]:
    return [case for life in lives for case in life.cases]


def run_control_plane(due: list[Case], output: Path) -> None:
    while due:
        with labs.for_the_control_plane() as lab:
            for _release in VERSIONS[1:]:
                if not due or not Campaign(lab, output).run_control_plane(due.pop(0)).passed:
                    break


def run(options: argparse.Namespace, output: Path) -> list[Case]:
    file = output / "steps.json"
    with contextlib.ExitStack() as stack:
        campaign = None
        if not (options.only and file.exists()):
            campaign = Campaign(stack.enter_context(labs.for_workers()), output)
            say("recording the steps of clean runs")
            recording.save(campaign.record(), file)
        lives = cases.draw(options.seed, options.cases, recording.load(file))
        lives = cases.only(lives, options.only) if options.only else lives
        if not lives:
            raise LabError("no such case was drawn. Give the same seed and number of cases as before.")
        for batch in cases.batches(lives):
            campaign = campaign or Campaign(stack.enter_context(labs.for_workers()), output)
            campaign.run_workers(batch)
    run_control_plane([case for case in cases_of(lives) if case.job == CONTROL_PLANE], output)
    return cases_of(lives)


def main() -> bool:
    options = make_parser().parse_args()
    os.umask(0o022)
    if options.proof:
        with labs.for_workers() as lab:
            return proof.prove(lab, options.output.resolve() / "proof")
    output = options.output.resolve() / f"seed-{options.seed}"
    if options.report:
        due = cases_of(cases.draw(options.seed, options.cases, recording.load(output / "steps.json")))
    else:
        due = run(options, output)
    found = results.load(due, output)
    print(f"\n{results.summary(found, {} if options.only else recording.load(output / 'steps.json'))}")
    print(f"Each case's logs are in {output}.")
    return len(found) == len(due) and all(result.passed for result in found)


if __name__ == "__main__":
    try:
        sys.exit(not main())
    except (LabError, OSError) as error:
        sys.exit(f"faults: {error}")
