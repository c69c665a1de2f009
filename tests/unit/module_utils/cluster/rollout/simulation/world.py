"""A cluster on a clock of its own: kubelets, pods and their controllers, and what the API server allows."""

import heapq
import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, field

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Pod
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.ledger import Ledger
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.marks import MarkedNode
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.pods.budgets import Budget, Budgets
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.pods.replicas import Replicas
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.pods.workloads import Workload
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.scheduling import Requirement
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.stamps import stamp_of

from tests.memory_api import merge
from tests.unit.module_utils.cluster.rollout.simulation import oracle

# Kubernetes' defaults: how often a kubelet renews its Lease, and how long its Node stays Ready without.
LEASE_SECONDS, GRACE_SECONDS = 10, 40
# What can be wrong with a host's new kubelet.
NEVER_STARTS, CRASHES = "never starts", "crashes after its first report"
# What new settings take.
RESTART, DRAIN = "restart", "drain"


class Conflict(Exception):
    pass


@dataclass(eq=False)
class Machine:
    name: str
    pool: str
    zone: str
    version: object
    api_server: object = None
    cordoned_by_operator: bool = False
    fault: str = ""
    # The cost of the settings that it lacks, whether its static pods lack some, and the cost of what it last got.
    due: str = ""
    static_pods_due: bool = False
    last_due: str = ""
    # How often a run has cordoned it, and whether one of its pods was evicted.
    cordons: int = 0
    lost_a_pod: bool = False
    # The release that its API server was on the way to.
    begun: object = None
    # Whether the change under way leaves its pods where they are.
    is_only_restarted: bool = False
    # kubeadm reports success, and the old API server goes on running.
    api_is_stuck: bool = False
    is_running: bool = True
    is_off: bool = False
    started_at: float = -1
    stopped_at: float = math.inf
    not_ready_since: float = math.inf
    chosen_at: float = math.inf
    # When the volume of the last pod that left it is detached.
    detached_at: float = -1
    # The live runs that are at work on it, and what a killed one left half done.
    changed_by: object = None
    api_upgraded_by: object = None
    half_changed: bool = False
    half_upgraded: bool = False
    # By rollout id, the version to go back to.
    previous: dict = field(default_factory=dict)
    raw: dict = field(default_factory=dict)

    @property
    def cordoned(self):
        return bool(self.raw["spec"].get("unschedulable"))

    @property
    def is_avoided(self):
        return any(taint["effect"] == "PreferNoSchedule" for taint in self.raw["spec"].get("taints", ()))

    @property
    def in_maintenance(self):
        return "mixedfleet.kubeadm/maintenance" in self.raw["metadata"]["annotations"]


@dataclass(eq=False)
class App:
    name: str
    replicas: int
    min_available: int
    longest_start: float = 15
    ready: int = 0
    pods: dict = field(default_factory=dict)


class World:
    def __init__(self, random, machines, max_unavailable):
        self.random, self.max_unavailable, self.clock = random, max_unavailable, 0.0
        self.machines, self.pools = {machine.name: machine for machine in machines}, defaultdict(list)
        self.nodes, self.ledger, self.apps, self.pods_on = {}, Ledger(), {}, defaultdict(dict)
        # By pool, how many times longer its hosts take.
        self.is_mended, self.slowness = False, {}
        # For how long after a pod's end its volume stays attached.
        self.detach_seconds = 0
        # By the value of its taint, each run that has begun.
        self.runs = {}
        self._agenda, self._numbers, self._static_pods = [], itertools.count(1), {}
        for machine in machines:
            self.pools[machine.pool].append(machine)
            labels = {"topology.kubernetes.io/zone": machine.zone}
            labels |= {"node-role.kubernetes.io/control-plane": ""} if machine.api_server else {}
            machine.raw = {"metadata": {"name": machine.name, "labels": labels, "annotations": {}}}
            machine.raw["spec"] = {"unschedulable": machine.cordoned_by_operator}
            machine.raw["spec"]["taints"] = [{"key": "os", "effect": "NoSchedule"}] * (machine.pool == "windows")
            self._report(machine, is_ready=True)
        self.control_plane = self.pools["control-plane"]
        self.workers = self.pools["linux"] + self.pools["windows"]

    def start(self, process):
        """A process is a generator, which yields the seconds until it goes on."""
        heapq.heappush(self._agenda, (self.clock, next(self._numbers), process))

    def after(self, seconds, event):
        def process():
            yield seconds
            event()

        self.start(process())

    def pass_time(self, until, limit=50_000):
        end = self.clock + limit
        while not until():
            oracle.demand(self._agenda and self.clock < end, "rerun", "a run never ends")
            self.clock, _number, process = heapq.heappop(self._agenda)
            seconds = next(process, None)
            if seconds is not None:
                heapq.heappush(self._agenda, (self.clock + seconds, next(self._numbers), process))

    def begin_wave(self, run, machines):
        """For a story to judge. No earlier run has begun with these."""

    # The API server.

    def write_claims(self, seen, claims, progress=None, notes=None):
        if seen.resource_version != self.ledger.resource_version:
            raise Conflict
        progress = seen.progress if progress is None else progress
        self.ledger = Ledger(dict(claims), str(next(self._numbers)), progress, notes or seen.notes)

    def patch_node(self, name, body):
        machine = self.machines[name]
        if body["metadata"]["resourceVersion"] != machine.raw["metadata"]["resourceVersion"]:
            raise Conflict
        was_cordoned = machine.cordoned
        merge(machine.raw, body)
        self._publish(machine)
        machine.cordons += machine.cordoned and not was_cordoned
        if machine.cordoned and not was_cordoned and machine.is_running:
            oracle.check_room(self, machine)
        if machine.changed_by:
            oracle.check_host(self, machine)
        if was_cordoned and not machine.cordoned:
            oracle.demand(not machine.in_maintenance, "maintenance", f"{name} is put back in service")
            oracle.demand(not machine.is_off, "gate", f"{name} is put in service while it is off")
            has_crashed = machine.previous and machine.stopped_at == machine.started_at
            is_sound = not (machine.half_changed or has_crashed)
            oracle.demand(is_sound, "gate", f"{name} is put in service with a kubelet that does not work")

    def evict(self, seen, bypasses_budget):
        app = self.apps[seen.labels["app"]]
        pod = app.pods.get(seen.uid)
        if pod is None or pod.deleting:
            return
        if not (bypasses_budget or pod.pending) and app.ready - pod.ready < app.min_available:
            return
        self.machines[pod.node].lost_a_pod = True
        self._store(pod._replace(deleting=True, ready=False, grace_ends=self.clock + 30))
        if pod.ready:
            oracle.check_budget(app)
        self.after(self.random.uniform(0, 8), lambda: self._end_pod(pod))
        self._replace_pod(app)

    def budgets(self):
        return Budgets(
            Budget("shop", a.name, [Requirement("app", "In", [a.name])], *figures, a.min_available, a.replicas)
            for a in self.apps.values()
            if a.min_available
            for figures in [(max(0, a.ready - a.min_available), a.ready)]
        )

    def replicas(self, controller, custom_version):
        return Replicas(self.apps[controller.rpartition("/")[2]].replicas)

    def heartbeat(self, name):
        machine = self.machines[name]
        return f"{machine.started_at} {(min(self.clock, machine.stopped_at) - machine.started_at) // LEASE_SECONDS}"

    def static_pods(self):
        return [pod for machine in self.control_plane for pod in self._components(machine)]

    def _components(self, machine):
        key = machine.name, machine.api_server, not (machine.api_upgraded_by or machine.half_upgraded)
        if key not in self._static_pods:
            shared = {"node": machine.name, "ready": key[2], "owner_kind": "Node", "image": f"k8s:v{key[1]}"}
            parts = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
            self._static_pods[key] = [Pod("kube-system", p, labels={"component": p}, **shared) for p in parts]
        return self._static_pods[key]

    # The operator.

    def uncordon_by_hand(self, machine):
        machine.raw["spec"]["unschedulable"] = machine.cordoned_by_operator = False
        self._publish(machine)
        for app in list(self.apps.values())[:1]:
            self._start_pod(self._new_pod(app, machine.name))

    def switch_off(self, machine):
        machine.is_off = True
        self.stop_kubelet(machine)

    def switch_on(self, machine):
        """A half-changed host may well come up healthy."""
        if not machine.is_running:
            self.start_kubelet(machine)
        machine.is_off = False

    # Kubelets.

    def stop_kubelet(self, machine):
        if machine.is_running:
            machine.is_running, machine.stopped_at, stopped_at = False, self.clock, self.clock
            self.after(GRACE_SECONDS, lambda: machine.stopped_at == stopped_at and self.notice_death(machine))

    def notice_death(self, machine):
        self._report(machine, is_ready=False)
        machine.not_ready_since = min(machine.not_ready_since, self.clock)
        for pod in list(self.pods_on[machine.name].values()):
            self._store(pod._replace(ready=False))

    def start_kubelet(self, machine):
        machine.is_running, machine.started_at, machine.stopped_at = True, self.clock, math.inf
        machine.not_ready_since = math.inf
        oracle.check_skew(self, [machine])
        self._report(machine, is_ready=True)
        for pod in list(self.pods_on[machine.name].values()):
            (self._end_pod if pod.deleting else self._start_pod)(pod)

    def _report(self, machine, is_ready):
        system = "windows" if machine.pool == "windows" else "linux"
        shown = f"v{machine.version}" if is_ready else self.nodes[machine.name].node.kubelet
        conditions = [{"type": "Ready", "status": str(is_ready)}]
        machine.raw["status"] = {"nodeInfo": {"operatingSystem": system, "kubeletVersion": shown}}
        machine.raw["status"] |= {"conditions": conditions, "volumesInUse": ["a DaemonSet's"]}
        self._publish(machine)

    def _publish(self, machine):
        machine.raw["metadata"]["resourceVersion"] = str(next(self._numbers))
        self.nodes[machine.name] = MarkedNode.from_api(machine.raw)

    # The scheduler, and the controllers of pods.

    def deploy(self, app):
        self.apps[app.name] = app
        for _replica in range(app.replicas):
            self._start_pod(self._new_pod(app, self._free_node(app)))

    def _free_node(self, app):
        """Every app tolerates the Windows nodes' taint. A PreferNoSchedule taint only counts against a node."""
        for machines in (self._fitting(app), self.control_plane):
            free = [machine for machine in machines if not machine.cordoned and self.nodes[machine.name].node.ready]
            if free:
                return self.random.choice([machine for machine in free if not machine.is_avoided] or free).name
        return ""

    def _fitting(self, app):
        """Of a large fleet, the scheduler scores only a part."""
        return self.workers if len(self.workers) < 20 else self.random.sample(self.workers, 19)

    def _new_pod(self, app, node):
        name, owner = f"{app.name}-{next(self._numbers)}", f"shop/ReplicaSet/{app.name}"
        pod = Workload(
            "shop", name, node, owner, {"app": app.name}, False, True, uid=name, created=stamp_of(self.clock)
        )
        return self._store(pod)

    def _replace_pod(self, app):
        def process(pod):
            while not pod.node:
                yield 5
                self._forget(pod)
                pod = self._store(pod._replace(node=self._free_node(app)))
            yield self.random.uniform(1, app.longest_start)
            self._start_pod(pod)

        self.start(process(self._new_pod(app, self._free_node(app))))

    def _start_pod(self, earlier):
        pod = self.pods_on[earlier.node].get(earlier.uid)
        if pod and not pod.deleting and self.machines[pod.node].is_running:
            self._store(pod._replace(ready=True, pending=False))

    def _end_pod(self, pod):
        if self.machines[pod.node].is_running:
            self._forget(pod)
            self.machines[pod.node].detached_at = self.clock + self.detach_seconds

    def _forget(self, pod):
        self.pods_on[pod.node].pop(pod.uid, None)
        self.apps[pod.labels["app"]].pods.pop(pod.uid, None)

    def _store(self, pod):
        app = self.apps[pod.labels["app"]]
        app.ready += pod.ready - (pod.uid in app.pods and app.pods[pod.uid].ready)
        app.pods[pod.uid] = self.pods_on[pod.node][pod.uid] = pod
        return pod
