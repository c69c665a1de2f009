"""What we add to Windows outside our own folders, and the ledger that lets a reset undo exactly that."""

from __future__ import annotations

import ntpath
from collections.abc import Iterable
from dataclasses import replace

from ...certificates import Certificate
from ...executor.steps import Batch, Step
from .. import layout, steps, system_settings
from ..facts import HostFacts
from ..records import Ledger, stored_text
from ..situation import Situation
from ..wanted import WantedNode


def _with_parents(paths: Iterable[str]) -> list[str]:
    folders = set()
    for path in paths:
        folder = path
        while folder != ntpath.dirname(folder):
            folders.add(folder)
            folder = ntpath.dirname(folder)
    return sorted(folders)


# Every folder that a node may bring into being, parents first.
NODE_FOLDERS = _with_parents((*layout.PROTECTED, *layout.UNPROTECTED, *layout.NODE_TREES))
# Present from the last download until the end of the plan.
_VERIFIED = rf"{layout.STAGING}\verified"


def additions(situation: Situation, wanted: WantedNode) -> Batch:
    """An entry is in the ledger from before it is added until after it is removed, so a killed run loses nothing."""
    facts, roots = situation.facts, situation.settings.kube_ca_certificates
    before = facts.ledger or _first_ledger(situation)
    present = facts.defender_exclusions
    new_exclusions = [] if present is None else [item for item in wanted.defender_exclusions if item not in present]
    old_exclusions = [item for item in before.defender_exclusions if item not in wanted.defender_exclusions]
    old_roots = [item for item in before.trusted_roots if item not in [root.thumbprint for root in roots]]
    new_roots = untrusted_roots(situation)
    after = replace(
        before,
        defender_exclusions=sorted({*before.defender_exclusions, *new_exclusions} - set(old_exclusions)),
        trusted_roots=sorted({*before.trusted_roots, *(root.thumbprint for root in new_roots)} - set(old_roots)),
        tuning=before.tuning | system_settings.due(situation),
    )
    planned = removals(facts, Ledger(defender_exclusions=old_exclusions, trusted_roots=old_roots))
    if after != facts.ledger:
        planned += _record(after)
    planned += [step for root in new_roots for step in _trust(facts, root)]
    planned += [
        Step("defender_exclusion", {"process": process}, f"exclude {process} from Defender's scans")
        for process in new_exclusions
    ]
    clean_up = [steps.remove(layout.STAGING, quiet=True)] if new_roots else []
    return Batch(planned, always=clean_up, assumes={layout.LEDGER: facts.ledger is not None} if planned else {})


def with_trust(situation: Situation, downloads: Batch) -> Batch:
    """Windows verifies a mirror only by the machine's roots. If a download fails, the new ones are taken out again."""
    facts, roots = situation.facts, untrusted_roots(situation)
    if not roots:
        return downloads
    before = facts.ledger or _first_ledger(situation)
    during = replace(before, trusted_roots=sorted({*before.trusted_roots, *(root.thumbprint for root in roots)}))
    trust = [steps.remove(layout.STAGING), *_record(during), *(step for root in roots for step in _trust(facts, root))]
    # The ledger goes last, and only if no root is left that it must remember.
    undo = [_distrust(facts, root.thumbprint) for root in roots] + (
        _record(before) if facts.ledger else _forget(before)
    )
    return (
        Batch([replace(step, quiet=True, transient=True) for step in trust])
        + downloads
        + Batch(
            [replace(steps.write(_VERIFIED, "", quiet=True), transient=True)],
            on_failure=[replace(step, unless_exists=_VERIFIED) for step in undo],
        )
    )


def _record(ledger: Ledger) -> list[Step]:
    return [steps.protect(layout.ROOT, quiet=True), steps.write(layout.LEDGER, stored_text(ledger), quiet=True)]


def _forget(first: Ledger) -> list[Step]:
    sddl = first.permissions.get(layout.ROOT)
    if sddl is None:
        return [steps.remove(layout.LEDGER), Step("remove_if_empty", {"path": layout.ROOT}, f"delete {layout.ROOT}")]
    restore = Step("folder", {"path": layout.ROOT, "sddl": sddl}, f"give {layout.ROOT} its old permissions")
    return [restore, steps.remove(layout.LEDGER)]


def untrusted_roots(situation: Situation) -> list[Certificate]:
    return [
        root for root in situation.settings.kube_ca_certificates if root.thumbprint not in situation.facts.trusted_roots
    ]


def removals(facts: HostFacts, entries: Ledger) -> list[Step]:
    exclusions = [
        Step("remove_defender_exclusion", {"process": process}, f"end Defender's exclusion of {process}")
        for process in entries.defender_exclusions
        if process in (facts.defender_exclusions or ())
    ]
    roots = [replace(_distrust(facts, thumbprint), may_fail=True) for thumbprint in entries.trusted_roots]
    return [*exclusions, *roots, *system_settings.undo(facts, entries.tuning)]


def has_abandoned_root(facts: HostFacts) -> bool:
    """The folder is made just before the ledger and deleted just after it, so a run can end in between."""
    draft = f"{ntpath.basename(layout.LEDGER)}.part"
    return facts.is_protected(layout.ROOT) and set(facts.folders.get(layout.ROOT, ())) <= {draft}


def _first_ledger(situation: Situation) -> Ledger:
    facts = situation.facts
    ours = [layout.ROOT] if has_abandoned_root(facts) else []
    found = {path: facts.folders[path] for path in NODE_FOLDERS if path in facts.folders and path not in ours}
    if situation.is_hand_built:
        # These hold the node itself, which becomes ours.
        found = {path: [] if path.startswith(layout.NODE_TREES) else names for path, names in found.items()}
    return Ledger(found=found, permissions={path: sddl for path, sddl in facts.permissions.items() if path not in ours})


def _trust(facts: HostFacts, root: Certificate) -> list[Step]:
    """In the machine's own store, which both PowerShell and containerd use. No other user can swap the file there."""
    file = rf"{layout.STAGING}\{root.thumbprint}.crt"
    return [
        steps.protect(layout.STAGING, quiet=True),
        steps.write(file, root.pem, quiet=True),
        steps.run(f"trust the CA {root.subject}", [_certutil(facts), "-f", "-addstore", "Root", file]),
    ]


def _distrust(facts: HostFacts, thumbprint: str) -> Step:
    return steps.run(f"stop trusting the CA {thumbprint}", [_certutil(facts), "-delstore", "Root", thumbprint])


def _certutil(facts: HostFacts) -> str:
    return rf"{facts.system.root}\System32\certutil.exe"
