"""Shows that the campaign can fail: safeguards are cut out of a copy of the collection, and each loss must be seen."""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.faults.campaign import Campaign
from tests.faults.cases import JOIN, REMOVAL, UPGRADE, WINDOWS, Case, Life
from tests.lab.api import Lab
from tests.lab.layout import REPOSITORY
from tests.lab.shell import LabError, run


@dataclass(frozen=True)
class Cut:
    safeguard: str
    file: str
    text: str
    replacement: str
    case: Case
    # The rule that the case must then be found to break.
    rule: str


CUTS = (
    Cut(
        "a run deletes the token that a killed run left",
        "plugins/modules/kube_join_token.py",
        'tokens.is_only_for(secret, params["nodes"])',
        "False",
        Case(1, WINDOWS, JOIN, "Delete the token", "controller-killed"),
        "token",
    ),
    Cut(
        "a run finishes the node that a killed run left cordoned",
        "plugins/module_utils/cluster/rollout/plan.py",
        "host.finishes and standing.is_unfinished(host.node_name)",
        "False",
        Case(2, WINDOWS, UPGRADE, "Check the wave, and go on", "controller-killed"),
        "cordon",
    ),
    Cut(
        "a drain evicts pods, and does not delete them",
        "plugins/module_utils/cluster/rollout/pods/budgets.py",
        "exempt = settings.kube_drain_exempt_budgets",
        "exempt = list(map(str, budgets))",
        Case(3, WINDOWS, REMOVAL, "Delete the Nodes", "controller-killed"),
        "budget",
    ),
)


def weakened_copy(folder: Path) -> Path:
    for name in ("collections", "meta", "playbooks", "plugins", "roles"):
        shutil.copytree(REPOSITORY / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    run("cp", REPOSITORY / "ansible.cfg", *REPOSITORY.glob("*.yml"), folder)
    for cut in CUTS:
        source = (folder / cut.file).read_text()
        if source.count(cut.text) != 1:
            raise LabError(f"{cut.file} has changed. Say in {__file__} how to cut out that {cut.safeguard}.")
        (folder / cut.file).write_text(source.replace(cut.text, cut.replacement))
    return folder


def prove(lab: Lab, output: Path) -> bool:
    with tempfile.TemporaryDirectory(prefix="faults-copy-") as folder:
        campaign = Campaign(lab, output, weakened_copy(Path(folder)))
        found = campaign.run_workers([Life(WINDOWS, [cut.case for cut in CUTS])])
    seen = [
        result.struck and any(finding.startswith(f"{cut.rule}:") for finding in result.findings)
        for cut, result in zip(CUTS, found, strict=True)
    ]
    for cut, is_seen in zip(CUTS, seen, strict=True):
        print(f"{'Caught' if is_seen else 'NOT CAUGHT'}: without the safeguard that {cut.safeguard}.")
    return all(seen)
