"""Begins the pulls that were chosen, collects their outcomes, and removes their objects."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Collection, Iterable, Mapping, Sequence

from ... import names
from ...stamps import created
from ...wording import listed
from ..client import ApiError, ApiUnavailable, Client
from ..nodes import is_pull
from . import choice, objects
from .kubelets import Kubelet, read_kubelets
from .layout import Layout
from .namespaces import Terms, read_terms, selected_by
from .needs import Forecast, Need, Stage, forecast
from .objects import Pull
from .state import MOST_TRIES, Pulls

# A kubelet lists its images every 30 s, and reports every 10 s. That is worth waiting for only after a longer pull.
_LISTED_WITHIN, _QUICK_PULL = 45, 10
_LOOK_AGAIN = 30
# For a kubelet that has just started to have figures, and for a quota to get back what a deleted pod held.
_SETTLING_SECONDS = 15
_TAKEN_UP_WITHIN, _MOST_SANDBOX_FAILURES = 60, 3
# The timer outlasts its youngest pod by so much.
_TIMER_SLACK = 120
_AT_ONCE = {"apiVersion": "v1", "kind": "DeleteOptions", "gracePeriodSeconds": 0, "propagationPolicy": "Background"}


@dataclass
class Puller:
    """For one look at the cluster."""

    client: Client
    pulls: Pulls
    token: str
    # By system, for how long a pod of ours may exist.
    lifetimes: Mapping[str, int]
    # For how long the first stage's drain has been waiting; None if it is not due.
    waited: float | None = None
    # The nodes whose kubelet may be starting.
    restarted: Collection[str] = ()
    before: choice.Precedence = choice.NO_PRECEDENCE
    changed: bool = False
    under_way: list[Pull] = field(default_factory=list)
    # By cause, then by image, the nodes that go without it.
    _misses: dict[str, dict[str, list[str]]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(list)))
    _timers: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    _unlisted: set[str] = field(default_factory=set)
    _emptied: set[str] = field(default_factory=set)

    @property
    def warnings(self) -> list[str]:
        return [
            f"{listed(sorted({node for nodes in images.values() for node in nodes}))}: {listed(images, 3)} could not "
            f"be pulled ahead, so an evicted pod may wait for it. The drain goes on. {cause}"
            for cause, images in self._misses.items()
        ]

    def look(self, stages: Iterable[Stage], *, is_late: bool = False) -> str | None:
        """Gives what the first stage's drain has to wait for. With `is_late`, it gives up on that."""
        pulls, now = self.pulls, int(self.client.server_time())
        has_news = self._collect(now)
        if self.waited and pulls.awaited and now < pulls.looked_at + _LOOK_AGAIN and not (has_news or is_late):
            return pulls.awaited
        with self.client.unwatched():
            awaited = self._look_at_everything(stages, now, is_late=is_late)
        for node in self._unlisted:
            self.client.watch_object(f"/api/v1/nodes/{node}")
        return awaited

    def _look_at_everything(self, stages: Iterable[Stage], now: int, *, is_late: bool) -> str | None:
        pulls, layout, is_due = self.pulls, Layout.read(self.client), self.waited is not None
        pulls.looked_at = now
        pulls.done = {
            node: {image: at for image, at in images.items() if image not in layout.machines[node].images}
            for node, images in pulls.done.items()
            if node in layout.machines
        }
        self.under_way = [pull for pull in self.under_way if pull.node in layout.machines]
        coming = defaultdict(list, {node: list(images) for node, images in pulls.done.items()})
        for pull in self.under_way:
            coming[pull.node] += pull.images
        ahead = forecast(layout, stages, coming)
        for need in self._awaited(ahead, layout) if is_late else ():
            self._bar_node(need, f"It took longer than {self.waited:.0f} s (drain_timeout).")
        if is_due:
            self._give_up_on_the_stuck(self._awaited(ahead, layout), now)
        terms = self._begin(ahead, layout)
        awaited = self._account(ahead, layout, now) if is_due and not is_late else None
        own = [pull for pull in self.under_way if pull.token == self.token]
        unwanted = [pull for pull in own if pull.node in pulls.barred_nodes]
        if is_due and own and not awaited:
            unwanted += choice.in_the_way(ahead, layout, own, read_terms(self.client) if terms is None else terms)
        for pull in {pull.uid: pull for pull in unwanted}.values():
            self._delete(pull)
        for namespace in self._emptied - {pull.namespace for pull in self.under_way if pull.token == self.token}:
            self.client.delete(f"{_jobs(namespace)}/{names.PULL_PREFIX}{self.token}", _AT_ONCE)
        missing = self._awaited(ahead, layout)
        is_only_pulling = missing and all(map(self._is_under_way, missing))
        pulls.awaited = awaited if awaited and is_only_pulling else ""
        return awaited

    def _collect(self, now: int) -> bool:
        """Gives whether any pull has ended."""
        self.under_way = read_pulls(self.client)
        ended = [pull for pull in self.under_way if pull.is_over and pull.token == self.token]
        for pull in ended:
            self.pulls.done.setdefault(pull.node, {}).update(dict.fromkeys(pull.pulled, now))
            if pull.pulled and now - pull.since >= _QUICK_PULL:
                self.pulls.done_at[pull.node] = now
            for image, words in pull.failed.items():
                self.pulls.fail(pull.node, pull.namespace, image, times=1)
                if self.pulls.tries(pull.node, pull.namespace, image) == MOST_TRIES:
                    self._misses[f"The kubelet says: {words}"][image].append(pull.node)
            self._delete(pull)
        # Another run's stay until it comes for them. A pull of ours then finds the image there.
        self.under_way = [pull for pull in self.under_way if not pull.is_over]
        return bool(ended)

    def _awaited(self, ahead: Forecast, layout: Layout) -> list[Need]:
        missing = choice.lacking(ahead.needs, layout, self.pulls)
        return [need for need in missing if need.stage == 0 and layout.machines[need.node].node.ready]

    def _is_under_way(self, need: Need) -> bool:
        return any(pull.node == need.node and need.image.name in pull.images for pull in self.under_way)

    def _account(self, ahead: Forecast, layout: Layout, now: int) -> str | None:
        missing = self._awaited(ahead, layout)
        if missing:
            return f"images to be pulled: {listed((f'{need.image.written} to {need.node}' for need in missing), 4)}"
        self._unlisted = {
            need.node
            for need in ahead.needs
            if need.stage == 0 and need.steers and need.image.draws_pods
            if need.image.name in self.pulls.done.get(need.node, ())
            if now < self.pulls.done_at.get(need.node, 0) + _LISTED_WITHIN and need.node in self.pulls.done_at
        }
        nodes = listed(sorted(self._unlisted))
        return f"the scheduler to learn of the new images on {nodes}" if nodes else None

    def _give_up_on_the_stuck(self, awaited: Sequence[Need], now: int) -> None:
        """A pod whose sandbox cannot be made looks like one that is pulling. Only its events differ."""
        nodes = {need.node for need in awaited}
        old = [pull for pull in self.under_way if pull.node in nodes and now - pull.since >= _TAKEN_UP_WITHIN]
        events = self.client.items("/api/v1/events", fieldSelector="reason=FailedCreatePodSandBox") if old else ()
        failures: dict[str, list[str]] = defaultdict(list)
        for event in events:
            failures[event["involvedObject"].get("uid")] += [event.get("message", "")] * event.get("count", 1)
        for pull in old:
            if len(failures[pull.uid]) >= _MOST_SANDBOX_FAILURES:
                cause = f"The kubelet says: {failures[pull.uid][-1]}"
            elif not pull.is_taken_up:
                cause = f"The kubelet has not taken up the pod in {_TAKEN_UP_WITHIN} s."
            else:
                continue
            for need in awaited:
                if need.node == pull.node:
                    self._bar_node(need, cause)

    def _begin(self, ahead: Forecast, layout: Layout) -> Mapping[str, Terms] | None:
        """Gives the namespaces' terms if they were read, and still hold."""
        is_due = self.waited is not None
        needs = choice.next_in_line(ahead, layout, self.pulls, self.under_way, self.before, is_due=is_due)
        if not needs:
            return None
        kubelets = read_kubelets(self.client, sorted({need.node for need in needs}))
        for need in needs:
            if kubelets[need.node].trouble:
                self._note_silence(need, kubelets[need.node])
        needs = [need for need in needs if not kubelets[need.node].trouble]
        if not needs:
            return None
        terms = read_terms(self.client)
        chosen = choice.choose(
            needs, ahead, layout, self.pulls, self.under_way, kubelets, terms, self.before, is_due=is_due
        )
        for need in chosen.too_large:
            self._miss(need, "The disk would come too near to where the kubelet collects images or evicts pods.")
        for batch in chosen.batches:
            if batch.template.namespace not in self.pulls.barred_namespaces:
                self._create(batch, layout.machines[batch.node].node.os, terms[batch.template.namespace])
        return None if chosen.batches else terms

    def _note_silence(self, need: Need, kubelet: Kubelet) -> None:
        if need.node in self.restarted and (self.waited or 0) < _SETTLING_SECONDS:
            return
        if self.waited is not None and need.stage == 0:
            self._bar_node(need, f"The kubelet does not say how full its disk is: {kubelet.trouble}")
        elif need.node not in self.pulls.silent:
            self.pulls.silent.append(need.node)

    def _create(self, batch: choice.Batch, system: str, terms: Terms) -> None:
        namespace, seconds = batch.template.namespace, self.lifetimes[system]
        path, images = f"/api/v1/namespaces/{namespace}/pods", [need.image.written for need in batch.needs]
        pod = objects.pull_pod(self.token, batch.node, system, batch.template, images, terms.asks, seconds)
        try:
            objection = self._objection(pod, self.client.create(path, pod, dryRun="All"))
            if not objection:
                made = self.client.create(path, objects.owned_by(self._timer(pod, seconds), pod))
                self.under_way.append(Pull.from_api(made))
                objection = self._objection(pod, made)
                if objection:
                    self._delete(self.under_way[-1])
        except ApiError as error:
            if not self._may_pass(error, batch):
                for need in batch.needs:
                    self._miss(need, f"In the namespace {namespace}: {_without_name(error.message, pod)}")
            return
        except ApiUnavailable:
            # In an outage this fails too.
            self.client.text("/version")
            objection = "the API server did not admit the pod in time, which is often a webhook's doing"
        if objection:
            self.pulls.barred_namespaces.append(namespace)
            for need in batch.needs:
                self._miss(need, f"Nothing is pulled ahead in the namespace {namespace}, since {objection}.")

    def _objection(self, asked: Mapping[str, Any], admitted: Mapping[str, Any]) -> str:
        if objects.could_run(asked, admitted):
            return "an admission webhook there changes pods so that code would run"
        namespace, labels = asked["metadata"]["namespace"], admitted["metadata"].get("labels", {})
        vetted = f"{namespace} {sorted(labels.items())}"
        if vetted not in self.pulls.vetted:
            selector = selected_by(self.client, namespace, labels)
            if selector:
                return f"{selector} would select the pod that pulls"
            self.pulls.vetted.append(vetted)
        return ""

    def _may_pass(self, error: ApiError, batch: choice.Batch) -> bool:
        if "exceeded quota" not in error.message:
            return error.reason in ("Conflict", "AlreadyExists")
        is_ours = any(pull.namespace == batch.template.namespace for pull in self.under_way)
        was_ours = (
            self.client.server_time() < self.pulls.deleted_at.get(batch.template.namespace, 0) + _SETTLING_SECONDS
        )
        return is_ours or was_ours or self.waited is None or batch.needs[0].stage > 0

    def _timer(self, pod: Mapping[str, Any], seconds: int) -> Mapping[str, Any]:
        """It comes first, so that no pod is ever without it."""
        namespace, wanted = pod["metadata"]["namespace"], objects.timer(self.token, pod, seconds + _TIMER_SLACK)
        path = f"{_jobs(namespace)}/{wanted['metadata']['name']}"
        self.pulls.have_begun = self.changed = True
        self._emptied.add(namespace)
        job = self._timers.get(namespace) or self.client.find(path) or self.client.create(_jobs(namespace), wanted)
        needed = int(self.client.server_time()) - created(job) + seconds
        if job["spec"]["activeDeadlineSeconds"] < needed:
            job = self.client.patch(path, {"spec": {"activeDeadlineSeconds": needed + _TIMER_SLACK}})
        self._timers[namespace] = job
        return job

    def _delete(self, pull: Pull) -> None:
        self.client.delete(f"/api/v1/namespaces/{pull.namespace}/pods/{pull.name}", _AT_ONCE)
        self.under_way = [other for other in self.under_way if other.uid != pull.uid]
        self.pulls.deleted_at[pull.namespace], self.changed = int(self.client.server_time()), True
        self._emptied.add(pull.namespace)

    def _miss(self, need: Need, cause: str) -> None:
        self.pulls.fail(need.node, need.template.namespace, need.image.name)
        self._misses[cause][need.image.written].append(need.node)

    def _bar_node(self, need: Need, cause: str) -> None:
        self._miss(need, cause)
        self.pulls.barred_nodes = sorted({*self.pulls.barred_nodes, need.node})


def _jobs(namespace: str) -> str:
    return f"/apis/batch/v1/namespaces/{namespace}/jobs"


def _without_name(message: str, pod: Mapping[str, Any]) -> str:
    """So that one cause makes one warning."""
    return message.replace(f'pods "{pod["metadata"]["name"]}" is ', "")


def _ours(client: Client, path: str) -> list[dict[str, Any]]:
    """Anyone's object can carry the label."""
    return [
        raw
        for raw in client.items(path, labelSelector=names.PULL_LABEL)
        for metadata in [raw["metadata"]]
        for owners in [[owner["kind"] for owner in metadata.get("ownerReferences") or () if owner.get("controller")]]
        if is_pull(metadata["name"], metadata.get("labels") or {}, "".join(owners))
    ]


def read_pulls(client: Client) -> list[Pull]:
    return [Pull.from_api(raw) for raw in _ours(client, "/api/v1/pods") if "deletionTimestamp" not in raw["metadata"]]


def remove(client: Client, *, only: Collection[str] | None = None, but: Collection[str] = ()) -> bool:
    """The objects of the runs with these tokens. The timers go last, so that a kill leaves no pod without one."""
    found = False
    for root, resource in (("/api/v1", "pods"), ("/apis/batch/v1", "jobs")):
        for raw in _ours(client, f"{root}/{resource}"):
            metadata, token = raw["metadata"], raw["metadata"]["labels"][names.PULL_LABEL]
            if token not in but and (only is None or token in only):
                found |= client.delete(
                    f"{root}/namespaces/{metadata['namespace']}/{resource}/{metadata['name']}", _AT_ONCE
                )
    return found
