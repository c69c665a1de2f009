"""Judges pod templates against a fleet, and words the result."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from itertools import groupby
from typing import Any, Iterable, Iterator, Sequence

from .findings import EFFECTS, FAILS, NOTE, Finding, Problem, shown
from .fleet import LINUX, WINDOWS, Fleet
from .on_node import on_windows
from .placement import Placement, Reach
from .policy_trials import refusals
from .rejections import rejections
from .systems import intended_system
from .templates import Template
from .wrong_nodes import build_mismatches, linux_steering, windows_steering

_MOST_IN_A_MESSAGE = 20


def check(templates: Iterable[Template], fleet: Fleet) -> dict[str, Any]:
    """The module's result."""
    remarks: list[Finding] = []
    systems: Counter[str] = Counter()
    # A large cluster has thousands of templates, but few different placements.
    reaches: dict[str, Reach] = {}
    for template in templates:
        placement = Placement.of(template, fleet)
        key = repr(placement)
        reach = reaches[key] = reaches.get(key) or Reach(placement, fleet)
        system = intended_system(template, reach)
        systems[system] += 1
        remarks += _findings(template, _problems(template, system, reach, fleet))
    findings = [remark for remark in remarks if remark.effect != NOTE]
    checked = sum(systems.values())
    counts = {"checked": checked, "for_windows": checked - systems[LINUX]}
    summary = _summary(findings, fleet, **counts)
    result = {
        "changed": False,
        "findings": [asdict(finding) for finding in findings],
        "notes": [asdict(remark) for remark in remarks if remark.effect == NOTE],
        "summary": summary,
        "report": _report(remarks),
        **counts,
    }
    fatal = [finding for finding in findings if finding.is_fatal]
    if fatal:
        rest = ["The others are in `findings`."] if len(fatal) > _MOST_IN_A_MESSAGE else []
        result.update(failed=True, msg="\n".join([summary, *_report(fatal[:_MOST_IN_A_MESSAGE]), *rest]))
    return result


def _problems(template: Template, system: str, reach: Reach, fleet: Fleet) -> Iterator[Problem]:
    yield from rejections(template, fleet)
    yield from refusals(template, system, fleet)
    if system == LINUX:
        yield from linux_steering(template, reach, fleet)
    elif system == WINDOWS:
        yield from on_windows(template, reach, fleet)
        yield from windows_steering(template, reach, fleet)
        yield from build_mismatches(template, reach, fleet)
    else:
        # A pod for either system has its Linux settings on purpose.
        yield from (problem for problem in on_windows(template, reach, fleet) if problem.effect == FAILS)


def _findings(template: Template, problems: Iterable[Problem]) -> Iterator[Finding]:
    """One for each field: the gravest, since its fix comes first."""
    seen = set()
    for field, effect, message in sorted(problems, key=lambda problem: (*EFFECTS, NOTE).index(problem.effect)):
        if field not in seen:
            seen.add(field)
            yield Finding(template.name, shown(template.namespace), template.source, shown(field), effect, message)


def _summary(findings: Sequence[Finding], fleet: Fleet, checked: int, for_windows: int) -> str:
    effects = Counter(finding.effect for finding in findings)
    tally = ", ".join(f"{effects[effect]} {effect}" for effect in EFFECTS if effects[effect]) or "no findings"
    limit = (
        "" if fleet.is_live else " No cluster was read, so taints, node labels and Windows builds were not compared."
    )
    return f"Checked {checked} workload{'' if checked == 1 else 's'}, {for_windows} for Windows: {tally}.{limit}"


def _report(findings: Sequence[Finding]) -> list[str]:
    lines = []
    for (name, namespace, source), group in groupby(findings, lambda one: (one.object, one.namespace, one.source)):
        lines.append(name + (f" in {namespace}" if namespace else "") + (f" ({shown(source)})" if source else ""))
        for finding in group:
            lines += [f"  {finding.effect:<9}  {finding.field}", f"  {'':<9}  {finding.message}"]
    return lines
