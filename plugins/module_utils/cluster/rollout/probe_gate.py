"""The probe as a part of the gate. It runs before a node is touched too, so that only a new fault counts."""

from __future__ import annotations

from typing import Mapping, Sequence

from ..probe import runner
from ..probe.state import BLOCKED, CLUSTER, FAILED, LOG, NO_IMAGE, OK, PEER, POD, PULLING
from ..probe.verdicts import Verdict, judge
from .marks import read_marked_nodes
from .session import Session
from .state import EVERY_NODE, NO_NODE, Rollout, Turn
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


def take_baseline(session: Session) -> str | None:
    """Gives every turn its baseline, or leaves in rollout.stop why the wave must not begin."""
    rollout = session.rollout
    turns = [turn for turn in rollout.turns if turn.baseline is None]
    fresh = [turn for turn in turns if not turn.touched and is_probed(rollout, turn)]
    if fresh:
        session.renew()
        waiting = runner.run(session, [turn.target.node for turn in fresh], rollout.probe_setup)
        if waiting:
            return f"{waiting}, before anything changes"
    nodes = read_marked_nodes(session.client) if any(turn.touched for turn in turns) else {}
    verdicts = judge(rollout.wait.probe) if rollout.wait.probe else {}
    for turn in turns:
        marked = nodes.get(turn.target.node) if turn.touched else None
        recorded = (marked.cordon or {}).get("baseline") if marked else None
        turn.baseline, turn.was_probed = dict(recorded or {}), recorded is not None
        turn.failed_probe = bool(marked and (marked.failure or {}).get("probe"))
    for turn in fresh:
        _note_baseline(session, turn, verdicts[turn.target.node])
        # The drain has its own time.
        rollout.wait.spent = 0.0
    return None


def await_probe(session: Session, turns: Sequence[Turn], is_late: bool) -> str | None:
    """Probes until nothing new is wrong or the gate's time is up: after a restart, Services take a while to return."""
    if not turns:
        return None
    waiting = runner.run(session, [turn.target.node for turn in turns], session.rollout.probe_setup)
    if waiting or is_late:
        return waiting
    for turn, verdict in _verdicts(session, turns):
        may_mend = [c for c in new_troubles(verdict, turn.baseline) if verdict.outcomes[c] in (FAILED, PEER, CLUSTER)]
        if may_mend:
            session.rollout.wait.probe = None
            return f"{turn.target.host} to pass the probe ({', '.join(may_mend)})"
    return None


def failures(session: Session, turns: Sequence[Turn]) -> dict[str, str]:
    """By host, why it failed the probe that has just ended. What is not the node's fault becomes a warning."""
    rollout, found = session.rollout, {}
    for turn, verdict in _verdicts(session, turns):
        new = new_troubles(verdict, turn.baseline)
        own = [column for column in new if verdict.outcomes[column] == FAILED]
        if turn.failed_probe and not own and verdict.outcomes[POD] != OK:
            found[turn.target.host] = f"has still to pass the probe that it failed: {_said(verdict, [POD])}"
        elif own:
            found[turn.target.host] = f"failed the probe ({', '.join(own)}): {_said(verdict, own)}"
        elif rollout.probe_scope == EVERY_NODE and verdict.outcomes[POD] in _COULD_NOT_RUN:
            found[turn.target.host] = f"could not be probed after its {rollout.job}: {_said(verdict, [POD])}"
        elif new:
            session.warnings.append(
                f"{turn.target.host}: the probe could not show {', '.join(new)}, which is not the {rollout.job}'s "
                f"fault, so nothing is rolled back: {_said(verdict, new)}"
            )
        # A canary whose network was broken before proves nothing, and the next wave is probed in its stead.
        if set(verdict.columns(FAILED)) <= {LOG}:
            rollout.probed_pools = sorted({*rollout.probed_pools, turn.target.pool})
    return found


def new_troubles(verdict: Verdict, baseline: Mapping[str, str] | None) -> list[str]:
    """A node that could run no pod before has shown nothing that it could have lost."""
    before = baseline or {}
    if before.get(POD) == FAILED:
        return []
    return [column for column in verdict.unproven if before.get(column) not in (FAILED, verdict.outcomes[column])]


def _note_baseline(session: Session, turn: Turn, verdict: Verdict) -> None:
    rollout, host = session.rollout, turn.target.host
    could_not_run = verdict.outcomes[POD] in _COULD_NOT_RUN
    if rollout.probe_scope == EVERY_NODE and not verdict.site.is_ready:
        return
    turn.baseline = {column: verdict.outcomes[column] for column in verdict.unproven}
    turn.was_probed = not could_not_run
    if rollout.probe_scope == EVERY_NODE and (could_not_run or verdict.columns(FAILED)):
        rollout.stop.append(
            f"{host}: the probe has to pass after the {rollout.job}, and does not pass before it: "
            f"{_said(verdict, verdict.unproven)} Mend that, leave the host out with --limit, or go without the probe "
            "(-e kube_probe_gate=false)."
        )
    elif could_not_run:
        rollout.probed_pools = sorted({*rollout.probed_pools, turn.target.pool})
        session.warnings.append(
            f"{host}: {_said(verdict, [POD])} The {rollout.job} of the {turn.target.pool} nodes goes on with the "
            "health gate alone, and nothing is rolled back for this."
        )
    elif verdict.unproven:
        session.warnings.append(
            f"{host} does not pass the probe before its {rollout.job} ({', '.join(verdict.unproven)}), so that will "
            f"not be held against the {rollout.job}: {_said(verdict, verdict.unproven)}"
        )


def _verdicts(session: Session, turns: Sequence[Turn]) -> list[tuple[Turn, Verdict]]:
    probe = session.rollout.wait.probe
    verdicts = judge(probe) if probe else {}
    return [(turn, verdicts[turn.target.node]) for turn in turns]


def _said(verdict: Verdict, columns: Sequence[str]) -> str:
    return " Also, ".join(verdict.explain(columns))
