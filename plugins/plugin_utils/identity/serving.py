"""The plan for the kubelets' serving certificates.

They are turned on in this order: the approver, each kubelet in its turn, and last the API servers' verification. They
are turned off in the opposite one.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...module_utils.cluster.serving import policy
from ...module_utils.cluster.serving.installation import Approval
from ...module_utils.cluster.snapshot import CLUSTER_CONFIGURATION
from ...module_utils.wording import listed
from ..control_plane.verification import may_verify, verifies
from ..fleet.fleet import Fleet
from ..fleet.host import CONTROL_PLANE, JOIN, UPGRADE, FileChange, PlanStep
from ..kubelet.settings import KubeletSettings
from .names import own_names

_SETTING = "kubelet_rotate_server_certificates"
_ADD = "If that is its own, add it to the host's kubelet_certificate_names."


@dataclass(frozen=True)
class ServingPlan:
    image: str = ""
    # By node, what the policy is to list. The entries that are `in_the_way` go with that.
    names: dict[str, list[str]] = field(default_factory=dict)
    in_the_way: list[str] = field(default_factory=list)
    # Whether that has to be written, before any kubelet changes.
    opens: bool = False
    # Whether the note that every kubelet has its certificate has to go by then, since some are to lose theirs.
    withdraws_proof: bool = False
    # Whether there is work after the kubelets' turns, such as the next two.
    closes: bool = False
    dropped: list[str] = field(default_factory=list)
    verifies: bool = False
    steps: list[PlanStep] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def serving_plan(fleet: Fleet, job: str) -> ServingPlan:
    approval, own = fleet.cluster.approval if fleet.cluster else None, own_names(fleet)
    if not (approval or own.names) or (approval and not approval.is_known):
        return ServingPlan()
    there, nodes = approval.names if approval else {}, fleet.cluster.nodes if fleet.cluster else {}
    hosts = {name: host for name, host in fleet.hosts.items() if host.kubelet and (host.joined or job != UPGRADE)}
    wanted = {host.node_name: own.names[name] for name, host in hosts.items() if name in own.names}
    # A join leaves a node's kubelet as it is.
    given_up = [host.node_name for host in hosts.values() if job != JOIN or not host.joined]
    dropped = sorted(set(there).intersection(given_up).difference(wanted))
    gone, taken = set(there).difference(nodes, wanted), {each for names in wanted.values() for each in names}
    in_the_way = sorted(node for node in gone if taken.intersection(there[node]))
    stays = bool(wanted or set(there).difference(dropped, gone))
    # With the last node go the entries of Nodes that were deleted by hand.
    dropped = dropped if stays else sorted(there)

    image = _image(fleet, approval)
    opening = list(_opening(approval, image, wanted, in_the_way)) if stays else []
    awaited = sorted(
        set(nodes).union(host.node_name for host in hosts.values()).difference(wanted, set(there) - {*dropped})
    )
    is_due = job != JOIN and _is_to_verify(fleet)
    closing = list(_closing(approval, job, wanted, dropped, stays=stays))
    if is_due and not awaited:
        summary = "last, restart the API servers one at a time, so that they verify the kubelets' certificates"
        closing.append(PlanStep(summary, CONTROL_PLANE))
    notices = [f"{node}: {reason}. {_ADD}" for node, reason in (approval.refused if approval else {}).items()]
    if is_due and awaited:
        notices.append(f"The API servers do not verify the kubelets until {listed(awaited)} have {_SETTING} too.")
    unlisted = {name: _unlisted(fleet, name, own.names[name]) for name in hosts if name in own.names}
    return ServingPlan(
        image=image,
        names=wanted,
        in_the_way=in_the_way,
        opens=bool(opening),
        withdraws_proof=bool(approval and approval.is_proven and dropped),
        closes=bool(opening or closing),
        dropped=dropped,
        verifies=is_due and not awaited,
        steps=[*opening, *closing],
        problems=[
            *own.problems,
            *(text for name, text in unlisted.items() if text and hosts[name].node_name not in there),
            *_self_signed(fleet, job, there),
        ],
        notices=[*notices, *(text for name, text in unlisted.items() if text and hosts[name].node_name in there)],
    )


def _image(fleet: Fleet, approval: Approval | None) -> str:
    """The control plane's hosts decide, so a run that leaves them out leaves it as it is."""
    control_plane = fleet.inventory.control_plane
    said = {name: host.kubelet.approver_image for name, host in fleet.hosts.items() if host.kubelet}
    choices = [*map(said.get, control_plane), *said.values(), approval.image if approval and control_plane else None]
    choices += [host.kubelet.mirrored_approver_image for host in fleet.hosts.values() if host.kubelet]
    return next(filter(None, choices), KubeletSettings().approver_image())


def _opening(approval: Approval | None, image: str, wanted: policy.Names, in_the_way: list[str]) -> Iterator[PlanStep]:
    there = approval.names if approval else {}
    if approval is None:
        yield PlanStep(f"install the approver of the kubelets' serving certificates ({image})")
    elif approval.image != image:
        yield PlanStep(f"change the approver's image ({approval.image} -> {image})")
    elif approval.outdated:
        yield PlanStep(f"apply {', '.join(approval.outdated)}")
    if changed := sorted(node for node, names in wanted.items() if there.get(node) != names):
        before, after = (
            "".join(f"{node}: {', '.join(names[node])}\n" for node in changed if node in names)
            for names in (there, wanted)
        )
        summary = f"let serving certificates be approved for the own names and addresses of {listed(changed)}"
        yield PlanStep(summary, files=[FileChange(f"ValidatingAdmissionPolicy {policy.NAME}", before, after)])
    if in_the_way:
        yield PlanStep(f"take the names of {listed(in_the_way)} away, whose Node is gone")


def _closing(
    approval: Approval | None, job: str, wanted: policy.Names, dropped: list[str], *, stays: bool
) -> Iterator[PlanStep]:
    if approval and not stays:
        yield PlanStep("last, remove the approver of the kubelets' serving certificates")
    elif approval:
        if waiting := [node for node in approval.waiting if node in wanted]:
            yield PlanStep(f"approve the serving certificate of {listed(waiting)}")
        if approval.trouble and job != JOIN:
            yield PlanStep(f"wait for the approver of serving certificates ({approval.trouble})")
        if dropped:
            yield PlanStep(f"last, approve no more serving certificates for {listed(dropped)}")


def _control_plane_rotates(fleet: Fleet) -> bool | None:
    """None unless the run has every control-plane host, and so can change them."""
    kubelets = [host.kubelet if (host := fleet.hosts.get(name)) else None for name in fleet.inventory.control_plane]
    return all(each.rotates for each in kubelets if each) if kubelets and all(kubelets) else None


def _is_to_verify(fleet: Fleet) -> bool:
    """Where the flag is due already, it goes out like any other."""
    cluster = fleet.cluster
    return bool(cluster and _control_plane_rotates(fleet) and not verifies(cluster.to_be(CLUSTER_CONFIGURATION)))


def _self_signed(fleet: Fleet, job: str, there: policy.Names) -> Iterator[str]:
    """The kubelets that would come to sign their own certificates, while an API server verifies them."""
    cluster, rotates = fleet.cluster, _control_plane_rotates(fleet)
    if cluster is None:
        will_verify = bool(rotates)
    else:
        will_verify = may_verify(cluster) if rotates is None else verifies(cluster.to_be(CLUSTER_CONFIGURATION))
    hosts = [
        name
        for name, host in fleet.hosts.items()
        if will_verify and host.kubelet and not host.kubelet.is_certified
        if (job != JOIN and host.node_name in there if host.joined else job != UPGRADE)
    ]
    if hosts:
        yield (
            f"{listed(hosts)}: {_SETTING} is not set, but the API servers verify the kubelets' certificates, so "
            "kubectl logs and exec would fail there. Set it for all hosts, or turn it off for all of "
            "kube_control_plane too, and run cluster.yml with those."
        )


def _unlisted(fleet: Fleet, name: str, own: list[str]) -> str:
    """A kubelet asks for all that its Node reports. Its turn may change the address itself."""
    node = fleet.node_of(name) if fleet.hosts[name].joined else None
    reported = [each for each in node.addresses if each != node.address] if node else []
    if foreign := [each for each in dict.fromkeys(map(str.lower, reported)) if each not in own]:
        return (
            f"{name}: its Node reports {listed(foreign)}, which the inventory does not give it, so no request of its "
            f"kubelet for a serving certificate can be approved. {_ADD}"
        )
    return ""
