"""What the report makes of a Linux host's answer."""

from __future__ import annotations

from ...module_utils.linux.facts import Facts
from ...module_utils.status.linux_host import LinuxExtras
from ..fleet.host import CLUSTER, Host
from ..fleet.identity import identity_of
from ..linux import jobs
from ..linux.site import Site
from .hosts import KUBELET_CERTIFICATE, Reading, lifetimes


def who_it_is(facts: Facts, site: Site) -> Host:
    identity = identity_of(facts.ca_certificate, facts.client_certificate, facts.addresses, facts.kubelet_server)
    name = identity.node_name or site.settings.kube_override_hostname or facts.hostname.lower()
    return Host(name, identity=identity, of_kubespray=facts.kubespray, joined=facts.has_kubeconfig)


def linux_reading(facts: Facts, extras: LinuxExtras, site: Site, now: float) -> Reading:
    kubelet = facts.programs["kubelet"].version if "kubelet" in facts.programs else None
    reading = Reading(
        host=who_it_is(facts, site),
        joined=facts.has_kubeconfig,
        os_name=extras.os_name,
        build=extras.kernel,
        versions={"kubelet": kubelet} if kubelet else {},
        certificates=lifetimes({KUBELET_CERTIFICATE: facts.client_certificate, **facts.pki.pems}),
        pending_reboot=extras.pending_reboot,
        disk=extras.disk,
        clock_offset=facts.clock - now,
        held_addresses=facts.held_addresses,
    )
    if site.cluster is None:
        return reading
    by_its_clock = now + site.cluster.clock_offset
    return reading.with_steps(lambda: jobs.look(facts, site, CLUSTER, by_its_clock, upgrade_follows=True).host)
