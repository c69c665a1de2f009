"""What the status page shows of a report."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.release.versions import Version
from ..reports.page import render
from . import cells, phrases
from .report import NodeReport, Report

_FILES = Path(__file__).with_name("page_files")
# The kinds of finding that each column shows.
_COLUMN_SIGNS = {
    "state": "not-ready|not-in-cluster|cordoned|unfinished|failed|maintenance",
    "skew": "skew",
    "certificate": "certificate",
    "disk": "low-disk",
    "reboot": "reboot",
    "drift": "drift|conflict|upgrade-due",
}


@dataclass(frozen=True)
class Group:
    """The nodes of one pool that run one system."""

    pool: str
    system: str
    size: int
    by_version: list[tuple[Version | None, list[NodeReport]]]
    builds: list[tuple[str, int]]


def groups(nodes: Sequence[NodeReport]) -> list[Group]:
    alike = defaultdict(list)
    for node in nodes:
        alike[node.pool, cells.system(node)].append(node)
    found = []
    for (pool, system), members in sorted(alike.items()):
        by_version = defaultdict(list)
        for node in cells.gravest_first(members):
            by_version[node.kubelet].append(node)
        versions = sorted(by_version.items(), key=lambda item: item[0] or Version(0, 0, 0), reverse=True)
        builds = Counter(node.build for node in members if node.build).most_common()
        found.append(Group(pool, system, len(members), list(versions), builds))
    return found


def _marked_cells(node: NodeReport) -> list[tuple[str, bool]]:
    """Each cell, and whether one of the node's findings is about it."""
    marked = {column for kind in node.findings for column, sign in _COLUMN_SIGNS.items() if re.search(sign, kind)}
    return [(text, column in marked) for column, text in cells.cells(node)._asdict().items()]


def render_page(report: Report) -> str:
    waves = defaultdict(list)
    for number, wave in enumerate(report.next_upgrade.waves if report.next_upgrade else (), 1):
        waves[wave.pool].append((number, wave))
    return render(
        _FILES,
        report=report,
        headline=cells.headline(report),
        extent=cells.extent(report),
        groups=groups(report.nodes),
        waves=waves,
        rows=[(node, _marked_cells(node)) for node in cells.gravest_first(report.nodes)],
        # Numbers, so that no text of the cluster's is part of an address.
        anchors={node.name: number for number, node in enumerate(report.nodes)},
        titles={finding.kind: finding.title for finding in report.findings},
        cordon_text=phrases.cordon,
    )
