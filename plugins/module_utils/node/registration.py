"""How a host appears in the cluster: its node name, address, labels and taints."""

from __future__ import annotations

import ipaddress
import re
from typing import Any, Mapping

from ..cluster.taints import Taint
from ..settings import from_json, text, text_list

_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_DNS_LABEL}(\.{_DNS_LABEL})*"
_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_KEY = rf"({_SUBDOMAIN}/)?{_WORD}"
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_TAINT = rf"{_KEY}(=({_WORD})?)?:({'|'.join(_EFFECTS)})"
_WORD_RULE = "letters, digits, '-', '_' and '.', at most 63 of them, with a letter or digit at each end"

# The kubelet's own list: it exits when asked to set any other label under kubernetes.io or k8s.io.
_KUBELET_LABELS = (
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
)
_KUBELET_DOMAINS = ("kubelet.kubernetes.io", "node.kubernetes.io")


def is_node_name(name: str) -> bool:
    # The name is also the value of the kubernetes.io/hostname label, which holds 63 characters.
    return len(name) <= 63 and re.fullmatch(_SUBDOMAIN, name) is not None


def address(value: Any) -> str:
    try:
        return str(ipaddress.ip_address(text(value)))
    except ValueError:
        raise ValueError(f"is '{value}', which is not an IP address. Write one of the host's own.") from None


def labels(value: Any) -> dict[str, str]:
    """A mapping, or key=value items."""
    value = from_json(value)
    if isinstance(value, Mapping):
        pairs = [(str(key), _label_value(item)) for key, item in value.items()]
    else:
        pairs = [(key.strip(), item.strip()) for key, dummy, item in (pair.partition("=") for pair in text_list(value))]
    for key, item in pairs:
        if not re.fullmatch(_KEY, key):
            raise ValueError(f"has the key '{key}'. A key is an optional domain and '/', then {_WORD_RULE}.")
        if item and not re.fullmatch(_WORD, item):
            raise ValueError(f"gives {key} the value '{item}'. Kubernetes allows only {_WORD_RULE}.")
    return dict(pairs)


def _label_value(value: Any) -> str:
    if isinstance(value, float):
        raise ValueError(f"holds the number {value}, which may have lost a final zero. Put the value in quotes.")
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def taints(value: Any) -> list[str]:
    items = list(dict.fromkeys(map(_with_proper_effect, text_list(value))))
    seen: dict[tuple[str, str], str] = {}
    for item in items:
        if not re.fullmatch(_TAINT, item):
            raise ValueError(
                f"holds '{item}', which is not a taint. Write key=value:Effect or key:Effect, "
                "where Effect is NoSchedule, PreferNoSchedule or NoExecute."
            )
        earlier = seen.setdefault(Taint.parse(item).slot, item)
        if earlier != item:
            raise ValueError(f"holds '{earlier}' and '{item}'. A node has one taint for each key and effect: keep one.")
    return items


def _with_proper_effect(taint: str) -> str:
    pair, colon, written = taint.rpartition(":")
    return pair + colon + next((effect for effect in _EFFECTS if effect.lower() == written.lower()), written)


def kubelet_may_set(key: str) -> bool:
    domain = key.rpartition("/")[0]
    if key in _KUBELET_LABELS or _is_within(domain, _KUBELET_DOMAINS):
        return True
    return not _is_within(domain, ("kubernetes.io", "k8s.io"))


def _is_within(domain: str, parents: tuple[str, ...]) -> bool:
    return any(domain == parent or domain.endswith("." + parent) for parent in parents)
