"""The report as one HTML file. The template escapes every value, and the page's policy lets it load nothing."""

from __future__ import annotations

import base64
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from ...module_utils.cluster.rollout.waves import CONTROL_PLANE
from ...module_utils.release.versions import Version
from . import cells, phrases
from .report import NodeReport, Report

_FILES = Path(__file__).with_name("page_files")
_POOL_NAMES = {CONTROL_PLANE: "Control plane", "linux": "Linux workers", "windows": "Windows workers"}
# The kinds of finding that each column shows.
_COLUMN_SIGNS = {
    "state": "not-ready|not-in-cluster|cordoned|unfinished|failed",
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


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def render_page(report: Report) -> str:
    style, script, template = ((_FILES / name).read_text("utf-8") for name in ("page.css", "page.js", "page.html.j2"))
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["counted"] = phrases.counted
    waves = defaultdict(list)
    for number, wave in enumerate(report.next_upgrade.waves if report.next_upgrade else (), 1):
        waves[wave.pool].append((number, wave))
    page = environment.from_string(template).render(
        report=report,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; img-src data:",
        headline=cells.headline(report),
        extent=cells.extent(report),
        groups=groups(report.nodes),
        waves=waves,
        pool_names=_POOL_NAMES,
        rows=[(node, _marked_cells(node)) for node in cells.gravest_first(report.nodes)],
        # Numbers, so that no text of the cluster's is part of an address.
        anchors={node.name: number for number, node in enumerate(report.nodes)},
        titles={finding.kind: finding.title for finding in report.findings},
        cordon_text=phrases.cordon,
    )
    return phrases.printable(page) + "\n"
