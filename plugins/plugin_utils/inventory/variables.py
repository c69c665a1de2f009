"""Reads a host's variables into the settings dataclasses."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from ...module_utils.cluster.probe.settings import ProbeSettings
from ...module_utils.cluster.rollout.removal import RemovalSettings
from ...module_utils.cluster.rollout.settings import RolloutSettings
from ...module_utils.release.downloads import Mirrors
from ...module_utils.settings import read_settings, variable_names
from ..linux.settings import ControlPlaneSettings, LinuxSettings
from ..restarts.settings import RestartSettings
from ..runtime.proxies import Proxies
from ..status.settings import StatusSettings
from ..updates.settings import LinuxUpdateSettings, UpdateSettings
from ..windows.settings import WindowsSettings
from .node_settings import NodeSettings

Settings = TypeVar("Settings")

# The areas that the `settings` lookup knows.
AREAS: dict[str, type] = {
    "control_plane": ControlPlaneSettings,
    "linux": LinuxSettings,
    "linux_updates": LinuxUpdateSettings,
    "mirrors": Mirrors,
    "node": NodeSettings,
    "probe": ProbeSettings,
    "proxies": Proxies,
    "restarts": RestartSettings,
    "updates": UpdateSettings,
    "windows": WindowsSettings,
    "removal": RemovalSettings,
    "rolling": RolloutSettings,
    "status": StatusSettings,
}


def with_planned_version(variables: Mapping[str, Any], templar: Any) -> dict[str, Any]:
    """The plan's version outranks kube_version: a node may stop on the way, and the cluster's moves during a run."""
    planned = templar.template(variables.get("kube_planned_version"))
    return {**variables, **({"kube_version": planned} if planned else {})}


def host_settings(
    kind: type[Settings],
    variables: Mapping[str, Any],
    templar: Any,
    overrides: Mapping[str, Any] | None = None,
    *,
    only: Collection[str] | None = None,
) -> Settings:
    """`overrides` are a task's own arguments, which win over the host's variables. `only` limits what is read."""
    names = [name for name in variable_names(kind) if only is None or name in only]
    written = {name: templar.template(variables[name]) for name in names if name in variables}
    written.update({name: value for name, value in (overrides or {}).items() if value is not None})
    return read_settings(kind, written)
