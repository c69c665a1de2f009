"""What a Linux host would lose of the config.toml that somebody else gave it."""

from __future__ import annotations

from ...module_utils.linux import paths
from ...module_utils.linux.facts import ForeignConfig
from ..linux.programs.containerd import is_kept
from ..linux.site import Site
from . import edits
from .containerd_file import Comparison, OurFile, TheirFile

# Our file repeats the folders, and the cgroup driver has to be the kubelet's.
_SETTLED = (("root",), ("state",), ("cri", "systemd_cgroup"), ("cri", "runtimes", "runc", "options", "SystemdCgroup"))


def containerd_problems(found: ForeignConfig | None, site: Site) -> list[str]:
    is_replaced = found and site.uses_containerd and not is_kept(found.text, site)
    return lost_settings("Joining it", found, site) if found and is_replaced else []


def lost_settings(job: str, found: ForeignConfig, site: Site) -> list[str]:
    discarded = site.settings.kube_discard_host_edits
    if discarded is True:
        return []
    theirs = TheirFile("linux", str(paths.CONTAINERD_CONFIG), found.text, found.printed_defaults, found.has_drop_ins)
    hosts_folder = str(paths.REGISTRY_HOSTS) if site.registries.are_set else ""
    ours = OurFile(
        site.settings.containerd_extra_config, site.registries, hosts_folder, site.image_repository, _SETTLED
    )
    return edits.problems(job, Comparison(theirs, ours).edits(), discarded or [])
