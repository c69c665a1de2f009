"""The probe as a part of the gate. It runs before a node is touched too, so that only a new fault counts."""

from __future__ import annotations

from typing import Mapping, Sequence

from ..probe.state import BLOCKED, CLUSTER, FAILED, LOG, NO_IMAGE, OK, PEER, POD, PULLING
from ..probe.verdicts import Verdict, judge
from .moves import Move, Sight
from .state import EACH_WORKER, EVERY_NODE, NO_NODE, Rollout, Turn
from .waves import CONTROL_PLANE

_COULD_NOT_RUN = (NO_IMAGE, PULLING, BLOCKED)


def is_probed(rollout: Rollout, turn: Turn) -> bool:
    if rollout.probe_scope == NO_NODE or not turn.target.settings.kube_probe_gate:
        return False
    if turn.failed_probe or rollout.probe_scope == EVERY_NODE:
        return True
    if turn.touched:
        return turn.was_probed and turn.target.pool != CONTROL_PLANE
    return turn.target.pool not in (CONTROL_PLANE, *rollout.probed_pools)


def take_baseline(move: Move, seen: Sight) -> None:
    """Gives every turn its baseline once it is probed, or leaves in rollout.stop why the wave must not begin."""
    rollout = move.rollout
    fresh = [turn for turn in rollout.turns if not turn.touched and is_probed(rollout, turn)]
    if _needs_probe(move, fresh):
        return
    for turn in rollout.turns:
        marked = seen.nodes().get(turn.target.node) if turn.touched else None
        recorded = (marked.cordon or {}).get("baseline") if marked else None
        turn.baseline, turn.was_probed = dict(recorded or {}), recorded is not None
        turn.failed_probe = bool(marked and (marked.failure or {}).get("probe"))
    for turn, verdict in _verdicts(rollout, fresh):
        _note_baseline(move, turn, verdict)


def _needs_probe(move: Move, turns: Sequence[Turn]) -> bool:
    wait = move.rollout.wait
    if not (wait.probe and wait.probe.is_deleted and wait.probe.outage == wait.outage):
        move.probed = [turn.target.node for turn in turns]
    return bool(move.probed)


def await_probe(move: Move, turns: Sequence[Turn], is_late: bool) -> str | None:
    """Probes until nothing new is wrong or the gate's time is up: after a restart, Services take a while to return."""
    if _needs_probe(move, turns):
        return "the probe"
    if is_late:
        return None
    for turn, verdict in _verdicts(move.rollout, turns):
        may_mend = [c for c in new_troubles(verdict, turn.baseline) if verdict.outcomes[c] in (FAILED, PEER, CLUSTER)]
        if may_mend:
            move.rollout.wait.probe = None
            return f"{turn.target.host} to pass the probe ({', '.join(may_mend)})"
    return None


def failures(move: Move, turns: Sequence[Turn]) -> dict[str, str]:
    """By host, why it failed the probe that has just ended. What is not the node's fault becomes a warning."""
    rollout, found = move.rollout, {}
    for turn, verdict in _verdicts(move.rollout, turns):
        new = new_troubles(verdict, turn.baseline)
        own = [column for column in new if verdict.outcomes[column] == FAILED]
        if turn.failed_probe and not own and verdict.outcomes[POD] != OK:
            found[turn.target.host] = f"has still to pass the probe that it failed: {_said(verdict, [POD])}"
        elif own:
            found[turn.target.host] = f"failed the probe ({', '.join(own)}): {_said(verdict, own)}"
        elif rollout.probe_scope == EVERY_NODE and verdict.outcomes[POD] in _COULD_NOT_RUN:
            found[turn.target.host] = f"could not be probed after its {rollout.job}: {_said(verdict, [POD])}"
        elif new:
            move.warnings.append(
                f"{turn.target.host}: the probe could not show {', '.join(new)}, which is not the {rollout.job}'s "
                f"fault, so nothing is rolled back: {_said(verdict, new)}"
            )
        # A canary whose network was broken before proves nothing, and the next wave is probed in its stead.
        if rollout.probe_scope != EACH_WORKER and set(verdict.columns(FAILED)) <= {LOG}:
            rollout.probed_pools = sorted({*rollout.probed_pools, turn.target.pool})
    return found


def new_troubles(verdict: Verdict, baseline: Mapping[str, str] | None) -> list[str]:
    """A node that could run no pod before has shown nothing that it could have lost."""
    before = baseline or {}
    if before.get(POD) == FAILED:
        return []
    return [column for column in verdict.unproven if before.get(column) not in (FAILED, verdict.outcomes[column])]


def _note_baseline(move: Move, turn: Turn, verdict: Verdict) -> None:
    rollout, host = move.rollout, turn.target.host
    could_not_run = verdict.outcomes[POD] in _COULD_NOT_RUN
    if rollout.probe_scope == EVERY_NODE and not verdict.site.is_ready:
        return
    turn.baseline = {column: verdict.outcomes[column] for column in verdict.unproven}
    turn.was_probed = not could_not_run
    if rollout.probe_scope == EVERY_NODE and (could_not_run or verdict.columns(FAILED)):
        reason = (
            f"{host}: the probe has to pass after the {rollout.job}, and does not pass before it: "
            f"{_said(verdict, verdict.unproven)} Mend that, leave the host out with --limit, or go without the probe "
            "(-e kube_probe_gate=false)."
        )
        rollout.stop = [*rollout.stop, reason]
    elif could_not_run:
        rollout.probed_pools = sorted({*rollout.probed_pools, turn.target.pool})
        move.warnings.append(
            f"{host}: {_said(verdict, [POD])} The {rollout.job} of the {turn.target.pool} nodes goes on with the "
            "health gate alone, and nothing is rolled back for this."
        )
    elif verdict.unproven:
        move.warnings.append(
            f"{host} does not pass the probe before its {rollout.job} ({', '.join(verdict.unproven)}), so that will "
            f"not be held against the {rollout.job}: {_said(verdict, verdict.unproven)}"
        )


def _verdicts(rollout: Rollout, turns: Sequence[Turn]) -> list[tuple[Turn, Verdict]]:
    probe = rollout.wait.probe
    verdicts = judge(probe) if probe else {}
    return [(turn, verdicts[turn.target.node]) for turn in turns]


def _said(verdict: Verdict, columns: Sequence[str]) -> str:
    return " Also, ".join(verdict.explain(columns))
