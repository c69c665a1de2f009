"""Brings a DaemonSet's pods up to date, a few at a time, and sees that each stays up.

Its controller alone would not do. It restarts nothing for a ConfigMap, takes a pod that crashes for ready if that has
no probe, and waits for ever for a node that is down.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Mapping, Sequence

from ..errors import Refusal
from ..waiting import pause
from . import proxy_cleanup
from .client import STRATEGIC_PATCH, ApiError, Client
from .daemonsets import THIS_DAEMONSET, DaemonSet
from .nodes import Pod, delete_pod, read_nodes, read_pods

# A kube-proxy that cannot use its settings exits within a second or two.
STEADY_SECONDS = 5
_MOST_CRASHES = 2
_NO_IMAGE = ("ImagePullBackOff", "InvalidImageName")
_UNREACHABLE = "node.kubernetes.io/unreachable"
_HASH = "controller-revision-hash"


@dataclass(frozen=True)
class _Look:
    stale: list[Pod]
    fresh: list[Pod]
    # By node, what is awaited there.
    awaited: dict[str, str]


def set_images(client: Client, namespace: str, name: str, images: Mapping[str, str]) -> None:
    path = THIS_DAEMONSET.format(namespace=namespace, name=name)
    pod = client.get(path)["spec"]["template"]["spec"]
    spec = {
        key: [{"name": item["name"], "image": images[item["name"]]} for item in pod[key] if item["name"] in images]
        for key in ("initContainers", "containers")
        if key in pod
    }
    client.patch(path, {"spec": {"template": {"spec": spec}}}, STRATEGIC_PATCH)


def renew(
    client: Client,
    namespace: str,
    name: str,
    seconds: float,
    *,
    restarts: bool = False,
    cleans: bool = False,
    images: Sequence[str] = (),
) -> list[str]:
    """`restarts` also replaces pods that match the template. An operator has yet to put one of `images` there.

    `cleans` removes kube-proxy's rules from a node before its pod is replaced. `seconds` is the time for each next pod.
    Gives warnings.
    """
    daemonset, revision = _settled(client, namespace, name, seconds, images)
    pods = _Pods(client, daemonset, revision, restarts)
    size, warnings = 1, []
    while True:
        look = pods.steady(seconds)
        if not look.stale:
            break
        batch = sorted(look.stale, key=lambda pod: (pod.ready, pod.node))[:size]
        if cleans:
            warnings += proxy_cleanup.clean(client, daemonset, [pod.node for pod in batch], seconds)
        for pod in batch:
            delete_pod(client, pod)
        # kube-proxy's rules stay in force while it restarts, so after the first a tenth go together.
        size = max(1, (len(look.stale) + len(look.fresh)) // 10) if restarts and not cleans else 1
    # A node that is down starts a new pod when it is back.
    for pod in pods.read():
        if pod.uid in pods.doomed:
            delete_pod(client, pod)
    return warnings


def _settled(client: Client, namespace: str, name: str, seconds: float, images: Sequence[str]) -> tuple[DaemonSet, str]:
    """Once its controller has seen it, with the hash that up-to-date pods have."""
    path = THIS_DAEMONSET.format(namespace=namespace, name=name)
    for dummy in client.changes(seconds):
        raw = client.get(path)
        daemonset = DaemonSet.from_api(raw)
        has_image = not images or any(image in images for image in daemonset.images.values())
        if has_image and raw.get("status", {}).get("observedGeneration") == raw["metadata"]["generation"]:
            history = client.items(
                f"/apis/apps/v1/namespaces/{namespace}/controllerrevisions", labelSelector=_selector(daemonset)
            )
            own = [
                item
                for item in history
                if item["metadata"]["name"] == f"{name}-{item['metadata']['labels'].get(_HASH)}"
            ]
            return daemonset, max(own, key=lambda item: item["revision"])["metadata"]["labels"][_HASH]
        client.watch_object(path)
    cause = "kube-controller-manager has not taken up" if has_image else f"its operator has not put {images[0]} in"
    raise Refusal(f"After {seconds:.0f} s, {cause} DaemonSet {daemonset}. See its log.")


def _selector(daemonset: DaemonSet) -> str:
    return ",".join(f"{key}={value}" for key, value in daemonset.pod_selector.items())


class _Pods:
    def __init__(self, client: Client, daemonset: DaemonSet, revision: str, restarts: bool) -> None:
        self._client, self._daemonset, self._revision = client, daemonset, revision
        present = self.read()
        self.doomed = {pod.uid for pod in present} if restarts else set()
        self._earlier_restarts = {pod.uid: pod.restarts for pod in present}

    def read(self) -> list[Pod]:
        pods = read_pods(self._client, self._daemonset.namespace, labelSelector=_selector(self._daemonset))
        return [pod for pod in pods if pod.owner_name == self._daemonset.name and not pod.deleting]

    def steady(self, seconds: float) -> _Look:
        """Waits until no pod is on its way, and none has restarted for a while."""
        while True:
            before = self._quiet(seconds)
            if not before.fresh:
                return before
            pause(STEADY_SECONDS)
            after = self._look()
            if after.fresh == before.fresh and not after.awaited:
                return after

    def _quiet(self, seconds: float) -> _Look:
        most = -1
        while True:
            for dummy in self._client.changes(seconds):
                look = self._look()
                if not look.awaited:
                    return look
                if sum(pod.ready for pod in look.fresh) > most:
                    most = sum(pod.ready for pod in look.fresh)
                    break
            else:
                causes = "; ".join(f"{node}: {cause}" for node, cause in look.awaited.items())
                raise Refusal(f"After {seconds:.0f} s, DaemonSet {self._daemonset} does not work on {causes}.")

    def _look(self) -> _Look:
        daemonset = self._daemonset
        nodes = self._nodes()
        pods = [pod for pod in self.read() if pod.node in nodes]
        stale = [pod for pod in pods if self._is_stale(pod)]
        fresh = [pod for pod in pods if not self._is_stale(pod)]
        for pod in fresh:
            crashes = pod.restarts - self._earlier_restarts.get(pod.uid, 0)
            if crashes >= _MOST_CRASHES or (pod.trouble or "").startswith(_NO_IMAGE):
                raise Refusal(
                    f"DaemonSet {daemonset} does not work on {pod.node}: {pod.trouble or 'its pod keeps exiting.'}"
                    + self._last_words(pod)
                )
        awaited = dict.fromkeys(sorted(nodes - {pod.node for pod in pods}), "it has no pod there")
        awaited.update({pod.node: pod.trouble or "its pod is not ready" for pod in fresh if not pod.ready})
        return _Look(stale, fresh, awaited)

    def _nodes(self) -> set[str]:
        """Those that can show whether a pod works. Without a pod network none is Ready, and yet these pods run."""
        daemonset = self._daemonset
        answering = [
            node
            for node in read_nodes(self._client)
            if daemonset.lands_on(node.labels, node.taints, node.name)
            if not (node.os == "windows" and daemonset.strays_onto_windows)
            if not any(taint.startswith(_UNREACHABLE) for taint in node.taints)
        ]
        return {node.name for node in answering if node.ready} or {node.name for node in answering}

    def _is_stale(self, pod: Pod) -> bool:
        return pod.uid in self.doomed or pod.labels.get(_HASH) != self._revision

    def _last_words(self, pod: Pod) -> str:
        """The pod is gone once the change is taken back."""
        try:
            log = self._client.text_at_once(f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}/log", tailLines=5)
        except ApiError:
            return ""
        return f"\nIts log ends:\n{log.strip()}"
