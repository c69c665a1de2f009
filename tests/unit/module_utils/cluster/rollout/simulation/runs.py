"""A run of upgrade-cluster.yml in the simulated world. Every decision is the product's own; this only carries out."""

import math
from dataclasses import replace

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.fleet_versions import fleet_from
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout import marks, moved, state, window
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.availability import (
    Standing,
    held_by_others,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.ledger import (
    renewals,
    run_token,
    with_run_renewed,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.maintenance import plan_maintenance
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.marks import NodePatch
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.moves import Retaint
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.plan import Host, make_plan
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.pods.attachments import Attached
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.rules import next_move
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.state import Caller, Rollout, Window
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.view import View
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal, refuse_if_any
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.route import waypoints
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.jobs import JOBS
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.turns import at_a_stop

from tests.unit.module_utils.cluster.rollout.simulation import oracle
from tests.unit.module_utils.cluster.rollout.simulation.world import CRASHES, NEVER_STARTS, RESTART, Conflict

# kube_route_versions
RELEASES = [Version(1, minor, 4) for minor in range(31, 40)]


class Sight:
    """The claims are read first, and the world goes on before the rest is."""

    def __init__(self, world):
        self.world, self._ledger = world, world.ledger
        self.budgets, self.static_pods, self.replicas = world.budgets, world.static_pods, world.replicas

    def now(self):
        return int(self.world.clock)

    def ledger(self):
        return self._ledger

    def nodes(self):
        return self.world.nodes

    def workloads_on(self, nodes):
        return [pod for node in nodes for pod in self.world.pods_on[node].values()]

    def workloads_of(self, owners):
        return [pod for owner in sorted(owners) for pod in self.world.apps[owner.rpartition("/")[2]].pods.values()]

    def attached_volumes(self, node):
        return [Attached("data")] if self.world.machines[node].detached_at > self.world.clock else []

    def daemonsets(self):
        return []

    def daemon_pods(self, nodes):
        return []

    def heartbeats(self, nodes):
        return {node: self.world.heartbeat(node) for node in nodes}

    def server_version(self):
        servers = self.world.control_plane
        return servers[int(self.world.clock) % len(servers)].api_server


class Run:
    def __init__(self, world, name, hosts, target, settings, alive):
        """`alive` is what the run's controller knows of its processes."""
        self.world, self.hosts, self.target, self.settings, self.alive = world, hosts, target, settings, alive
        self.caller = Caller(name, name, alive)
        self.rollout, self.verdict = Rollout("upgrade", settings=settings), None
        # After how many of its steps it is killed, and after how many of its waits its controller is cut off a while.
        self.steps_to_live, self.waits_to_cut_off, self.is_cut_off = math.inf, math.inf, False
        self.was_cut_off = False
        # In which of its steps of an API server it is killed, when that already shows the new version.
        self.hops_to_live, self.dies_in_a_change = math.inf, False
        # The hosts that --limit names, and when kube_stop_after ends.
        self.named, self.window_ends, self.slowness = [], math.inf, 1
        # What each kind of wave has taken, for the oracle.
        self.durations, self.waves_begun, self._wave = [], 0, None

    @property
    def left(self):
        return window.left_over(self.rollout)

    def start(self, delay=0):
        self.alive[self.caller.run], self.world.runs[run_token(self.caller.run)] = True, self
        self.world.start(self._live(delay))
        self.world.start(self._keep_claims())
        return self

    def _live(self, delay):
        yield delay
        try:
            for steps, seconds in enumerate(self._play_and_wind_up()):
                if steps >= self.steps_to_live:
                    yield seconds * self.world.random.random()
                    self._leave_hosts()
                    self.verdict = "killed"
                    break
                yield seconds
            else:
                self.verdict = "finished"
        except Refusal as refusal:
            self.verdict = f"stopped: {refusal}"
        self.alive[self.caller.run] = False
        if self.verdict != "killed":
            oracle.check_no_taint(self.world, [run_token(self.caller.run)])

    def _play_and_wind_up(self):
        try:
            yield from self._play()
        except Refusal:
            if self.rollout.moves_pods:
                self.rollout.errand = ""
                yield from self._advance(state.WIND_UP)
            raise

    def _keep_claims(self):
        world, seconds = self.world, self.settings.kube_claim_timeout
        while not self.verdict:
            renewed = renewals(world.ledger.claims, self.caller.run, int(world.clock) + seconds)
            notes = with_run_renewed(world.ledger.notes, self.caller.run, int(world.clock) + seconds)
            if (renewed or notes is not world.ledger.notes) and not self.is_cut_off:
                world.write_claims(world.ledger, {**world.ledger.claims, **renewed}, notes=notes)
            yield seconds / 8

    def _play(self):
        self.rollout.window = Window(int(self.window_ends)) if self.window_ends < math.inf else None
        plan = self._plan([self._look(machine, self.target) for machine in self.hosts])
        yield self.world.random.uniform(0, 20)
        for leg in plan.legs:
            yield from self._change_api_servers([h for h in plan.api_servers if h.name in leg.api_servers], leg.version)
            if leg.stops and not self.left:
                looks = [self._look(self.world.machines[name], version) for name, version in leg.stops.items()]
                self._plan(list(map(at_a_stop, looks)), state.AT_A_STOP)
                yield from self._roll()
        if any(leg.stops for leg in plan.legs) and not self.left:
            plan = self._plan([self._look(machine, self.target) for machine in self.hosts], state.AFTER_THE_STOPS)
        yield from self._change_api_servers(plan.api_servers, self.target)
        yield from self._roll()

    def _change_api_servers(self, hosts, version):
        for host in hosts:
            self.caller = replace(self.caller, node=host.name, is_on_the_way=version != self.target)
            yield from self._advance(state.LOCK)
            if self.left:
                return
            yield from self._upgrade_api_server(self.world.machines[host.name], version)
            yield from self._advance(state.UNLOCK)

    def _roll(self):
        yield from self._advance(state.CLAIM)
        while self.rollout.errand:
            errand, self.rollout.errand = self.rollout.errand, ""
            turns = [turn for turn in self.rollout.turns if turn.target.host in self.rollout.errand_hosts]
            if errand in (state.CHANGE, state.ROLL_BACK):
                yield from self._change_hosts(turns, is_rollback=errand == state.ROLL_BACK)
            else:
                yield self._duration()
            yield from self._advance(self.rollout.phase)

    def _look(self, machine, target):
        moves = machine.version != target or (machine.half_changed and not machine.due)
        host = Host(
            machine.name,
            machine.name,
            version=machine.version,
            target_version=target,
            needs_roll=moves or bool(machine.due),
            drains=moves or machine.due != RESTART,
            needs_control_plane_upgrade=machine.api_server not in (None, target),
            control_plane_changes=["a flag"] * machine.static_pods_due,
            upgrade_interrupted=machine.half_upgraded or bool(machine.api_upgraded_by),
            begun_version=machine.begun,
            settings=self.settings,
            is_named=machine in self.named,
        )
        if not host.needs_control_plane_upgrade:
            return host
        reached = [server.api_server for server in self.world.control_plane]
        return replace(host, waypoints=waypoints(machine.api_server, target, reached, RELEASES, machine.begun))

    def _view(self):
        world, seen = self.world, Sight(self.world)
        claims, pods = world.ledger.claims, world.static_pods()
        standing = Standing(world.nodes, claims, held_by_others(claims, self.caller, seen.now()))
        fleet = fleet_from([marked.node for marked in world.nodes.values()], pods, seen.server_version())
        return View(standing, fleet, pods, seen.workloads_on(world.nodes), world.budgets())

    def _plan(self, hosts, place=state.AT_THE_START):
        view, opened = self._view(), self.rollout.window
        plan = make_plan("upgrade", hosts, view, place)
        refuse_if_any(plan.problems)
        self.rollout = Rollout("upgrade", plan.targets, settings=self.settings, stale_claims=plan.stale_claims)
        moved.note_outset(self.rollout, self.world.ledger.notes, view.pods, int(self.world.clock))
        is_whole = opened and place != state.AT_A_STOP
        self.rollout.place, self.rollout.window = (
            place,
            window.with_work(opened, plan, view.standing) if is_whole else opened,
        )
        return plan

    def _advance(self, phase):
        """The world, and any other run, goes on between each two requests."""
        world, self.rollout.phase = self.world, phase
        while self.rollout.phase != state.IDLE and not self.rollout.errand:
            seen, began = Sight(world), world.clock
            yield world.random.random() / 2
            move, decided = next_move(self.rollout, self.caller, seen), world.clock
            try:
                yield from self._write(move, seen, decided)
                self.rollout = move.rollout
            except Conflict:
                continue
            refuse_if_any(move.refusal)
            if move.waiting:
                yield 10 if self.rollout.phase in (state.LOCK, state.CLAIM) else 6
                self.rollout.wait.count(world.clock - began)
                yield from self._be_cut_off()

    def _write(self, move, seen, decided):
        world = self.world
        if move.claims is not None:
            yield world.random.random() / 2
            world.write_claims(seen.ledger(), move.claims, move.progress, move.notes)
        self._time_waves(move, seen, decided)
        if move.rollout.wave_number > self.rollout.wave_number:
            wave = [world.machines[turn.target.node] for turn in move.rollout.turns]
            if not self.rollout.maintenance:
                oracle.check_wave(wave)
            if not any(machine.name in seen.ledger().claims for machine in wave):
                world.begin_wave(self, wave)
            for machine in wave:
                # A node that an earlier run chose, and did not give up, has had its slot since then.
                earlier = seen.ledger().claims.get(machine.name)
                machine.chosen_at = machine.chosen_at if earlier and earlier.stage != "claimed" else decided
        for write in move.writes:
            yield 0.01
            if isinstance(write, NodePatch):
                world.patch_node(*write)
            elif isinstance(write, Retaint):
                self._retaint(world.nodes[write.node], write)
            else:
                world.evict(write.pod, write.bypasses_budgets)

    def _retaint(self, marked, write):
        if marked.node.waits_for == write.old:
            oracle.check_retaint(self, self.world.runs.get(write.old), write.node)
            self.world.patch_node(*marks.waiting_taint(marked, write.new))

    def _time_waves(self, move, seen, now):
        held = [name for name, claim in (move.claims or {}).items() if claim.run == self.caller.run and claim.expires]
        if self._wave and move.claims is not None and not held:
            self.durations.append((self._wave[0], now - self._wave[1]))
            self._wave = None
        elif held and not self._wave:
            machines, claims = self.world.machines, seen.ledger().claims
            unfinished = [name for name in machines if name in claims and claims[name].stage != "claimed"]
            unfinished += [name for name in machines if machines[name].half_upgraded]
            is_lock = held[0] not in machines
            kind = held[0] if is_lock else (machines[held[0]].pool, bool(move.rollout.drained))
            if not (unfinished if is_lock else set(held) & set(unfinished)):
                oracle.check_start(self, kind, now)
            elif not is_lock:
                kind = "resumed"
            self._wave, self.waves_begun = (kind, now), self.waves_begun + 1

    def _be_cut_off(self):
        self.waits_to_cut_off -= 1
        if self.waits_to_cut_off == 0:
            self.is_cut_off = self.was_cut_off = True
            yield self.settings.kube_claim_timeout * self.world.random.uniform(1, 3)
            self.is_cut_off = False

    def _duration(self):
        """Now and then, a step on a host outlasts a claim."""
        random = self.world.random
        return self.settings.kube_claim_timeout * 2.5 if random.random() < 0.08 else random.uniform(2, 12)

    def _upgrade_api_server(self, machine, version):
        oracle.demand(not machine.api_upgraded_by, "control plane", f"two runs upgrade {machine.name}")
        if version < (machine.begun or machine.api_server):
            return
        oracle.check_step(machine, version)
        machine.api_upgraded_by, machine.half_upgraded, machine.begun = self, True, version
        oracle.check_control_plane(self.world)
        yield self._duration()
        machine.api_server = machine.api_server if machine.api_is_stuck else max(machine.api_server, version)
        oracle.check_skew(self.world, self.world.machines.values())
        self.hops_to_live -= 1
        self.steps_to_live = self.steps_to_live if self.hops_to_live else 0
        yield 2
        machine.api_upgraded_by, machine.half_upgraded, machine.begun = None, False, None
        machine.static_pods_due &= version != self.target

    def _change_hosts(self, turns, is_rollback):
        world, wave = self.world, {self.world.machines[turn.target.node]: turn for turn in turns}
        for machine, turn in wave.items():
            oracle.demand(not machine.changed_by, "one run a host", f"two runs change {machine.name}")
            is_left_alone = machine.in_maintenance and machine not in self.named
            oracle.demand(not is_left_alone, "maintenance", f"{machine.name} is changed unasked")
            if not is_rollback and machine.due:
                machine.last_due = machine.due
            is_cheap = machine.last_due == RESTART and machine.version == turn.target.version
            machine.is_only_restarted = (
                is_cheap and machine.previous.get(turn.rollout_id, machine.version) == machine.version
            )
            oracle.check_host(world, machine)
            machine.changed_by, machine.half_changed = self, True
            if not (machine.cordoned or turn.touched or is_rollback) and machine.is_running:
                oracle.check_room(world, machine)
            machine.previous.setdefault(turn.rollout_id, machine.version)
            world.stop_kubelet(machine)
        oracle.check_control_plane(world)
        self.steps_to_live = 0 if self.dies_in_a_change else self.steps_to_live
        yield self._duration() * self.slowness * world.slowness.get(turns[0].target.pool, 1)
        for machine, turn in wave.items():
            target = turn.target.version
            is_downgrade = not is_rollback and target < Version.parse(world.nodes[machine.name].node.kubelet)
            oracle.demand(not is_downgrade, "downgrade", f"{machine.name} goes from {machine.version} to {target}")
            machine.version = machine.previous[turn.rollout_id] if is_rollback else target
            machine.due = machine.last_due if is_rollback else ""
            machine.changed_by, machine.half_changed = None, False
            self.caller.restored[machine.name] = machine.version
            fault = machine.fault if machine.version == target and not machine.due else ""
            if fault == NEVER_STARTS:
                machine.half_changed, machine.due = True, machine.last_due
                continue
            world.start_kubelet(machine)
            if fault == CRASHES:
                world.stop_kubelet(machine)
        yield 1

    def _leave_hosts(self):
        for machine in self.hosts:
            machine.changed_by = None if machine.changed_by is self else machine.changed_by
            machine.api_upgraded_by = None if machine.api_upgraded_by is self else machine.api_upgraded_by


class MaintenanceRun(Run):
    """Its target is start or end."""

    def _play(self):
        hosts = [Host(machine.name, machine.name, needs_roll=True, settings=self.settings) for machine in self.hosts]
        self.rollout = Rollout(state.MAINTENANCE, settings=self.settings, maintenance=self.target)
        self.rollout.left_to, view = JOBS["maintenance"].left_to, self._view()
        view = replace(view, standing=replace(view.standing, left_to=self.rollout.left_to))
        plan = plan_maintenance(self.rollout, hosts, view)
        refuse_if_any(plan.problems)
        self.rollout.pending = plan.targets
        yield self.world.random.uniform(0, 20)
        yield from self._roll()
        if self.target == state.START:
            oracle.check_in_maintenance(self.world, self.hosts)
