"""Gives a template its images. Only containerd can unpack them, and nothing else that it needs or writes may stay."""

from __future__ import annotations

import ntpath
from dataclasses import replace

from ...executor.steps import Batch, Step
from .. import layout, services, steps
from ..programs import containerd
from ..records import Ledger, stored_text
from ..situation import Situation
from ..wanted import WantedNode
from . import fetch, images, prepare
from .additions import next_ledger

# containerd makes it once, and tells it to whoever asks which server it is.
_SERVER_ID = r"io.containerd.grpc.v1.introspection\uuid"
# How the SIDs of a computer's or a domain's own accounts begin.
_ACCOUNT_SID = "S-1-5-21-"


def fill(situation: Situation, wanted: WantedNode, names: list[str]) -> Batch:
    facts, settings, versions = situation.facts, situation.settings, wanted.release.versions
    ledger = next_ledger(situation, wanted)
    held = [] if wanted.imports_anew else ledger.template_images or []
    was_cut_short = "containerd" in facts.services or facts.has(layout.CONTAINERD_CONFIG)
    if set(names) <= set(held) and not fetch.unimported(situation, wanted) and not was_cut_short:
        return Batch()
    service = containerd.service(versions, wanted.environment, facts.system.root)
    config = containerd.configuration(versions["containerd"], wanted.pause_image, settings.containerd_config, settings)
    setting_up = [
        *([services.stop("containerd")] if "containerd" in facts.services else []),
        *(images.forget_imports(facts) if wanted.imports_anew else []),
        # First, and deleted last: while it is there, the next run knows that there is something to clear away.
        steps.write(layout.CONTAINERD_CONFIG, config),
        *prepare.registries(situation),
        service.set_command(),
        service.set_policy(),
        service.start(),
    ]
    variables = {wanted.pause_image: "kube_windows_pause_image"}
    variables |= {settings.kube_windows_host_process_image: "kube_windows_host_process_image"}
    variables |= settings.pulled_images
    sealed = replace(_without_accounts(ledger), template_images=sorted({*held, *names}))
    return Batch(
        [
            *prepare.require_features(),
            *(replace(step, quiet=True, shown_text=None) for step in setting_up),
            *images.import_archives(situation, wanted, versions),
            *(containerd.pull(versions, name, variables.get(name, "the variable that names it")) for name in names),
            steps.write(layout.LEDGER, stored_text(sealed), quiet=True),
            *_clear_away(situation),
        ],
        on_failure=[replace(step, may_fail=True) for step in _clear_away(situation)],
    )


def _clear_away(situation: Situation) -> list[Step]:
    """The settings may hold a registry's or a proxy's password, and the logs the template's name."""
    root = situation.settings.containerd_root
    emptied = (layout.REGISTRIES, layout.CONTAINERD_LOGS)
    return [
        replace(services.stop("containerd"), quiet=True),
        services.remove("containerd"),
        *(Step("clear", {"path": path, "keep": []}, f"empty {path}", attempts=3, quiet=True) for path in emptied),
        *(steps.remove(ntpath.join(root, name), quiet=True) for name in (_SERVER_ID, "panic.log", "panic.log.old")),
        steps.remove(layout.CONTAINERD_CONFIG),
    ]


def _without_accounts(ledger: Ledger) -> Ledger:
    """sysprep gives a clone's accounts other SIDs, but not in our file. So a reset leaves such a folder closed."""
    storage = {
        path: replace(entry, sddl=None) if _ACCOUNT_SID in (entry.sddl or "") else entry
        for path, entry in ledger.storage.items()
    }
    permissions = {path: sddl for path, sddl in ledger.permissions.items() if _ACCOUNT_SID not in sddl}
    return replace(ledger, permissions=permissions, storage=storage)
