"""Stories of nodes that go into maintenance, and come out of it, while other runs are under way."""

from tests.unit.module_utils.cluster.rollout.simulation import oracle
from tests.unit.module_utils.cluster.rollout.simulation.runs import MaintenanceRun
from tests.unit.module_utils.cluster.rollout.simulation.stories import NEW, SettingsStory


class MaintenanceStory(SettingsStory):
    is_small = True

    def maintain(self, machines, action, delay=0):
        run = self.run(machines, action, delay, kind=MaintenanceRun)
        if self.random.random() < 0.3:
            run.steps_to_live = self.random.randrange(12)
        return run

    def wait(self):
        self.world.pass_time(until=lambda: all(run.verdict for run in self.runs))

    def see_through(self, run):
        """After a kill, the same command."""
        self.wait()
        while run.verdict == "killed":
            run = self.maintain(run.hosts, run.target)
            self.wait()
        return run

    def tell(self):
        world, random, everyone = self.world, self.random, list(self.world.machines.values())
        rolling = self.run(everyone, NEW, delay=random.uniform(0, 30))
        if random.random() < 0.4:
            rolling.steps_to_live = random.randrange(15 * len(everyone))
        chosen = [random.sample(everyone, random.choice([1, 1, 2])) for _start in range(random.randint(1, 2))]
        if random.random() < 0.25:
            # The host that a killed run has left half changed.
            rolling.dies_in_a_change = True
            self.wait()
            chosen = [[machine for machine in everyone if machine.half_changed][:1] or chosen[0]]
        for start in [self.maintain(machines, "start", random.uniform(0, 150)) for machines in chosen]:
            self.see_through(start)
        away = [machine for machine in everyone if machine.in_maintenance]
        for machine in away:
            self._meanwhile(machine)
        self.run(everyone, NEW)
        self.wait()
        for machine in away:
            if machine.is_off:
                refused = self.see_through(self.maintain([machine], "end"))
                oracle.demand(refused.verdict != "finished", "gate", f"{machine.name} passes while it is off")
            world.switch_on(machine)
        self._end(away)
        rerun = self.run(everyone, NEW)
        self.wait()
        oracle.check_finished(world, NEW, rerun.verdict)

    def _meanwhile(self, machine):
        world, event = self.world, self.random.choice(["nothing", "off", "uncordon", "named run"])
        if event == "off" and len(world.control_plane) + (machine in world.workers) > 1:
            world.switch_off(machine)
        elif event == "uncordon" and not machine.half_changed:
            world.uncordon_by_hand(machine)
            self.see_through(self.maintain([machine], "start"))
        elif event == "named run":
            self.run([machine], NEW).named = [machine]
            self.wait()

    def _end(self, away):
        """As its refusal says, what was interrupted on the host is finished first."""
        for machine in away:
            run = self.see_through(self.maintain([machine], "end"))
            if "--limit" in run.verdict:
                self.run([machine], NEW).named = [machine]
                self.wait()
                run = self.see_through(self.maintain([machine], "end"))
            oracle.demand(run.verdict == "finished", "rerun", run.verdict)
