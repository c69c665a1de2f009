"""A probe's verdicts as a page for an operator."""

from __future__ import annotations

from collections import defaultdict
from typing import Iterable, Mapping, Sequence

from ...wording import aligned, listed
from .state import CLUSTER, COLUMNS, FAILED, NO_PEER, PEER, POD, Site
from .verdicts import Verdict


def report_lines(verdicts: Mapping[str, Verdict]) -> list[str]:
    """A peer is shown only if something is wrong with it."""
    shown = [v for v in verdicts.values() if v.site.is_subject or v.columns(FAILED) or POD in v.unproven]
    rows = [
        [v.site.node + ("" if v.site.is_subject else " (peer)"), _system(v.site), *v.outcomes.values()] for v in shown
    ]
    nodes_with = defaultdict(list)
    for verdict in shown:
        for cause in verdict.explain(column for column in verdict.unproven if verdict.outcomes[column] != PEER):
            nodes_with[cause].append(verdict.site.node)
    causes = [f"{listed(nodes)}: {cause}" for cause, nodes in nodes_with.items()]
    return aligned([["node", "system", *COLUMNS], *rows]) + causes


def plan_lines(sites: Iterable[Site]) -> list[str]:
    rows = [
        [site.node, _system(site), "probed" if site.is_subject else "peer", site.trouble or site.image]
        for site in sites
    ]
    return [*aligned([["node", "system", "would be", "with"], *rows]), "No pod is started in check mode."]


def failures(verdicts: Mapping[str, Verdict]) -> dict[str, str]:
    """The subjects that the run fails for. One that another subject merely kept from a check is not among them."""
    subjects = {node: verdict for node, verdict in verdicts.items() if verdict.site.is_subject}
    own = {
        node: [column for column in verdict.unproven if verdict.outcomes[column] not in (PEER, NO_PEER)]
        for node, verdict in subjects.items()
    }
    columns = own if any(own.values()) else {node: verdict.unproven for node, verdict in subjects.items()}
    return {node: _failure(subjects[node], found) for node, found in columns.items() if found}


def _failure(verdict: Verdict, columns: Sequence[str]) -> str:
    is_shared = all(verdict.outcomes[column] in (PEER, CLUSTER) for column in columns)
    heading = (
        "failed the probe" if verdict.columns(FAILED) else "is not proven" if is_shared else "was not fully probed"
    )
    return f"{verdict.site.node} {heading} ({', '.join(columns)}): {' Also, '.join(verdict.explain(columns))}"


def _system(site: Site) -> str:
    return f"{site.system} {site.build}".strip() or "-"
