"""A Windows host in memory. It carries out plans, so tests can cut one short at any step and look at what is left."""

import base64
import copy
import ipaddress
import json
import ntpath
import re
from contextlib import suppress
from dataclasses import replace

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.certificates import read_certificates
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.kubelet.document import HEAD, text_of
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.kubelet.patching import patched
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import jobs, layout
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.facts import (
    Address,
    Drive,
    FirewallRule,
    HostFacts,
    Probe,
    ScheduledTask,
    ServiceFacts,
    System,
    digest,
    environment_digest,
)
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.firewall import EXPORTER_RULE
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.plans import configure, switch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.ports import Ports
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.programs import containerd
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.settings import WindowsSettings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.situation import Situation
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.wanted import wanted_node

from tests.lab.windows.system import command_line
from tests.lab.windows.system.tools import schtasks
from tests.unit.plugin_utils.windows.world import ADDRESS, NOW, TOKEN, certificate, cluster

INHERITED = "O:BAG:SYD:AI(A;OICIID;FA;;;SY)(A;OICIID;FA;;;BA)(A;OICIID;0x1200a9;;;BU)"
LAYERS = r"C:\ProgramData\containerd\root\io.containerd.snapshotter.v1.windows\snapshots"
HNS_STATE = r"HKLM:\SYSTEM\CurrentControlSet\Services\hns\State"
UPDATE_POLICY = r"HKLM:\SOFTWARE\Policies\Microsoft\Windows\WindowsUpdate\AU"
_STOPPED = ServiceFacts("Stopped", "")
_HANDLING = {"do", "attempts", "may_fail", "unless_exists"}


class DisabledServiceError(Exception):
    """Windows does not start one."""


class Host:
    def __init__(self, free_bytes=50 * 2**30, disk_bytes=100 * 2**30, **system):
        usual = System("WIN-1", "Windows Server 2022", 20348, 2762, 3, "AMD64", r"C:\Windows")
        self.system = replace(usual, **system)
        self.drives = {"C:": Drive("NTFS", free_bytes, disk_bytes), "D:": Drive("NTFS", 190 * 2**30, 200 * 2**30)}
        # The folders that are links; the root that containerd was last started with.
        self.links, self.root = [], None
        self.addresses = [Address("127.0.0.1", 8, "Loopback"), Address(ADDRESS, 24, "Ethernet", True)]
        self.probe = Probe(ADDRESS)
        self.files, self.folders = {}, {"C:\\": INHERITED, "D:\\": INHERITED}
        self.services, self.features, self.firewall = {}, {"Containers": "Available"}, {}
        self.exclusions, self.pod_networks = [], []
        self.registry, self.dynamic_ports = {}, Ports(49152, 16384)
        self.saved_services, self.tasks = {}, {}
        # The paths of programs that run, though no service of the host's says so.
        self.programs = []
        # Thumbprints; the services whose registry key users cannot read; each service's environment.
        self.roots, self.closed_keys, self.environments = set(), set(), {}
        self.disabled = set()
        self.virtualization = self.directory = None
        # Whatever would have hurt a workload.
        self.disruptions = []
        # What kubeadm finds in the ConfigMap kubelet-config.
        self.shared = {}

    def copy(self):
        twin = copy.copy(self)
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items()})
        return twin

    def state(self, ignoring=()):
        files = {path: text for path, text in self.files.items() if not path.startswith(ignoring)}
        folders = {path: sddl for path, sddl in self.folders.items() if not path.startswith(ignoring)}
        settings = dict(self.firewall), set(self.exclusions), dict(self.registry), self.dynamic_ports
        settings += dict(self.tasks), set(self.programs)
        return files, folders, dict(self.services), *settings, set(self.pod_networks)

    def facts(self):
        listing = {folder: [] for folder in self.folders}
        for path in (*self.files, *self.folders):
            folder, dummy, name = path.rpartition("\\")
            if name:
                listing[folder if "\\" in folder else f"{folder}\\"].append(name)
        return HostFacts(
            system=self.system,
            drives=dict(self.drives),
            links=list(self.links),
            addresses=self.addresses,
            api_server=self.probe,
            features=dict(self.features),
            services={name: self._service_facts(name) for name in self.services},
            tasks=dict(self.tasks),
            programs=list(self.programs),
            trusted_roots=sorted(self.roots),
            firewall=[
                rule if rule.name == EXPORTER_RULE else replace(rule, sources=[]) for rule in self.firewall.values()
            ],
            defender_exclusions=copy.copy(self.exclusions),
            pod_networks=list(self.pod_networks),
            registry_values={name: value for (key, name), value in self.registry.items()},
            dynamic_ports=self.dynamic_ports,
            virtualization=self.virtualization,
            directory=self.directory,
            folders=listing,
            permissions=dict(self.folders),
            hashes={path: digest(text) for path, text in self.files.items()},
            contents=dict(self.files),
            heads={path: text.partition("\n[")[0] for path, text in self.files.items() if path.endswith(".toml")},
            certificates={path: text for path, text in self.files.items() if path.endswith((".crt", ".pem"))},
            servers={
                path: found[0] for path, text in self.files.items() if (found := re.search('https://[^"]+', text))
            },
        ).with_documents(self.files)

    def _service_facts(self, name):
        return replace(self.services[name], exposes_password="@" in self.readable_environment(name))

    def readable_environment(self, name):
        return "" if name in self.closed_keys else " ".join(self.environments.get(name, ()))

    def situation(self, within, **variables):
        self.shared = within.kubelet_configuration if within else {}
        return Situation(self.facts(), read_settings(WindowsSettings, variables), within, NOW)

    def put(self, path, text=""):
        self.do_folder(ntpath.dirname(path))
        self.files[path] = text

    def reboot(self):
        self.features |= {name: "Installed" for name, state in self.features.items() if state == "InstallPending"}
        if self.features["Containers"] != "Available":
            self.features["Containers"] = "Installed"
            self.services |= dict.fromkeys(("hns", "vmcompute"), ServiceFacts("Stopped", "svchost.exe"))

    def carry_out(self, plan, killed_after=None):
        assert all((path in self.files) == exists for path, exists in plan.assumes.items())
        self._take(plan.steps + plan.always if killed_after is None else plan.steps[:killed_after])

    def fail_at(self, plan, step):
        self._take(plan.steps[:step] + plan.on_failure + plan.always)

    def _take(self, steps):
        for step in steps:
            if step.unless_exists not in self.files:
                with suppress(*[DisabledServiceError] * step.may_fail):
                    getattr(self, f"do_{step.do}")(**step.arguments)

    def _below(self, path):
        prefix = ntpath.join(path, "")
        return [entry for entry in (*self.files, *self.folders) if entry.startswith(prefix)]

    def _change_service(self, name, **changes):
        self.services[name] = replace(self.services[name], **changes)

    def do_group(self, steps):
        """Its failure is always tolerated."""
        for step in steps:
            if step["do"] == "require_no_link":
                if step["path"] in self.links:
                    return
            else:
                getattr(self, f"do_{step['do']}")(**{key: step[key] for key in step.keys() - _HANDLING})

    def do_folder(self, path, sddl=None):
        if path not in self.folders:
            self.do_folder(ntpath.dirname(path))
        self.folders[path] = sddl or self.folders.get(path, INHERITED)

    def do_write(self, path, content, **rest):
        assert ntpath.dirname(path) in self.folders
        self.files[path] = base64.b64decode(content).decode()

    def do_copy(self, source, path, optional):
        if optional and source not in self.files:
            self.do_remove(path)
        else:
            assert ntpath.dirname(path) in self.folders
            self.files[path] = self.files[source]

    def do_download(self, path, url=None, source=None, **rest):
        self.files[path] = url or source

    def do_move(self, source, path, holds):
        assert source in self.folders
        for name in holds:
            self.put(rf"{path}\{name}", rf"{path}\{name}")

    def do_remove_layers(self, path):
        assert not (self.services.get("containerd", _STOPPED).is_running and path.startswith(self.root))
        self._delete(self._below(path))

    def do_remove(self, path):
        entries = [*self._below(path), path]
        assert not any(r".v1.windows\snapshots" in ntpath.dirname(entry) for entry in entries), (
            "only HCS can delete a layer"
        )
        self._delete(entries)

    def _delete(self, entries):
        for entry in entries:
            self.files.pop(entry, None)
            self.folders.pop(entry, None)

    def do_clear(self, path, keep, only=""):
        for entry in self._below(path):
            folder, name = ntpath.split(entry)
            if folder == path and name not in keep and re.search(only, name):
                self.do_remove(entry)

    def do_remove_if_empty(self, path):
        if not self._below(path):
            self.do_remove(path)

    def do_run(self, path, arguments, **rest):
        assert path in self.files or path.startswith(self.system.root), f"{path} is not installed"
        if arguments.startswith("join"):
            in_the_way = {layout.KUBELET_KUBECONFIG, layout.BOOTSTRAP_KUBECONFIG, layout.CA_CERTIFICATE}
            assert not in_the_way & set(self.files)
            assert self.services["containerd"].is_running
            self.put(layout.CA_CERTIFICATE, certificate("our CA"))
            self.put(layout.KUBELET_CERTIFICATE, certificate("system:node:win-1"))
            self.put(layout.KUBELET_KUBECONFIG)
            self._write_kubelet_config(path)
            self.do_start_service("kubelet")
            self.pod_networks = sorted({*self.pod_networks, "flannel.4096"})
        elif arguments.startswith("upgrade node"):
            assert self.files.get(layout.KUBELET_CONFIG), "kubeadm cannot do without the old file"
            self._write_kubelet_config(path)
        elif path.endswith("tar.exe") and "containerd-" in arguments:
            self.put(arguments.split(" -C ")[1].split()[0] + r"\containerd.exe")
        elif path.endswith("schtasks.exe"):
            self._schedule(*schtasks.request(command_line.split_arguments(arguments)))
        elif path.endswith("netsh.exe"):
            self.dynamic_ports = Ports(*map(int, re.findall(r"=(\d+)", arguments)))
        elif arguments.startswith("-f -addstore Root"):
            self.roots |= {root.thumbprint for root in read_certificates(self.files[arguments.split()[-1]])}
        elif arguments.startswith("-delstore Root"):
            self.roots.discard(arguments.split()[-1])
        elif " pull " in arguments or " images import " in arguments:
            self._store_image(arguments.split()[-1])
        elif " rmi " in arguments:
            self._delete([path for path in self._below(self.root) if path.endswith(r"\Files") and self.files.get(path)])
        elif " rmp " in arguments:
            self.disruptions.append("pods removed")

    def _schedule(self, operation, given):
        if operation == "task.create":
            self.tasks[given["name"]] = ScheduledTask(given["line"], f"PT{given['minutes']}M")
        else:
            del self.tasks[given["name"]]

    def _store_image(self, name):
        """An archive's image is named for its file."""
        assert not name.endswith(".tar") or name in self.files, f"{name} is not there"
        self.put(ntpath.join(self.root, layout.LAYER_FOLDERS[0], digest(name)[:8], "Files"), name)

    def images_in(self, root):
        return {
            self.files[path] for path in self._below(ntpath.join(root, layout.LAYER_FOLDERS[0])) if path in self.files
        }

    def _write_kubelet_config(self, kubeadm):
        patches = {ntpath.basename(path): self.files[path] for path in self._below(layout.PATCHES)}
        self.put(layout.KUBELET_CONFIG, f"# {kubeadm}\n" + text_of(patched({**HEAD, **self.shared}, patches)))

    def do_trial(self, path, **rest):
        assert layout.KUBELET_TRIAL in self.files

    def do_service_command(self, name, command, environment, sddl=None, **rest):
        self.environments[name] = environment
        if sddl:
            self.do_protect_service(name, sddl)
        if name not in self.services:
            self.services[name] = ServiceFacts("Stopped", "", automatic=False)
            self.disabled.add(name)
        self._change_service(name, command=command, environment_digest=environment_digest(environment))

    def do_protect_service(self, name, sddl):
        assert sddl.endswith("D:PAI(A;CI;KA;;;SY)(A;CI;KA;;;BA)")
        self.closed_keys.add(name)

    def do_service_policy(self, name, depends_on, actions, **rest):
        delays = [int(delay) // 1000 for delay in actions.split("/")[1::2]]
        self.disabled.discard(name)
        self._change_service(
            name, automatic=True, depends_on=depends_on, restart_delays=delays, recovers_from_errors=True
        )

    def do_start_service(self, name, **rest):
        if name in self.disabled and not self.services[name].is_running:
            raise DisabledServiceError(name)
        assert all(word in self.files for word in self.services[name].command.split() if word.endswith(".exe"))
        if name == "kubelet" and "csiproxy" in self.services[name].depends_on:
            assert self.services["csiproxy"].automatic, "Windows starts no service whose dependency cannot start"
            self.do_start_service("csiproxy")
        if name == "csiproxy" and not self.services[name].is_running:
            assert not self.programs, "another process holds the pipes"
        if name == "containerd" and not self.services[name].is_running:
            self.root = containerd.root_in(self.files.get(layout.CONTAINERD_CONFIG, ""))
        self._change_service(name, state="Running")

    def do_require_no_link(self, path):
        assert path not in self.links

    def do_end_program(self, name, below):
        self.programs = [path for path in self.programs if not path.startswith(below)]

    def do_stop_service(self, name, **rest):
        if name in self.services:
            self.disruptions.append(f"{name} stopped")
            if name == "csiproxy" and self.services[name].is_running:
                assert not self.facts().is_running("kubelet"), "the kubelet would stop with it"
                self.programs += re.findall(r"\S+csi-proxy.exe", self.services[name].command)
            self._change_service(name, state="Stopped")

    def do_disable_service(self, name):
        if name in self.services:
            self._change_service(name, automatic=False)
            self.disabled.add(name)

    def do_remove_service(self, name):
        self.services.pop(name, None)
        self.closed_keys.discard(name)

    def do_require_service(self, name):
        assert name in self.services

    def do_save_service(self, name, path):
        found = self.saved_services[path] = self.services.get(name)
        kept = {"name": name, "command": found.command, "environment": self.environments.get(name, [])} if found else {}
        self.files[path] = json.dumps(kept)

    def do_restore_service(self, name, path):
        saved = self.saved_services[path]
        if saved:
            self._change_service(name, command=saved.command, environment_digest=saved.environment_digest)
        else:
            self.do_remove_service(name)

    def do_feature(self, name):
        self.features[name] = "InstallPending"

    def do_registry_value(self, path, name, value):
        assert path != HNS_STATE or "hns" in self.services
        self.registry[path, name] = value

    def do_remove_registry_value(self, path, name):
        del self.registry[path, name]

    def do_firewall_rule(self, name, group, protocol, port, sources, sources_of):
        if sources_of:
            sources = self.firewall[sources_of].sources or ["Any"]
        networks = [] if sources == ["Any"] else map(ipaddress.ip_network, sources)
        read_back = [network.with_netmask.removesuffix("/255.255.255.255") for network in networks]
        self.firewall[name] = FirewallRule(name, protocol, port, sources=read_back)

    def do_remove_firewall_rule(self, name):
        self.firewall.pop(name, None)

    def do_defender_exclusion(self, process=None, folder=None):
        assert (process or folder).endswith(".exe") == bool(process)
        self.exclusions.append(process or folder)

    def do_remove_defender_exclusion(self, process=None, folder=None):
        self.exclusions.remove(process or folder)

    def do_remove_pod_network(self, name):
        self.disruptions.append("network deleted")
        self.pod_networks = [network for network in self.pod_networks if network != name]


def wanted(within=None, **variables):
    return jobs.wanted_for_join(Host().situation(within or cluster(), **variables))


def preparation(host, within, **variables):
    situation = host.situation(within, **variables)
    return jobs.preparation(situation, jobs.wanted_for_join(situation))


def joining(host, within, **variables):
    situation = host.situation(within, **variables)
    return jobs.joining(situation, jobs.wanted_for_join(situation), TOKEN)


def join(host, within, **variables):
    """What join-windows.yml does to one host."""
    host.carry_out(preparation(host, within, **variables))
    host.reboot()
    host.carry_out(joining(host, within, **variables))
    return host


def upgrade(host, within, rollout, **variables):
    """Stages and switches. Returns the switch's plan, and the host as that found it."""
    situation = host.situation(within, **variables)
    target = jobs.wanted_for_upgrade(situation)
    hops = switch.kubeadm_route(situation, target)
    host.carry_out(switch.stage(situation, target, hops))
    if not configure.differences(situation, target):
        return None
    situation = host.situation(within, **variables)
    plan = switch.switch(situation, jobs.wanted_for_upgrade(situation), hops, rollout)
    before_switch = host.copy()
    host.carry_out(plan)
    return plan, before_switch


def roll_back(host, within, rollout):
    situation = host.situation(within)
    host.carry_out(switch.roll_back(situation, wanted_node(situation, situation.target), rollout))
