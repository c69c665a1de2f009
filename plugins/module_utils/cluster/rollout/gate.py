"""The health gate: a fresh heartbeat at the wanted version, ready CNI and kube-proxy pods, and then the probe."""

from __future__ import annotations

from typing import Mapping, Sequence

from ...errors import Refusal
from ...release.versions import Version
from ..daemonsets import read_daemonsets
from ..health import NetworkPods
from ..nodes import Node, delete_pod, read_nodes, read_pods
from ..probe import runner
from . import probe_gate
from .session import Session
from .state import DRAINED, FAILED, PASSED, REJECTED, ROLLED_BACK, Turn
from .upgrade_rules import control_plane_troubles
from .waves import CONTROL_PLANE

_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"


def await_api(session: Session) -> None:
    """Comes before a failed action is tried again, so that its second failure is not the API server's."""
    session.renew()


def gate(session: Session) -> str | None:
    """Ends with every drained node PASSED, REJECTED or FAILED, but for those whose host was lost."""
    turns = _present(session, DRAINED)
    session.renew()
    if session.rollout.wait.outage and any(turn.target.host in session.caller.failures for turn in turns):
        raise Refusal(
            [
                *(f"{host}: {failure}" for host, failure in session.caller.failures.items()),
                "The API server was away at the time, so nothing was rolled back. Run the same command again.",
            ]
        )
    return _judge(session, turns, {turn.target.host: turn.target.version for turn in turns}, PASSED, REJECTED)


def gate_after_rollback(session: Session) -> str | None:
    """Ends with every rejected node ROLLED_BACK or FAILED, but for those whose host was lost."""
    turns = _present(session, REJECTED)
    session.renew()
    waiting = _judge(session, turns, session.caller.restored, ROLLED_BACK, FAILED)
    if waiting is None:
        for turn in turns:
            log = session.caller.logs.get(turn.target.host, "").strip()
            if log and log not in turn.troubles[0]:
                turn.troubles.insert(1, f"The kubelet's log ends:\n{log}")
    return waiting


def gate_problems(node: Node | None, version: Version | None, is_fresh: bool, network: NetworkPods) -> list[str]:
    if node is None:
        return ["its Node is gone"]
    found = [] if is_fresh else ["its kubelet has sent no heartbeat"]
    if version and Version.parse_or_none(node.kubelet) != version:
        found.append(f"its kubelet reports {node.kubelet}, not {version.tag}")
    return found + network.problems(node)


def _present(session: Session, status: str) -> list[Turn]:
    return [turn for turn in session.rollout.with_status(status) if turn.target.host not in session.caller.lost]


def _judge(
    session: Session, turns: Sequence[Turn], versions: Mapping[str, Version | None], good: str, bad: str
) -> str | None:
    rollout, failures = session.rollout, session.caller.failures
    judged = [turn for turn in turns if turn.target.host not in failures]
    is_late = rollout.wait.spent >= max((turn.target.settings.kube_gate_timeout for turn in judged), default=0)
    waiting = _await_health(session, judged, versions, is_late)
    if waiting:
        return waiting
    problems = rollout.wait.health or {}
    healthy = [turn for turn in judged if turn.target.host not in problems]
    probed = [turn for turn in healthy if probe_gate.is_probed(rollout, turn) and (good == PASSED or turn.failed_probe)]
    waiting = probe_gate.await_probe(session, probed, is_late)
    if waiting:
        return waiting

    unproven = probe_gate.failures(session, probed)
    for turn in turns:
        host, subject = turn.target.host, "Once rolled back, it" if turn.troubles else "It"
        turn.status = bad if host in failures or host in problems or host in unproven else good
        if host in failures:
            turn.troubles.append(failures[host])
        elif host in problems:
            turn.troubles.append(f"{subject} did not pass the health gate in time: {'; '.join(problems[host])}.")
        elif host in unproven:
            turn.troubles.append(f"{subject} {unproven[host]}")
            # A fault that an earlier run found is not this run's to roll back.
            turn.status, turn.failed_probe = FAILED if turn.failed_probe else bad, True
    return None


def _await_health(
    session: Session, turns: Sequence[Turn], versions: Mapping[str, Version | None], is_late: bool
) -> str | None:
    """Ends with the problems in the step's `wait.health`."""
    wait = session.rollout.wait
    if not turns or (wait.health is not None and wait.health_outage == wait.outage):
        return None
    runner.discard(session)
    fresh = _fresh_heartbeats(session, turns)
    _restart_our_pods(session, turns)
    silent = [turn.target.host for turn in turns if turn.target.node not in fresh]
    if silent and not is_late:
        return f"a heartbeat from {', '.join(silent)}"
    problems = _problems(session, turns, versions, fresh)
    if problems and not is_late:
        return "; ".join(f"{host}, where {found[0]}" for host, found in problems.items())
    if problems and turns[0].target.pool != CONTROL_PLANE:
        _refuse_to_judge_without_controllers(session)
    wait.health, wait.health_outage = problems, wait.outage
    return None


def _problems(
    session: Session, turns: Sequence[Turn], versions: Mapping[str, Version | None], fresh: set[str]
) -> dict[str, list[str]]:
    nodes, network = {node.name: node for node in read_nodes(session.client)}, NetworkPods.read(session.client)
    components: dict[str, list[str]] = {}
    if turns[0].target.pool == CONTROL_PLANE:
        # A new kubelet may restart the static pods a moment after the Node turns Ready.
        components = control_plane_troubles(nodes.values(), read_pods(session.client, "kube-system"))
    problems = {}
    for turn in turns:
        host, name = turn.target.host, turn.target.node
        found = gate_problems(nodes.get(name), versions.get(host), name in fresh, network) or components.get(name)
        if found:
            problems[host] = found
    return problems


def _fresh_heartbeats(session: Session, turns: Sequence[Turn]) -> set[str]:
    """A heartbeat is fresh if it differs from the first one seen. Its time is the node's, and is not read."""
    query = {"fieldSelector": f"metadata.name={turns[0].target.node}"} if len(turns) == 1 else {}
    leases = session.client.items(_LEASES, **query)
    beats = {lease["metadata"]["name"]: lease["spec"].get("renewTime", "") for lease in leases}
    first = session.rollout.wait.heartbeats
    names = [turn.target.node for turn in turns]
    return {name for name in names if first.setdefault(name, beats.get(name, "")) != beats.get(name, "")}


def _restart_our_pods(session: Session, turns: Sequence[Turn]) -> None:
    """Our DaemonSets run programs from the host, and pick up new ones only in a new pod."""
    names = {turn.target.node for turn in turns if turn.target.pool == "windows"}
    if not names or session.rollout.wait.pods_restarted:
        return
    ours = {(daemonset.namespace, daemonset.name) for daemonset in read_daemonsets(session.client) if daemonset.ours}
    for namespace in sorted({namespace for namespace, dummy in ours}):
        for pod in read_pods(session.client, namespace):
            if pod.node in names and pod.owner_kind == "DaemonSet" and (namespace, pod.owner_name) in ours:
                delete_pod(session.client, pod)
                session.changed = True
    session.rollout.wait.pods_restarted = True


def _refuse_to_judge_without_controllers(session: Session) -> None:
    """Without these, a healthy node gets no new network pods."""
    pods = read_pods(session.client, "kube-system", labelSelector="tier=control-plane")
    for component in ("kube-controller-manager", "kube-scheduler"):
        copies = [pod for pod in pods if pod.labels.get("component") == component]
        if copies and not any(pod.ready for pod in copies):
            raise Refusal(
                f"The wave did not pass the health gate, but no {component} is ready, so nothing was rolled back. "
                "Check the control plane, then run the same command again."
            )
