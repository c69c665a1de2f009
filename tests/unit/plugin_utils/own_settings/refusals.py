"""Reads a refusal of a host's edits as an operator would."""

import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.facts import ForeignConfig
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.settings import LinuxSettings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.site import Site
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.own_settings.linux import containerd_problems
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.registries import Registries


def to_keep(refusal, secret="[removed]"):
    block = refusal.partition("\nTo keep them")[2].partition("\n")[2].partition("\nTo let go")[0]
    return yaml.safe_load(block.replace("[removed]", secret)) or {}


def to_let_go(refusal):
    return yaml.safe_load(refusal.splitlines()[-1])


def names(refusal):
    return to_let_go(refusal)["kube_discard_host_edits"] if refusal else []


def linux_site(**variables):
    return Site(read_settings(LinuxSettings, variables), registries=read_settings(Registries, variables))


def linux_refusal(text, printed_defaults="", *, has_drop_ins=False, **variables):
    found = ForeignConfig(text, printed_defaults, has_drop_ins)
    return "".join(containerd_problems(found, linux_site(**variables)))
