"""Which adapter gets the virtual switch. HNS picks one by itself, unless the first network that needs one names it."""

from __future__ import annotations

import ipaddress
import json
import re

from ...executor.steps import Step
from ..facts import Address, HostFacts

# A network that holds the switch, and no pod. Its range is the one that Calico and SIG Windows give theirs.
HOLDER = "mixedfleet-switch"
_HOLDER_SUBNET = {"AddressPrefix": "192.168.255.0/30", "GatewayAddress": "192.168.255.1"}
_ON_A_SWITCH = re.compile(r"vEthernet \((.*)\)")


def adapter_name(address: Address) -> str:
    """A switch takes the address over, under a name made from the adapter's."""
    match = _ON_A_SWITCH.fullmatch(address.adapter)
    return match[1] if match else address.adapter


def rivals(facts: HostFacts, address: Address) -> list[Address]:
    """The addresses of the other adapters that HNS could pick."""
    return [
        other
        for other in facts.addresses
        if other.adapter != address.adapter
        and not _ON_A_SWITCH.fullmatch(other.adapter)
        and not ipaddress.ip_address(other.address).is_loopback
    ]


def is_primary(facts: HostFacts, address: Address) -> bool:
    """Whether HNS, left alone, would take this address's adapter."""
    others = rivals(facts, address)
    return not others or (address.has_default_route and not any(other.has_default_route for other in others))


def make_for_bridge(facts: HostFacts, address: Address) -> list[Step]:
    """An L2Bridge network outlives a boot, so this is needed once."""
    if _ON_A_SWITCH.fullmatch(address.adapter) or not rivals(facts, address):
        return []
    network = {"Name": HOLDER, "Type": "L2Bridge", "NetworkAdapterName": address.adapter, "Subnets": [_HOLDER_SUBNET]}
    arguments = {"name": HOLDER, "address": address.address, "request": json.dumps(network, ensure_ascii=False)}
    remedy = "Take the adapter out of any other virtual switch, or set ip to the address of another adapter."
    return [Step("virtual_switch", arguments, f"make the virtual switch on the adapter {address.adapter}", remedy)]
