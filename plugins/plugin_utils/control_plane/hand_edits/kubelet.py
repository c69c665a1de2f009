"""Finds what a kubelet's config.yaml holds that the cluster's does not. An upgrade writes the file anew from that."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any

import yaml

from ....module_utils.linux.paths import RESOLVED_RESOLVER, USUAL_RESOLVER
from ....module_utils.three_way import same
from .manifests import Edit

KUBELET = "kubeletconfiguration"

# kubeadm spells out some settings that are unset, and not the same ones in each release.
_UNSET: tuple[Any, ...] = (None, "", "0", "0s", [], {})


def kubelet_edits(config: str, shared: Mapping[str, Any], patches: Iterable[Mapping[str, str]] = ()) -> list[Edit]:
    """`patches` are the host's files by name, as they are and as they will be: what either sets is no edit."""
    texts = [text for files in patches for name, text in files.items() if name.startswith(KUBELET)]
    patched = [leaf for text in texts for patch in _documents(text) for leaf in _set_by(patch)]
    planned = dict(_leaves((), shared))
    return [
        Edit(KUBELET, place, value, planned.get(place))
        for place, value in _leaves((), next(iter(_documents(config)), {}))
        if place
        and value != planned.get(place)
        and not any(where == place and _explains(given, value) for where, given in patched)
        and not _is_the_hosts_own(place, value)
    ]


def _documents(text: str) -> list[Any]:
    try:
        return [document for document in yaml.safe_load_all(text) if document]
    except yaml.YAMLError:
        return []


def _leaves(place: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _leaves((*place, str(key)), inner)
    elif value is False or (value != 0 and value not in _UNSET):
        yield place, value


def _set_by(patch: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The value is None for a list of which only an item is changed."""
    if not isinstance(patch, list):
        yield from _leaves((), patch)
        return
    for operation in (item for item in patch if isinstance(item, Mapping)):
        steps = tuple(step.replace("~1", "/") for step in str(operation.get("path")).split("/")[1:])
        place = tuple(takewhile(lambda step: step != "-" and not step.isdigit(), steps))
        yield from _leaves(place, operation.get("value")) if place == steps else [(place, None)]


def _explains(patched: Any, written: Any) -> bool:
    return patched is None or same(patched, written)


def _is_the_hosts_own(place: tuple[str, ...], value: Any) -> bool:
    """kubeadm works these out on each host."""
    return place == ("containerRuntimeEndpoint",) or (
        place == ("resolvConf",) and value in (USUAL_RESOLVER, RESOLVED_RESOLVER)
    )
