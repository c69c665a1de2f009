"""Stories of runs with kube_stop_after, told over the fleets of the other stories."""

from tests.unit.module_utils.cluster.rollout.simulation import oracle
from tests.unit.module_utils.cluster.rollout.simulation.stories import NEW, RouteStory, SettingsStory, Story


class InWindows:
    """A run may be killed. Then each has a window, the first perhaps one that is past, until all is done."""

    target, is_small = NEW, True

    def tell(self):
        world, random, everyone = self.world, self.random, list(self.world.machines.values())
        world.slowness = {pool: random.choice([1, 1, 4]) for pool in world.pools}
        if not self._is_possible():
            return
        if random.random() < 0.5:
            self.run(everyone, self.target).steps_to_live = random.randrange(20 * len(everyone))
            self.wait()
        seconds = random.choice([-5, 30, 100, 200, 400])
        if random.random() < 0.2:
            self._beside_a_slow_run(everyone)
        for _night in range(200):
            run = self.run(everyone, self.target)
            run.window_ends = world.clock + seconds
            self.wait()
            oracle.check_stopped(world, run, self.target)
            if not run.left:
                break
            seconds = random.choice([100, 400, 2000])
        oracle.check_finished(world, self.target, run.verdict)

    def _is_possible(self):
        return all(machine.version.minor > 30 or self.target != NEW for machine in self.world.machines.values())

    def _beside_a_slow_run(self, everyone):
        slow = self.run(everyone, self.target)
        slow.slowness = 100
        self.world.pass_time(until=lambda: slow.verdict or any(m.changed_by is slow for m in everyone))
        if not slow.verdict:
            run = self.run(everyone, self.target)
            run.window_ends = self.world.clock + 60
            self.world.pass_time(until=lambda: run.verdict)
            is_prompt = run.waves_begun or self.world.clock < run.window_ends + 30
            oracle.demand(is_prompt, "window", "it waits for another run after its end")
        slow.slowness = 1
        self.world.pass_time(until=lambda: slow.verdict)


class UpgradeInWindows(InWindows, Story):
    pass


class SettingsInWindows(InWindows, SettingsStory):
    pass


class RouteInWindows(InWindows, RouteStory):
    pass
