"""A seeded campaign of faults over every job. See docs/development/benchmarks.md."""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tests.faults import cases, jobs, labs, proof, recording, results, sweeps
from tests.faults.campaign import Campaign
from tests.faults.cases import CONTROL_PLANE, Case, Life, Steps
from tests.lab.layout import REPOSITORY, VERSIONS
from tests.lab.shell import LabError, say

# The jobs that meet faults of every kind, in numbered cases. The others are killed at each step.
DRAWN = (*cases.JOBS, CONTROL_PLANE)


def job_names(text: str) -> list[str]:
    known = [*DRAWN, *jobs.JOBS]
    if unknown := [name for name in text.split(",") if name not in known]:
        raise argparse.ArgumentTypeError(f"{', '.join(unknown)}: no such job. Choose from {', '.join(known)}.")
    return text.split(",")


def numbers(text: str) -> list[int]:
    """Such as 7,12-15."""
    spans = [part.split("-") for part in text.split(",")]
    return [number for span in spans for number in range(int(span[0]), int(span[-1]) + 1)]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=100, help="draw at least so many")
    parser.add_argument("--only", type=numbers, help="run these of them, such as 7,12-15, with the last recording")
    parser.add_argument("--jobs", type=job_names, help="only these, such as upgrade,reboot")
    parser.add_argument("--resume", action="store_true", help="keep what has passed, and go on from there")
    parser.add_argument(
        "--control-planes", type=int, default=3, help="of the lab on which jobs are killed at each step"
    )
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


def selected(options: argparse.Namespace, steps: Steps) -> list[Life]:
    lives = cases.draw(options.seed, options.cases, steps)
    own = [case.number for case in cases_of(lives) if case.job in options.jobs]
    lives = cases.only(lives, set(own).intersection(options.only or own))
    if not lives:
        raise LabError("no such case was drawn. Give the same seed and number of cases as before.")
    return lives


def run_cases(options: argparse.Namespace, output: Path) -> None:
    file = output / "steps.json"
    with contextlib.ExitStack() as stack:
        campaign = None
        if not ((options.only or options.resume) and file.exists()):
            campaign = Campaign(stack.enter_context(labs.for_workers()), output)
            say("recording the steps of clean runs")
            recording.save(campaign.record(), file)
        lives = selected(options, recording.load(file))
        passed = [found.case for found in results.load(cases_of(lives), output) if options.resume and found.passed]
        lives = cases.only(lives, [case.number for case in cases_of(lives) if case not in passed])
        for batch in cases.batches(lives):
            campaign = campaign or Campaign(stack.enter_context(labs.for_workers()), output)
            campaign.run_workers(batch)
    run_control_plane([case for case in cases_of(lives) if case.job == CONTROL_PLANE], output)


def run_sweeps(options: argparse.Namespace, names: Sequence[str], output: Path) -> None:
    for name in names:
        if not options.resume or sweeps.load(name, options.seed, output).findings:
            shutil.rmtree(output / name, ignore_errors=True)
    due = [sweep for name in names if not (sweep := sweeps.load(name, options.seed, output)).has_ended]
    while due:
        with labs.for_the_jobs(options.control_planes) as lab, tempfile.TemporaryDirectory(prefix="faults-") as files:
            while due:
                sweep = due.pop(0)
                is_fit = sweeps.carry_on(sweep, jobs.JOBS[sweep.job](lab, Path(files)), output)
                print(sweep, flush=True)
                # What a failure has left must not fail the next job too.
                if not is_fit:
                    break


def report_cases(options: argparse.Namespace, output: Path) -> bool:
    if not (output / "steps.json").exists():
        print("No case has run.")
        return False
    steps = recording.load(output / "steps.json")
    due = cases_of(selected(options, steps))
    found = results.load(due, output)
    is_whole = not options.only and set(options.jobs).issuperset(DRAWN)
    print(f"\n{results.summary(found, steps if is_whole else {})} Not run: {len(due) - len(found)}.")
    return len(found) == len(due) and all(result.passed for result in found)


def main() -> bool:
    options = make_parser().parse_args()
    os.umask(0o022)
    if options.proof:
        with labs.for_workers() as lab:
            return proof.prove(lab, options.output.resolve() / "proof")
    output = options.output.resolve() / f"seed-{options.seed}"
    options.jobs = options.jobs or [*DRAWN, *([] if options.only else jobs.JOBS)]
    has_cases, swept = any(name in DRAWN for name in options.jobs), [name for name in options.jobs if name in jobs.JOBS]
    if not options.report:
        if has_cases:
            run_cases(options, output)
        run_sweeps(options, swept, output)
    cases_pass = not has_cases or report_cases(options, output)
    found = [sweeps.load(name, options.seed, output) for name in swept]
    if found:
        print(f"\n{sweeps.table(found)}")
    print(f"The logs are in {output}.")
    return cases_pass and all(sweep.passed for sweep in found)


if __name__ == "__main__":
    try:
        sys.exit(not main())
    except (LabError, OSError) as error:
        sys.exit(f"faults: {error}")
