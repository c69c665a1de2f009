"""Jobs whose work cannot be read back from the fleet: a reboot, and a user's tasks."""

import math
from collections import Counter
from dataclasses import replace

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.fleet_versions import fleet_from
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout import finished, state
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.availability import (
    Standing,
    held_by_others,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.plan import Host, make_plan
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.view import View
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import refuse_if_any
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.jobs import JOBS

from tests.unit.module_utils.cluster.rollout.simulation import oracle
from tests.unit.module_utils.cluster.rollout.simulation.runs import Run, Sight
from tests.unit.module_utils.cluster.rollout.simulation.stories import NEW, Story

REBOOT, TASKS = "reboot", "run_drained"


class JobRun(Run):
    def __init__(self, story, job):
        controller = story.random.choice(list(story.controllers))
        name, hosts = f"{controller}:{len(story.runs)}", list(story.world.machines.values())
        super().__init__(story.world, name, hosts, None, story.settings, story.controllers[controller])
        self.story, self.job = story, job
        story.runs.append(self)

    def _play(self):
        world, seen, job = self.world, Sight(self.world), JOBS[self.job]
        boots = {m.name: str(self.story.begun[REBOOT, m.name]) * (self.job == REBOOT) for m in self.hosts}
        hosts = [Host(name, name, needs_roll=True, settings=self.settings, boot_id=boots[name]) for name in boots]
        claims, pods = world.ledger.claims, world.static_pods()
        standing = Standing(world.nodes, claims, held_by_others(claims, self.caller, seen.now()), job.left_to)
        fleet = fleet_from([marked.node for marked in world.nodes.values()], pods, seen.server_version())
        view = View(standing, fleet, pods, seen.workloads_on(world.nodes), world.budgets())
        progress = finished.progress_of(world.ledger.progress, self.job, seen.now())
        plan = make_plan(job.title, hosts, replace(view, progress=progress))
        refuse_if_any(plan.problems)
        self.rollout = state.Rollout(job.title, plan.targets, settings=self.settings, left_to=job.left_to)
        self.rollout.command, self.rollout.selection = self.job, list(boots)
        yield from self._roll()
        yield from self._advance(state.FORGET)
        self.story.has_ended = True

    def _change_hosts(self, turns, is_rollback):
        world, story, wave = self.world, self.story, [self.world.machines[turn.target.node] for turn in turns]
        if is_rollback:
            self.caller.failures.update(dict.fromkeys((machine.name for machine in wave), "No way back."))
            return
        # The turn reads the boot ID once more.
        found_in = {turn.target.node: turn.target.boot_id for turn in turns}
        wave = [machine for machine in wave if found_in[machine.name] in ("", str(story.begun[REBOOT, machine.name]))]
        for machine in wave:
            oracle.demand(not machine.changed_by, "one run a host", f"two runs change {machine.name}")
            oracle.check_host(world, machine)
            was_in_service = machine.cordons > story.cordons_at_change.get((self.job, machine), math.inf)
            is_repeated = was_in_service or (self.job == REBOOT and story.begun[REBOOT, machine.name])
            # A twin that is still at work when the command has ended counts as its next run.
            oracle.demand(story.has_ended or not is_repeated, "once", f"{machine.name} is changed again")
            story.cordons_at_change[self.job, machine] = machine.cordons
            story.begun[self.job, machine.name] += 1
            machine.changed_by = self
            # Only the tasks themselves can make whole what they have begun.
            machine.half_changed |= self.job == TASKS
        oracle.check_control_plane(world)
        yield self._duration()
        for machine in wave:
            machine.changed_by = None
            if self.job == TASKS and machine is story.broken:
                self.caller.failures[machine.name] = "A task failed."
            elif self.job == TASKS:
                machine.half_changed = False
        yield 1


class JobStory(Story):
    """A command is killed and run again until it ends, now and then twice at once. Then it is run anew."""

    def __init__(self, seed):
        super().__init__(seed)
        self.begun, self.cordons_at_change, self.broken, self.has_ended = Counter(), {}, None, False
        for machine in self.world.machines.values():
            machine.version, machine.api_server = NEW, machine.api_server and NEW
        for machine in self.world.machines.values():
            self.world.start_kubelet(machine)

    def play(self, *jobs, killed=False):
        started = [JobRun(self, job).start(self.random.uniform(0, 10)) for job in jobs]
        for run in started if killed else ():
            run.steps_to_live = self.random.randrange(25 * min(len(run.hosts), 6))
        self.world.pass_time(until=lambda: all(run.verdict for run in started))
        return [run.verdict for run in started]

    def tell(self):
        job, names = self.random.choice([REBOOT, TASKS]), list(self.world.machines)
        verdicts = []
        for killed in (True, True, False):
            if set(verdicts) != {"finished"}:
                verdicts = self.play(*[job] * self.random.choice([1, 1, 2]), killed=killed)
        oracle.check_finished(self.world, NEW, max(verdicts))
        oracle.demand(all(self.begun[job, name] for name in names), "rerun", "a host was left out")
        if len(names) < 5:
            self.begun = Counter()
            self.play(job)
            oracle.demand(all(self.begun[job, name] for name in names), "afresh", "a new run leaves a host out")


class MeetingStory(JobStory):
    """The user's tasks fail or are killed on a host, and a reboot runs beside them, or later."""

    def tell(self):
        self.has_ended, self.broken = True, self.random.choice(self.world.workers)
        self.play(TASKS, *[REBOOT] * self.random.randint(0, 1), killed=self.random.random() < 0.5)
        self.play(REBOOT)
        self.broken = None
        (verdict,) = self.play(TASKS)
        oracle.check_finished(self.world, NEW, verdict)
